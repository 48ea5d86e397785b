#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/run.h"

namespace spile {

struct ResultColumn {
  std::string name;
  bool is_literal = false;  ///< A number or a truth value, which JSON writes without quotes.
};

/// Takes the results of a script, one after the other.
struct ResultSink {
  std::function<void(const std::vector<ResultColumn>&, bool is_last)> begin;
  std::function<void(const Batch&)> rows;  ///< Every value as text.
};

/// Runs a user's DuckDB SQL over local.duckdb. Stops at the first error.
void run_user_sql(Run& run, const std::string& script, const ResultSink& sink);

}  // namespace spile
