#include "frontend/cli/result_printer.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "protocol/text_values.h"

namespace spile::cli {
namespace {

/// NULL is nothing, and so an empty text needs quotes.
void append_csv(std::string& out, std::string_view text) {
  const auto is_special = [](char letter) {
    return letter == ',' || letter == '"' || letter == '\r' || letter == '\n';
  };
  text.empty() || std::ranges::any_of(text, is_special) ? out += quote_name(text) : out += text;
}

void append_json(std::string& out, std::string_view text, bool is_literal) {
  // Numbers go out as DuckDB wrote them, so that no decimal passes through floating point. JSON has no inf and nan.
  if (is_literal && !text.contains('n')) {
    out += text;
  } else if (std::ranges::any_of(text, [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; })) {
    out += Json(text).dump();
  } else {
    out.append(1, '"').append(text).append(1, '"');
  }
}

}  // namespace

void ResultPrinter::print(const Json& event) {
  if (event.contains("columns")) {
    begin(event["columns"]);
    return;
  }
  std::string out;
  for (std::span<const std::uint8_t> values = event.at("values").get_binary(); !values.empty(); ++*rows_)
    add_row(values, out);
  std::cout << out;
}

void ResultPrinter::begin(const Json& columns) {
  finish();
  if (std::exchange(has_printed_, true) && format_ != "json") print_line();
  rows_ = 0;
  names_.clear();
  literal_.clear();
  Strings headings;
  std::string line;
  for (const Json& column : columns) {
    const std::string name = column["name"];
    names_.push_back(column["name"].dump());
    literal_.push_back(column["literal"]);
    headings.push_back((literal_.back() ? ">" : "<") + name);
    append_csv(line += line.empty() ? "" : ",", name);
  }
  if (format_ == "table") table_ = std::make_unique<TablePrinter>(headings);
  if (format_ == "csv") print_line(line);
}

void ResultPrinter::add_row(std::span<const std::uint8_t>& values, std::string& out) {
  if (table_) {
    Strings row;
    while (row.size() < names_.size()) row.emplace_back(take_text_value(values).value_or("NULL"));
    table_->add(std::move(row));
    return;
  }
  const bool is_csv = format_ == "csv";
  if (!is_csv) out += rows_ == 0 ? "[{" : ",\n{";
  for (std::size_t index = 0; index < names_.size(); ++index) {
    const std::optional<std::string_view> value = take_text_value(values);
    if (index > 0) out += ',';
    if (!is_csv) {
      out.append(names_[index]).append(1, ':');
      value ? append_json(out, *value, literal_[index]) : void(out += "null");
    } else if (value) {
      append_csv(out, *value);
    }
  }
  out += is_csv ? '\n' : '}';
}

std::optional<std::int64_t> ResultPrinter::finish() {
  table_.reset();
  if (rows_ && format_ == "json") print_line(rows_ == 0 ? "[]" : "]");
  std::cout.flush();
  return std::exchange(rows_, std::nullopt);
}

void ResultPrinter::abandon() {
  if (std::exchange(rows_, std::nullopt) > 0 && format_ == "json") print_line();
  finish();
}

}  // namespace spile::cli
