#pragma once

#include "driver/syntax.h"
#include "target/target.h"

namespace spile {

/// Stages and positions in a SQL database, which supplies the pure virtual methods.
class SqlTarget : public Target {
 public:
  ObjectName resolve(const ObjectName& name) override;
  TargetTable inspect(const ObjectName& table) override;
  void create_stage(const Layout& layout, const std::string& stage) override;
  std::optional<std::set<std::int64_t>> staged_chunks(const ObjectName& table, const std::string& stage) override;
  void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                   const std::function<void()>& before_commit) override;
  void drop_stage(const ObjectName& table, const std::string& stage) override;
  [[nodiscard]] bool has_shared_stages() const override { return true; }
  std::optional<bool> has_chunk(const ObjectName& table, const std::string& stage, std::int64_t chunk) override;
  std::unique_ptr<Writer> begin() override;
  void forget(const ObjectName& table, const std::string& subscription_id) override;

 protected:
  friend class SqlWriter;

  virtual SqlSession& session() = 0;
  [[nodiscard]] virtual const Syntax& syntax() const { return standard_syntax; }
  /// Runs DDL without ending the session's transaction.
  virtual void define(const std::string& statement) { session().execute(statement); }
  [[nodiscard]] virtual std::string sql_name(const ObjectName& table) const = 0;
  /// Where Spile's own table `name` is for targets in `schema`.
  [[nodiscard]] virtual ObjectName own_table(const std::string& schema, const std::string& name) const = 0;
  [[nodiscard]] virtual std::string column_sql(const Column& column, bool in_key) const = 0;
  /// What follows the type of a key column in a new table.
  [[nodiscard]] virtual std::string key_constraint() const { return {}; }
  [[nodiscard]] virtual std::string begin_sql() const { return "BEGIN"; }
  /// A crash may undo this transaction after its commit, as long as no later one has committed.
  [[nodiscard]] virtual std::string begin_chunk_sql() const { return "BEGIN"; }
  [[nodiscard]] virtual bool ignores_letter_case() const = 0;

  virtual std::string default_schema() = 0;
  virtual void create_schema(const std::string& schema) = 0;
  /// The tables that have the name, in any letter case.
  virtual std::vector<ObjectName> tables_like(const ObjectName& name) = 0;
  /// Fills in the columns and constraints of a table that exists.
  virtual void describe(TargetTable& table) = 0;
  /// Throws unless this user may change the rows of a table that exists.
  virtual void check_writable(const ObjectName& table) = 0;
  /// A text that changes when someone else empties the table, and whose first word does when they replace it.
  virtual std::string storage_identity(const ObjectName& table) = 0;

  /// Makes the empty stage `table`.
  virtual void define_stage(const Layout& layout, const ObjectName& table);

  /// Appends the DuckDB query `rows` to `table`, which is SQL, and returns their number.
  virtual std::int64_t insert(const std::string& table, const Columns& columns, const std::string& rows) = 0;
  /// The same for changed rows, once `make_room` has deleted their old states.
  virtual std::int64_t replace(const std::function<void()>& make_room, const std::string& table, const Layout& layout,
                               const std::string& rows) {
    make_room();
    return insert(table, layout.columns, rows);
  }
  /// The DuckDB query `keys` in the order of the index on a table that Spile made, where there is one.
  [[nodiscard]] virtual std::string in_index_order(const std::string& keys, const Layout& /*layout*/) const {
    return keys;
  }
  /// Runs `statement`, which deletes from `table` by keys in that order.
  virtual std::int64_t delete_by_keys(const std::string& /*table*/, const std::string& statement) {
    return session().execute(statement);
  }
  /// Deletes the rows of all `keys` from `table`, and counts as applied those that are gone for good. Returns false,
  /// having done nothing, where a statement for each kind of key is as quick.
  virtual bool delete_in_one_pass(const Layout& /*layout*/, const std::string& /*table*/, const std::string& /*keys*/,
                                  WriteResult& /*result*/) {
    return false;
  }
  /// Tells the planner about a table that was just filled.
  virtual void analyze(const std::string& table) = 0;
  /// Readies a full stage for use as the table; throws if `write.check_key` finds a key twice.
  virtual void finish_stage(const ObjectName& stage, const Write& write) = 0;

  virtual bool exists(const ObjectName& table);
  void comment(const ObjectName& table, const Columns& columns);
  /// Gives the table a row among the positions, with no position yet, unless it has one. `is_made`: Spile is about to
  /// make the table outside a transaction, and is to know it for its own even if that write never commits.
  void reserve_position(SqlSession& through, const Layout& layout, bool is_made);
  /// The table of positions, and the condition for the row of `table` in it.
  [[nodiscard]] std::string positions(const ObjectName& table) const {
    return sql_name(own_table(table.schema, "positions"));
  }
  [[nodiscard]] std::string row_of(const ObjectName& table) const;

 private:
  [[nodiscard]] std::string chunks(const ObjectName& table) const {
    return sql_name(own_table(table.schema, "chunks"));
  }
  /// To be put after FROM.
  [[nodiscard]] std::string chunks_of(const ObjectName& table, const std::string& stage) const;
  /// Returns false if the position is no longer that of `write.before`.
  bool move_position(const Write& write, std::int64_t rows, const std::string& storage);
  void create_own_tables(const ObjectName& table);
};

ObjectName stage_table(const ObjectName& table, const std::string& stage);

}  // namespace spile
