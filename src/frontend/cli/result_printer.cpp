#include "frontend/cli/result_printer.h"

#include <iostream>
#include <nlohmann/json.hpp>

namespace spile::cli {
namespace {

/// NULL is nothing, and so an empty text needs quotes.
std::string csv_field(const Json& value) {
  if (value.is_null()) return {};
  const auto& text = value.get_ref<const std::string&>();
  return text.empty() || text.find_first_of(",\"\r\n") != std::string::npos ? quote_name(text) : text;
}

}  // namespace

void ResultPrinter::print(const Json& event) {
  if (event.contains("columns")) {
    is_last_ = event["last"];
    begin(event["columns"]);
  } else if (event.contains("rows") && (is_last_ || format_ != "json")) {
    for (const Json& row : event["rows"]) print_row(row);
  }
}

void ResultPrinter::begin(const Json& columns) {
  const bool follows_another = !names_.empty();
  table_.reset();
  names_.clear();
  literal_.clear();
  Strings headings;
  for (const Json& column : columns) {
    names_.push_back(column["name"]);
    literal_.push_back(column["literal"]);
    headings.push_back((literal_.back() ? ">" : "<") + names_.back());
  }
  if (follows_another && format_ != "json") print_line();
  if (format_ == "table") table_ = std::make_unique<TablePrinter>(headings);
  if (format_ == "csv") print_line(join(names_, ",", csv_field));
}

void ResultPrinter::print_row(const Json& row) {
  if (format_ == "csv") {
    std::cout << join(row, ",", csv_field) << '\n';
    return;
  }
  Strings values;
  for (std::size_t index = 0; index < row.size(); ++index) {
    const std::string text = row[index].is_null() ? "NULL" : row[index].get<std::string>();
    // Numbers go out as DuckDB wrote them, so that no decimal passes through floating point. JSON has no inf and nan.
    const bool bare = literal_[index] && !row[index].is_null() && !text.contains('n');
    values.push_back(table_ ? text : fmt("{}:{}", Json(names_[index]).dump(), bare ? text : row[index].dump()));
  }
  if (table_) {
    table_->add(std::move(values));
  } else {
    std::cout << (std::exchange(has_json_rows_, true) ? ",\n{" : "[{") << join(values, ",") << '}';
  }
}

void ResultPrinter::finish() {
  table_.reset();
  if (format_ == "json") print_line(has_json_rows_ ? "]" : "[]");
}

}  // namespace spile::cli
