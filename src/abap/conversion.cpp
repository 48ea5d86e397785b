#include "abap/conversion.h"

#include <algorithm>
#include <ranges>

#include "base/duck_bridge.h"

namespace spile::abap {
namespace {

/// The number that exactly `count` digits spell; -1 for any other text.
int digits_value(std::string_view text, std::size_t count) {
  if (text.size() != count) return -1;
  int value = 0;
  for (const char digit : text) {
    if (digit < '0' || digit > '9') return -1;
    value = (value * 10) + (digit - '0');
  }
  return value;
}

std::optional<std::int32_t> to_date(std::int64_t digits) {
  if (digits < 10'000 || digits > 99'991'231) return std::nullopt;
  const auto value = static_cast<int>(digits);
  return notation::make_date(value / 10'000, value / 100 % 100, value % 100);
}

std::optional<std::int64_t> to_time(int digits) {
  if (digits < 0) return std::nullopt;
  return notation::make_time(digits / 10'000, digits / 100 % 100, digits % 100);
}

std::optional<std::int32_t> text_to_date(std::string_view text) { return to_date(digits_value(text, 8)); }
std::optional<std::int64_t> text_to_time(std::string_view text) { return to_time(digits_value(text, 6)); }

std::optional<bool> is_invalid_date(std::string_view text) {
  return !text.empty() && text != "00000000" && !text_to_date(text);
}
std::optional<bool> is_invalid_time(std::string_view text) { return !text.empty() && !text_to_time(text); }

std::string_view trimmed(std::string_view text) {
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

template <auto convert>
void convert_texts(const Batch& arguments, Vector& result) {
  const Vector& texts = arguments.columns[0];
  for (std::size_t row = 0; row < arguments.size; ++row) {
    const auto value = texts.is_null(row) ? std::nullopt : convert(trimmed(texts.text(row)));
    value ? result.set(row, *value) : result.set_null(row);
  }
}

void trim_texts(const Batch& arguments, Vector& result) {
  const Vector& texts = arguments.columns[0];
  const auto is_padded = [&](std::size_t row) { return !texts.is_null(row) && texts.text(row).ends_with(' '); };
  if (std::ranges::none_of(std::views::iota(0UZ, arguments.size), is_padded))
    return duckdb_vector_reference_vector(result.handle(), texts.handle());
  for (std::size_t row = 0; row < arguments.size; ++row) {
    if (texts.is_null(row)) {
      result.set_null(row);
      continue;
    }
    const std::string_view text = texts.text(row);
    if (text.size() <= sizeof(duckdb_string_t::value.inlined.inlined) && !text.ends_with(' ')) {
      result.set(row, texts.get<duckdb_string_t>(row));
    } else {
      result.set_text(row, trimmed(text));
    }
  }
}

void convert_timestamps(const Batch& arguments, Vector& result) {
  const Vector& numbers = arguments.columns[0];
  for (std::size_t row = 0; row < arguments.size; ++row) {
    const std::int64_t digits = numbers.is_null(row) ? 0 : numbers.get<std::int64_t>(row);
    const auto date = to_date(digits / 1'000'000);
    const auto time = to_time(static_cast<int>(digits % 1'000'000));
    date&& time ? result.set(row, (*date * notation::micros_per_day) + *time) : result.set_null(row);
  }
}

}  // namespace

void register_functions(duck::Connection& connection) {
  const Type text = Type::text();
  const Type boolean = Type::of(Kind::boolean);
  duck::register_function(connection, "abap_text", {text}, text, trim_texts);
  duck::register_function(connection, "abap_date", {text}, Type::of(Kind::date), convert_texts<text_to_date>);
  duck::register_function(connection, "abap_time", {text}, Type::of(Kind::time), convert_texts<text_to_time>);
  duck::register_function(connection, "abap_invalid_date", {text}, boolean, convert_texts<is_invalid_date>);
  duck::register_function(connection, "abap_invalid_time", {text}, boolean, convert_texts<is_invalid_time>);
  duck::register_function(connection, "abap_timestamp", {Type::of(Kind::int64)}, Type::of(Kind::timestamp),
                          convert_timestamps);
}

Conversion as_stored_text(const Column& column) {
  const bool abap_text = column.conversion >= Conversion::abap_text && column.conversion <= Conversion::abap_time;
  return abap_text ? Conversion::abap_text : Conversion::none;
}

Type converted_type(const Type& stored, Conversion conversion) {
  switch (conversion) {
    case Conversion::none:
      return stored;
    case Conversion::abap_text:
      return Type::text(stored.precision);
    case Conversion::abap_date:
    case Conversion::iso_date:
      return Type::of(Kind::date);
    case Conversion::abap_time:
    case Conversion::iso_time:
      return Type::of(Kind::time);
    case Conversion::abap_timestamp:
    case Conversion::iso_timestamp:
      return Type::of(Kind::timestamp);
  }
  std::unreachable();
}

std::string convert_sql(const std::string& value, Conversion conversion) {
  switch (conversion) {
    case Conversion::none:
      return value;
    case Conversion::abap_text:
      return fmt("abap_text({})", value);
    case Conversion::abap_date:
      return fmt("abap_date({})", value);
    case Conversion::abap_time:
      return fmt("abap_time({})", value);
    case Conversion::abap_timestamp:
      return fmt("abap_timestamp(TRY_CAST({} AS BIGINT))", value);
    case Conversion::iso_date:
      return fmt("spile_date({})", value);
    case Conversion::iso_time:
      return fmt("spile_time({})", value);
    case Conversion::iso_timestamp:
      return fmt("spile_timestamp({})", value);
  }
  std::unreachable();
}

std::optional<std::string> invalid_sql(const std::string& value, Conversion conversion) {
  switch (conversion) {
    case Conversion::none:
    case Conversion::abap_text:
      return std::nullopt;
    case Conversion::abap_date:
      return fmt("abap_invalid_date({})", value);
    case Conversion::abap_time:
      return fmt("abap_invalid_time({})", value);
    case Conversion::abap_timestamp:
      return fmt("({} <> 0 AND {} IS NULL)", value, convert_sql(value, conversion));
    default:
      return fmt("({} IS NOT NULL AND {} IS NULL)", value, convert_sql(value, conversion));
  }
}

bool tolerates_invalid(Conversion conversion) { return conversion <= Conversion::abap_timestamp; }

}  // namespace spile::abap
