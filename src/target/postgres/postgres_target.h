#pragma once

#include "driver/postgres.h"
#include "target/sql_target.h"

namespace spile {

class PostgresTarget final : public SqlTarget {
 public:
  PostgresTarget(std::unique_ptr<Client> client, duck::Database& database, const Cancellation& cancellation)
      : client_(std::move(client)), connection_(*client_), duckdb_(database, cancellation) {
    set_up_postgres(connection_);
  }

  [[nodiscard]] Type column_type(const Type& type) const override { return type; }
  [[nodiscard]] bool refuses_zero_character() const override { return true; }
  void read(const ObjectName& table, const Columns& columns,
            const std::function<void(const std::string&)>& consume) override;

 private:
  SqlSession& session() override { return connection_; }
  [[nodiscard]] std::string sql_name(const ObjectName& table) const override { return table.quoted(); }
  [[nodiscard]] ObjectName own_table(const std::string& schema, const std::string& name) const override {
    return {schema, "_spile_" + name};
  }
  [[nodiscard]] std::string column_sql(const Column& column, bool in_key) const override;
  /// Saves the primary key a scan of the table.
  [[nodiscard]] std::string key_constraint() const override { return " NOT NULL"; }
  [[nodiscard]] std::string begin_sql() const override { return "BEGIN; SET CONSTRAINTS ALL DEFERRED"; }
  [[nodiscard]] std::string begin_chunk_sql() const override { return "BEGIN; SET LOCAL synchronous_commit = off"; }
  [[nodiscard]] bool ignores_letter_case() const override { return false; }
  std::string default_schema() override;
  void create_schema(const std::string& schema) override;
  std::vector<ObjectName> tables_like(const ObjectName& name) override;
  void describe(TargetTable& table) override;
  void check_writable(const ObjectName& table) override;
  std::string storage_identity(const ObjectName& table) override;
  std::int64_t insert(const std::string& table, const Columns& columns, const std::string& rows) override;
  std::int64_t replace(const std::function<void()>& make_room, const std::string& table, const Layout& layout,
                       const std::string& rows) override;
  [[nodiscard]] std::string in_index_order(const std::string& keys, const Layout& layout) const override;
  std::int64_t delete_by_keys(const std::string& table, const std::string& statement) override;
  void analyze(const std::string& table) override;
  void finish_stage(const ObjectName& stage, const Write& write) override;

  std::unique_ptr<Client> client_;
  Client& connection_;
  duck::Connection duckdb_;
};

}  // namespace spile
