#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "protocol/channel.h"

namespace spile::cli {

/// Prints rows under their headings. The widths are those that the first rows need, so any number can stream through.
class TablePrinter {
 public:
  /// A heading may start with > to align its column to the right, or with < for the left, which is the default.
  explicit TablePrinter(const Strings& headings);
  TablePrinter(const TablePrinter&) = delete;
  TablePrinter& operator=(const TablePrinter&) = delete;
  ~TablePrinter() {
    best_effort([&] { flush(); });
  }

  void add(Strings row);

 private:
  void flush();

  std::vector<bool> right_aligned_;
  std::vector<std::size_t> widths_;
  std::vector<Strings> waiting_;
};

/// Shows an operation's messages on standard error and, if that is a terminal, its progress.
class EventPrinter {
 public:
  void print(const Json& event);
  /// Takes the progress bar off the screen.
  void clear();

 private:
  std::string label_;
  std::chrono::steady_clock::time_point began_;
  std::int64_t first_rows_ = 0;
};

/// `text` without the control characters that would let data steer the terminal.
std::string printable(std::string_view text);
void print_line(const std::string& line = {});
void print_json(const Json& json);
void print_error(const Error& error);
/// Such as "0.25 s", "3 min" or "2 h".
std::string duration_text(double seconds);

}  // namespace spile::cli
