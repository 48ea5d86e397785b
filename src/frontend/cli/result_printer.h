#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/cli/terminal.h"

namespace spile::cli {

/// Prints the results of `spile sql` as their events arrive.
class ResultPrinter {
 public:
  /// "table", "csv" or "json". To be one document, JSON has only the last statement's result.
  explicit ResultPrinter(std::string format) : format_(std::move(format)) {}

  void print(const Json& event);
  /// Call after the last event, unless the script failed.
  void finish();

 private:
  void begin(const Json& columns);
  void print_row(const Json& row);

  std::string format_;
  Strings names_;
  std::vector<bool> literal_;
  std::unique_ptr<TablePrinter> table_;
  bool is_last_ = false;
  bool has_json_rows_ = false;
};

}  // namespace spile::cli
