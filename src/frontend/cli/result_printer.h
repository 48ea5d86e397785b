#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontend/cli/terminal.h"

namespace spile::cli {

/// Prints the results of `spile sql` as their events arrive.
class ResultPrinter {
 public:
  /// "table", "csv" or "json". In JSON each result is one array, and in the others an empty line parts them.
  explicit ResultPrinter(std::string format) : format_(std::move(format)) {}

  void print(const Json& event);
  /// Call after a statement's last event. Returns the number of its rows, if it had a result.
  std::optional<std::int64_t> finish();
  /// Instead, if the statement failed. A JSON array that was begun stays open, so that no program takes it for whole.
  void abandon();

  [[nodiscard]] bool has_printed() const { return has_printed_; }

 private:
  void begin(const Json& columns);
  void add_row(std::span<const std::uint8_t>& values, std::string& out);

  std::string format_;
  Strings names_;  ///< In JSON, with their quotes.
  std::vector<bool> literal_;
  std::unique_ptr<TablePrinter> table_;
  std::optional<std::int64_t> rows_;
  bool has_printed_ = false;
};

}  // namespace spile::cli
