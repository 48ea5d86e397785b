#pragma once

#include <duckdb.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Values as text, in ISO notation as PostgreSQL prints it. A parser accepts a text only if the value is exactly what
/// the text says: it never rounds, cuts or wraps.
namespace spile::notation {

using Int128 = __int128_t;

inline constexpr std::int64_t micros_per_second = 1'000'000;
inline constexpr std::int64_t micros_per_day = 86'400 * micros_per_second;

/// The unscaled digits of a DECIMAL(precision, scale).
std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale);
/// Days since 1970, if the date exists.
std::optional<std::int32_t> make_date(int year, int month, int day);
std::optional<std::int32_t> parse_date(std::string_view text);
/// Microseconds since midnight, up to 24:00:00.
std::optional<std::int64_t> make_time(int hour, int minute, int second);
std::optional<std::int64_t> parse_time(std::string_view text);
/// Microseconds since 1970, in UTC if the text has an offset.
std::optional<std::int64_t> parse_timestamp(std::string_view text);
/// The form P1Y2M3DT4H5M6.7S.
std::optional<duckdb_interval> parse_interval(std::string_view text);
/// As DuckDB stores it.
std::optional<Int128> parse_uuid(std::string_view text);

/// The order of two decimal numbers of any size; empty if either is not one. NaN is greatest, as in PostgreSQL.
std::optional<int> compare_numbers(std::string_view left, std::string_view right);

/// Each printer writes at most this many bytes at `out`, and returns their end.
inline constexpr std::size_t max_printed_bytes = 96;
char* print_decimal(char* out, Int128 value, int scale);
char* print_date(char* out, std::int32_t days);
char* print_time(char* out, std::int64_t micros);
char* print_timestamp(char* out, std::int64_t micros, bool with_offset);
char* print_interval(char* out, duckdb_interval value);
char* print_uuid(char* out, Int128 value);

}  // namespace spile::notation
