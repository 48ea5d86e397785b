#include "frontend/cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

namespace spile::cli {
namespace {

constexpr std::size_t rows_for_widths = 10'000;
constexpr int bar_width = 24;

std::size_t width_of(const std::string& text) {
  // The standard library knows which characters are wide, and shows it by how much it pads them.
  const std::size_t room = 2 * text.size();
  return room - (fmt("{:{}}", text, room).size() - text.size());
}

}  // namespace

TablePrinter::TablePrinter(const Strings& headings) {
  Strings names;
  for (const std::string& heading : headings) {
    right_aligned_.push_back(heading.starts_with('>'));
    names.push_back(heading.substr(heading.starts_with('>') || heading.starts_with('<') ? 1 : 0));
  }
  add(std::move(names));
}

void TablePrinter::add(Strings row) {
  for (std::string& value : row) value = printable(value);
  waiting_.push_back(std::move(row));
  if (waiting_.size() >= rows_for_widths) flush();
}

void TablePrinter::flush() {
  widths_.resize(right_aligned_.size());
  for (const Strings& row : waiting_) {
    for (std::size_t index = 0; index < row.size(); ++index)
      widths_[index] = std::max(widths_[index], width_of(row[index]));
  }
  for (const Strings& row : waiting_) {
    std::string line;
    for (std::size_t index = 0; index < row.size(); ++index) {
      const std::string padding(widths_[index] - width_of(row[index]), ' ');
      line += (right_aligned_[index] ? padding + row[index] : row[index] + padding) + "  ";
    }
    std::cout << without_trailing_blanks(line) << '\n';
  }
  std::cout.flush();
  waiting_.clear();
}

void EventPrinter::print(const Json& event) {
  if (event.contains("message")) {
    clear();
    std::cerr << printable(event["message"].get<std::string>()) << '\n';
  }
  if (!event.contains("progress") || isatty(STDERR_FILENO) == 0) return;
  const auto now = std::chrono::steady_clock::now();
  const std::int64_t rows = event["rows"];
  if (std::exchange(label_, event["progress"]) != label_) {
    began_ = now;
    first_rows_ = rows;
  }
  const double seconds = std::chrono::duration<double>(now - began_).count();
  if (seconds < 0.2 || rows <= first_rows_) return;
  const double rate = static_cast<double>(rows - first_rows_) / seconds;
  const std::int64_t expected = event["expected"];
  std::string line =
      fmt("{}  {} rows  {}/s", printable(label_), with_commas(rows), with_commas(static_cast<std::int64_t>(rate)));
  if (expected >= rows) {
    line += fmt("  [{:{}}]  {} left", std::string(rows * bar_width / expected, '#'), bar_width,
                duration_text(static_cast<double>(expected - rows) / rate));
  }
  std::cerr << '\r' << line << "\033[K";
}

void EventPrinter::clear() {
  if (!std::exchange(label_, {}).empty()) std::cerr << "\r\033[K";
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char& letter : text) {
    if (static_cast<unsigned char>(letter) >= ' ') {
      result += letter;
    } else {
      result += letter == '\n' ? "\\n" : "\\x" + to_hex({&letter, 1});
    }
  }
  return result;
}

void print_line(const std::string& line) { std::cout << line << '\n' << std::flush; }

void print_json(const Json& json) { print_line(json.dump(-1, ' ', false, Json::error_handler_t::replace)); }

void print_error(const Error& error) {
  std::cout.flush();
  std::cerr << "error: " << join(split(replace_all(error.what(), "\t", " "), '\n'), "\n", printable) << '\n';
  if (!error.hint().empty()) std::cerr << "  hint: " << printable(error.hint()) << '\n';
}

std::string duration_text(double seconds) {
  if (seconds < 120) return fmt("{:.{}f} s", seconds, seconds < 10 && seconds > 0 ? 2 : 0);
  return seconds < 7200 ? fmt("{:.0f} min", seconds / 60) : fmt("{:.0f} h", seconds / 3600);
}

}  // namespace spile::cli
