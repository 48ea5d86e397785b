#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace spile::abap {

/// What a function reads of a table.
struct RuleTable {
  std::string name;
  Strings columns;
  bool has_client = true;  ///< As its first column.
};

/// Rows of the tables that conversions look up, such as TCURR, sorted in memory.
///
/// A correlated subquery would join each row to every rate of its currencies, and would evaluate its operands also
/// for rows that never reach the function. So one uncorrelated subquery packs
/// the tables into a text and gets a number for it, by which the function finds them. The text itself is never an
/// operand, because a join would copy it for each row.
class Rules {
 public:
  /// A row is its table's name and its columns, the key first, each ended by `field_end`.
  static constexpr char field_end = '\x1f';
  static constexpr char row_separator = '\x1e';

  /// The columns of a row that follow those that were searched for.
  class Row {
   public:
    explicit Row(std::string_view fields) : fields_(fields) {}
    std::string_view operator[](std::size_t index) const;

   private:
    std::string_view fields_;
  };
  using Key = std::initializer_list<std::string_view>;

  /// The same rows, in any order, get the same number. Any thread may call these two.
  static std::int64_t load(std::string_view packed);
  static std::shared_ptr<const Rules> loaded(std::int64_t number);

  explicit Rules(std::string_view packed);
  Rules(const Rules&) = delete;
  Rules& operator=(const Rules&) = delete;
  ~Rules() = default;

  /// Of the rows that start with `key`, the first whose next column is not less than `bound`.
  [[nodiscard]] std::optional<Row> first(Key key, std::string_view bound = {}) const;
  /// Of those rows, the last whose next column is not greater than `bound`.
  [[nodiscard]] std::optional<Row> last(Key key, std::string_view bound) const;

 private:
  std::string text_;
  std::vector<std::string_view> rows_;
};

}  // namespace spile::abap
