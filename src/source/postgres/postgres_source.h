#pragma once

#include "driver/postgres.h"
#include "source/postgres/postgres_capturer.h"
#include "source/sql_source.h"

namespace spile {

class PostgresSource final : public SqlSource {
 public:
  PostgresSource(const Endpoint& endpoint, const Cancellation& cancellation);

  std::vector<ObjectInfo> objects(const std::string& pattern) override;
  Table describe(const ObjectName& name) override;
  std::unique_ptr<RowReader> read(const Selection& selection, const std::string& range) override;
  SqlSession& session() override { return connection_; }
  Capturer& capturer() override { return capturer_; }

 private:
  [[nodiscard]] std::string literal_of(const std::string& column) const override {
    return fmt("format('%L', {})", column);
  }
  Rows query_in_index_order(const std::string& sql) override;

  Postgres connection_;
  PostgresCapturer capturer_;
};

}  // namespace spile
