#pragma once

#include "base/duck_catalog.h"
#include "target/sql_target.h"

namespace spile {

/// A DuckDB file. Tables that Spile makes have no primary key: its index would make every change several times slower.
class DuckDbTarget final : public SqlTarget {
 public:
  DuckDbTarget(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation,
               const std::function<void(const std::string&)>& on_wait);

  ObjectName resolve(const ObjectName& name) override;
  [[nodiscard]] Type column_type(const Type& type) const override;
  [[nodiscard]] bool refuses_zero_character() const override { return false; }
  [[nodiscard]] bool has_shared_stages() const override { return false; }
  void create_stage(const Layout& layout, const std::string& stage) override;
  void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                   const std::function<void()>& before_commit) override;
  std::unique_ptr<Writer> begin() override;
  void read(const ObjectName& table, const Columns& columns,
            const std::function<void(const std::string&)>& consume) override;

  /// The one that writes: what runs on it while a writer is open belongs to that writer's transaction.
  duck::Connection& connection() { return connection_; }

 private:
  SqlSession& session() override { return connection_; }
  [[nodiscard]] std::string sql_name(const ObjectName& table) const override;
  [[nodiscard]] ObjectName own_table(const std::string& /*schema*/, const std::string& name) const override {
    return {"_spile", name};
  }
  [[nodiscard]] std::string column_sql(const Column& column, bool /*in_key*/) const override {
    return column.type.duckdb_name();
  }
  [[nodiscard]] bool ignores_letter_case() const override { return true; }
  std::string default_schema() override { return "main"; }
  void create_schema(const std::string& schema) override;
  std::vector<ObjectName> tables_like(const ObjectName& name) override;
  bool exists(const ObjectName& table) override { return duck::has_table(connection_, file_.name(), table); }
  void describe(TargetTable& table) override;
  void check_writable(const ObjectName& /*table*/) override {}
  std::string storage_identity(const ObjectName& table) override;
  std::int64_t insert(const std::string& table, const Columns& columns, const std::string& rows) override;
  /// With no index, a statement for each kind of key would read the table's key twice.
  bool delete_in_one_pass(const Layout& layout, const std::string& table, const std::string& keys,
                          WriteResult& result) override;
  void analyze(const std::string& /*table*/) override {}
  void finish_stage(const ObjectName& stage, const Write& write) override;

  /// A condition on DuckDB's catalog functions.
  [[nodiscard]] std::string in_catalog(const ObjectName& table) const;

  bool is_store_;
  duck::Attachment file_;
  duck::Connection connection_;
  duck::CatalogListing listing_;
};

}  // namespace spile
