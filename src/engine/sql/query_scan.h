#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/duck_relations.h"
#include "engine/run.h"

namespace spile {

/// The Run of the statement that a session runs at the moment. A prepared statement outlives the one that described it.
using CurrentRun = std::function<Run&()>;

/// A scan that gives the rows of a query. It has a Run of its own, as it works on DuckDB's threads.
class QueryScan final : public duck::Scan {
 public:
  explicit QueryScan(const Run& statement);
  ~QueryScan() override;

  Run& run() { return run_; }

  /// Keeps something that the query needs for as long as it runs.
  template <typename Value>
  Value& keep(std::unique_ptr<Value> value) {
    Value& kept = *value;
    kept_.emplace_back(std::move(value));
    return kept;
  }

  /// The connection that the query will run on.
  duck::Connection& connection() { return *connection_; }
  void start(const std::string& sql) { stream_.emplace(*connection_, sql); }
  void fill(duckdb_data_chunk chunk) override { duck::share_rows(stream_->next(), chunk); }

 private:
  Run run_;
  std::vector<std::shared_ptr<void>> kept_;
  std::optional<duck::Connection> connection_;
  std::optional<duck::Stream> stream_;
};

}  // namespace spile
