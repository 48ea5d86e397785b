#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/sql/query_scan.h"

/// Relations that show a list of items, with a function for each column.
namespace spile::listing {

/// A value in its notation; empty for NULL.
using Cell = std::optional<std::string>;

/// The types of the columns. Each has a cell().
struct Text {
  std::string text;  ///< Empty for NULL.
};
struct Moment {
  double seconds = 0;  ///< Since 1970; 0 for NULL.
};
using Count = std::optional<std::int64_t>;
using Seconds = std::optional<double>;

Cell cell(const Text& value);
Cell cell(Moment value);
Cell cell(const Count& value);
Cell cell(const Seconds& value);
/// As in HANA, the text TRUE or FALSE.
Cell cell(bool value);

template <typename Item>
struct Field {
  /// `value` returns a Text, Moment, Count, Seconds or bool for an item.
  template <typename Function, typename Value = std::invoke_result_t<Function, const Item&>>
  Field(std::string field_name, const Function& value)
      : name(std::move(field_name)), show([value](const Item& item) { return cell(value(item)); }) {
    if (std::is_same_v<Value, Moment>) type = Type::of(Kind::timestamp);
    if (std::is_same_v<Value, Count>) type = Type::of(Kind::int64);
    if (std::is_same_v<Value, Seconds>) type = Type::of(Kind::float64);
  }

  std::string name;
  std::function<Cell(const Item&)> show;
  Type type = Type::text();
};

/// A scan over `rows` rows of the cells that `cell_at` gives.
std::unique_ptr<duck::Scan> scan_cells(std::size_t rows, std::vector<std::size_t> columns,
                                       std::function<Cell(std::size_t row, std::size_t column)> cell_at);

template <typename Item>
duck::Relation relation(const CurrentRun& current, const std::function<std::vector<Item>(Run&)>& list,
                        const std::vector<Field<Item>>& fields) {
  duck::Relation result;
  for (const Field<Item>& field : fields) {
    result.names.push_back(field.name);
    result.types.push_back(field.type);
  }
  result.open = [=](const std::vector<std::size_t>& columns) {
    std::vector<Item> items = list(current());
    const std::size_t rows = items.size();
    return scan_cells(rows, columns, [items = std::move(items), fields](std::size_t row, std::size_t column) {
      return fields.at(column).show(items[row]);
    });
  };
  return result;
}

}  // namespace spile::listing
