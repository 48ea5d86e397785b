#include "base/batch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

// Part of DuckDB's stable C API since 1.5, which the header that the build can get predates.
extern "C" {
void duckdb_unsafe_vector_assign_string_element_len(duckdb_vector vector, idx_t index, const char* text, idx_t length);
duckdb_error_data duckdb_valid_utf8_check(const char* text, idx_t length);
}

namespace spile {
namespace {

using notation::Int128;

/// Keeps a chunk of long values far below the memory limit.
constexpr std::size_t max_chunk_bytes = 8U << 20U;
/// A chunk of about this many values stays in the processor's cache while it is converted and written.
constexpr std::size_t cached_values = 24U << 10U;
constexpr std::size_t max_shown_bytes = 60;

Kind kind_of(duckdb_type type) {
  switch (type) {
    case DUCKDB_TYPE_BOOLEAN:
      return Kind::boolean;
    case DUCKDB_TYPE_SMALLINT:
      return Kind::int16;
    case DUCKDB_TYPE_INTEGER:
      return Kind::int32;
    case DUCKDB_TYPE_BIGINT:
      return Kind::int64;
    case DUCKDB_TYPE_FLOAT:
      return Kind::float32;
    case DUCKDB_TYPE_DOUBLE:
      return Kind::float64;
    case DUCKDB_TYPE_DECIMAL:
      return Kind::decimal;
    case DUCKDB_TYPE_VARCHAR:
      return Kind::text;
    case DUCKDB_TYPE_BLOB:
      return Kind::blob;
    case DUCKDB_TYPE_DATE:
      return Kind::date;
    case DUCKDB_TYPE_TIME:
      return Kind::time;
    case DUCKDB_TYPE_TIMESTAMP:
      return Kind::timestamp;
    case DUCKDB_TYPE_TIMESTAMP_TZ:
      return Kind::timestamptz;
    case DUCKDB_TYPE_INTERVAL:
      return Kind::interval;
    case DUCKDB_TYPE_UUID:
      return Kind::uuid;
    default:
      return Kind::unsupported;
  }
}

int digit_bytes(const Type& type) {
  if (type.kind != Kind::decimal) return type.kind == Kind::int16 ? 2 : 4 * (type.kind == Kind::int32 ? 1 : 2);
  if (type.precision <= 9) return type.precision <= 4 ? 2 : 4;
  return type.precision <= 18 ? 8 : 16;
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// The common case of notation::parse_decimal(), in one pass: up to 18 digits, with all places after the point.
std::optional<std::int64_t> parse_short_decimal(std::string_view text, const Type& type) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::ptrdiff_t point = std::ssize(text) - type.scale - (type.scale > 0 ? 1 : 0);
  if (point < 1 || point + type.scale > std::min(type.precision, 18)) return std::nullopt;
  std::int64_t value = 0;
  bool valid = type.scale == 0 || text[point] == '.';
  const auto take = [&](std::string_view digits) {
    for (const char digit : digits) {
      valid &= digit >= '0' && digit <= '9';
      value = (value * 10) + (digit & 0xf);
    }
  };
  take({text.begin(), text.begin() + point});
  take({text.end() - type.scale, text.end()});
  if (!valid) return std::nullopt;
  return negative ? -value : value;
}

std::optional<bool> parse_boolean(std::string_view text) {
  if (text == "t" || text == "1" || text == "true") return true;
  if (text == "f" || text == "0" || text == "false") return false;
  return std::nullopt;
}

template <typename Number>
char* print_float(char* out, Number value) {
  if (std::isnan(value)) return std::ranges::copy(std::string_view("NaN"), out).out;
  return std::to_chars(out, out + notation::max_printed_bytes, value).ptr;
}

}  // namespace

Vector::Vector(duckdb_vector handle)
    : handle_(handle),
      data_(static_cast<char*>(duckdb_vector_get_data(handle))),
      validity_(duckdb_vector_get_validity(handle)) {
  duckdb_logical_type logical = duckdb_vector_get_column_type(handle);
  type_ = Type::of(kind_of(duckdb_get_type_id(logical)));
  if (type_.kind == Kind::decimal) type_ = Type::decimal(duckdb_decimal_width(logical), duckdb_decimal_scale(logical));
  duckdb_destroy_logical_type(&logical);
  digit_bytes_ = digit_bytes(type_);
}

void Vector::set_null(std::size_t row) {
  if (validity_ == nullptr) {
    duckdb_vector_ensure_validity_writable(handle_);
    validity_ = duckdb_vector_get_validity(handle_);
  }
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
}

void Vector::set_long_text(std::size_t row, std::string_view bytes) {
  duckdb_unsafe_vector_assign_string_element_len(handle_, row, bytes.data(), bytes.size());
}

Int128 Vector::digits(std::size_t row) const {
  switch (digit_bytes_) {
    case 2:
      return get<std::int16_t>(row);
    case 4:
      return get<std::int32_t>(row);
    case 8:
      return get<std::int64_t>(row);
    default:
      return get<Int128>(row);
  }
}

void Vector::set_digits(std::size_t row, Int128 value) {
  switch (digit_bytes_) {
    case 2:
      return set(row, static_cast<std::int16_t>(value));
    case 4:
      return set(row, static_cast<std::int32_t>(value));
    case 8:
      return set(row, static_cast<std::int64_t>(value));
    default:
      return set(row, value);
  }
}

bool Vector::parse(std::size_t row, std::string_view text) {
  const auto store = [&](const auto& value) {
    if (value) set(row, *value);
    return value.has_value();
  };
  switch (type_.kind) {
    case Kind::number:
    case Kind::text:
    case Kind::blob:
      set_text(row, text);
      return true;
    case Kind::decimal: {
      if (const auto value = parse_short_decimal(text, type_)) {
        set_digits(row, *value);
        return true;
      }
      const auto value = notation::parse_decimal(text, type_.precision, type_.scale);
      if (value) set_digits(row, *value);
      return value.has_value();
    }
    case Kind::boolean:
      return store(parse_boolean(text));
    case Kind::int16:
      return store(parse_number<std::int16_t>(text));
    case Kind::int32:
      return store(parse_number<std::int32_t>(text));
    case Kind::int64:
      return store(parse_number<std::int64_t>(text));
    case Kind::float32:
      return store(parse_number<float>(text));
    case Kind::float64:
      return store(parse_number<double>(text));
    case Kind::date:
      return store(notation::parse_date(text));
    case Kind::time:
      return store(notation::parse_time(text));
    case Kind::timestamp:
    case Kind::timestamptz:
      return store(notation::parse_timestamp(text));
    case Kind::interval:
      return store(notation::parse_interval(text));
    case Kind::uuid:
      return store(notation::parse_uuid(text));
    case Kind::unsupported:
      break;
  }
  return false;
}

char* Vector::print(std::size_t row, char* out) const {
  switch (type_.kind) {
    case Kind::boolean:
      *out = get<bool>(row) ? 't' : 'f';
      return out + 1;
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
    case Kind::decimal:
      return notation::print_decimal(out, digits(row), type_.scale);
    case Kind::float32:
      return print_float(out, get<float>(row));
    case Kind::float64:
      return print_float(out, get<double>(row));
    case Kind::date:
      return notation::print_date(out, get<std::int32_t>(row));
    case Kind::time:
      return notation::print_time(out, get<std::int64_t>(row));
    case Kind::timestamp:
    case Kind::timestamptz:
      return notation::print_timestamp(out, get<std::int64_t>(row), type_.kind == Kind::timestamptz);
    case Kind::interval:
      return notation::print_interval(out, get<duckdb_interval>(row));
    case Kind::uuid:
      return notation::print_uuid(out, get<Int128>(row));
    default:
      throw std::logic_error("a value of this type has no notation");
  }
}

std::string Vector::to_string(std::size_t row) const {
  if (is_null(row)) return {};
  if (type_.kind == Kind::text) return std::string(text(row));
  if (type_.kind == Kind::blob) return "\\x" + to_hex(text(row));
  std::array<char, notation::max_printed_bytes> buffer{};
  return {buffer.data(), print(row, buffer.data())};
}

Batch::Batch(duckdb_data_chunk chunk, std::size_t first_column) : size(duckdb_data_chunk_get_size(chunk)) {
  const std::size_t count = duckdb_data_chunk_get_column_count(chunk);
  columns.reserve(count);
  for (std::size_t index = first_column; index < count; ++index) {
    columns.emplace_back(duckdb_data_chunk_get_vector(chunk, index));
  }
}

bool is_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) return true;
  duckdb_error_data error = duckdb_valid_utf8_check(bytes.data(), bytes.size());
  const bool valid = error == nullptr;
  duckdb_destroy_error_data(&error);
  return valid;
}

Columns RowReader::filled_columns() const {
  Columns all = columns_;
  all.push_back({.name = "problem", .type = Type::text(), .is_internal = true});
  return all;
}

std::size_t RowReader::fill(duckdb_data_chunk chunk) {
  Batch batch(chunk);
  Vector& problems = batch.columns.back();
  // A power of two, so that batches add up to exactly one of DuckDB's row groups.
  const std::size_t capacity =
      std::clamp<std::size_t>(std::bit_floor(cached_values * 4 / 3 / batch.columns.size()), 256, duckdb_vector_size());
  std::size_t row = 0;
  for (std::size_t bytes = 0; !finished_ && row < capacity && bytes < max_chunk_bytes; ++row) {
    const std::size_t row_bytes = read_row(batch.columns, row);
    finished_ = row_bytes == 0;
    if (finished_) break;
    bytes += row_bytes;
    if (problem_.empty()) {
      problems.set_null(row);
    } else {
      problems.set_text(row, problem_);
      problem_.clear();
    }
  }
  duckdb_data_chunk_set_size(chunk, row);
  return row;
}

void RowReader::reject(std::vector<Vector>& vectors, std::size_t row, std::size_t column, std::string_view shown) {
  vectors[column].set_null(row);
  const auto printable = [](unsigned char byte) { return byte >= ' '; };
  const bool plain = shown.size() <= max_shown_bytes && is_utf8(shown) && std::ranges::all_of(shown, printable);
  problem_ += fmt("{}{}{}column {} holds {}, which is not a value of its type {}", problem_mark,
                  columns_[column].field(), problem_separator, columns_[column].name,
                  plain ? quote_text(shown) : "the bytes " + to_hex(shown.substr(0, max_shown_bytes / 2)),
                  columns_[column].type.display());
}

}  // namespace spile
