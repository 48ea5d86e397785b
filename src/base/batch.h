#pragma once

#include <duckdb.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/notation.h"
#include "base/schema.h"

namespace spile {

/// One column of a DuckDB chunk, which stays the owner of the memory.
class Vector {
 public:
  explicit Vector(duckdb_vector handle);

  [[nodiscard]] duckdb_vector handle() const { return handle_; }
  [[nodiscard]] const Type& type() const { return type_; }

  [[nodiscard]] bool is_null(std::size_t row) const {
    return validity_ != nullptr && ((validity_[row / 64] >> (row % 64)) & 1U) == 0;
  }
  void set_null(std::size_t row);

  template <typename Value>
  [[nodiscard]] Value get(std::size_t row) const {
    Value value;
    std::memcpy(&value, data_ + (row * sizeof(Value)), sizeof(Value));
    return value;
  }
  template <typename Value>
  void set(std::size_t row, const Value& value) {
    std::memcpy(data_ + (row * sizeof(Value)), &value, sizeof(Value));
  }

  /// The bytes of a text or a blob.
  [[nodiscard]] std::string_view text(std::size_t row) const {
    const auto& string = reinterpret_cast<const duckdb_string_t*>(data_)[row].value;
    const std::uint32_t length = string.inlined.length;
    return {length <= sizeof(string.inlined.inlined) ? string.inlined.inlined : string.pointer.ptr, length};
  }
  /// Copies `bytes`, which for a text must be UTF-8.
  void set_text(std::size_t row, std::string_view bytes) {
    auto& string = reinterpret_cast<duckdb_string_t*>(data_)[row].value.inlined;
    const std::size_t size = bytes.size();
    if (size > sizeof(string.inlined)) return set_long_text(row, bytes);
    string = {static_cast<std::uint32_t>(size), {}};
    // Three copies of a fixed size, which may overlap, are several times faster than one call of memcpy.
    if (size >= 4) {
      for (const std::size_t at : {std::size_t{0}, (size - 4) / 2, size - 4})
        std::memcpy(string.inlined + at, bytes.data() + at, 4);
    } else if (size > 0) {
      for (const std::size_t at : {std::size_t{0}, size / 2, size - 1}) string.inlined[at] = bytes[at];
    }
  }

  /// An integer, or the unscaled digits of a decimal.
  [[nodiscard]] notation::Int128 digits(std::size_t row) const;
  void set_digits(std::size_t row, notation::Int128 value);

  /// Stores the value that `text` is the notation of. Returns false if the type has no such value.
  bool parse(std::size_t row, std::string_view text);
  /// Prints a value that is neither NULL, text nor blob, as the printers in notation.h do.
  char* print(std::size_t row, char* out) const;
  /// Any value as text; NULL as the empty text.
  [[nodiscard]] std::string to_string(std::size_t row) const;

 private:
  void set_long_text(std::size_t row, std::string_view bytes);

  duckdb_vector handle_;
  char* data_;
  std::uint64_t* validity_;
  Type type_;
  int digit_bytes_ = 0;
};

/// Some rows of a result, column by column.
struct Batch {
  /// Views the columns of `chunk` from `first_column` on.
  explicit Batch(duckdb_data_chunk chunk, std::size_t first_column = 0);

  std::vector<Vector> columns;
  std::size_t size;
};

/// Whether `bytes` may be stored as text.
bool is_utf8(std::string_view bytes);

/// Rows on their way from a database into DuckDB: the columns that were asked for, and then one more, `problem`.
///
/// A value that its column's type cannot carry does not stop the read, because the row may never be needed, or be
/// corrected before it is. The value becomes NULL, and `problem` gets an entry for it: the mark, the column's field,
/// the separator and what is wrong. Whoever uses the column must fail on that row.
class RowReader {
 public:
  static constexpr char problem_mark = '\x1f';
  static constexpr char problem_separator = '\x1e';

  explicit RowReader(Columns columns) : columns_(std::move(columns)) {}
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  virtual ~RowReader() = default;

  [[nodiscard]] const Columns& columns() const { return columns_; }
  /// With `problem`.
  [[nodiscard]] Columns filled_columns() const;

  /// Fills `chunk` with the next rows and returns their number, 0 at the end.
  std::size_t fill(duckdb_data_chunk chunk);

 protected:
  /// Writes the next row at `row` and returns about how many bytes it has, at least 1; 0 at the end.
  virtual std::size_t read_row(std::vector<Vector>& vectors, std::size_t row) = 0;

  /// Reports that `shown`, a value of the current row, is not one of its column's type.
  void reject(std::vector<Vector>& vectors, std::size_t row, std::size_t column, std::string_view shown);

 private:
  Columns columns_;
  std::string problem_;
  bool finished_ = false;
};

}  // namespace spile
