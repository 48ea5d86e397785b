#include "base/notation.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <limits>

namespace spile::notation {
namespace {

using Unsigned128 = __uint128_t;

constexpr std::int32_t infinite_date = std::numeric_limits<std::int32_t>::max();
constexpr std::int64_t infinite_timestamp = std::numeric_limits<std::int64_t>::max();
constexpr Unsigned128 uuid_order_bit = Unsigned128(1) << 127U;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool skip(std::string_view& text, char letter) {
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

bool skip_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// -1 if the number of digits is not in the range.
int take_number(std::string_view& text, std::size_t least_digits, std::size_t most_digits) {
  const std::string_view digits = take_digits(text);
  if (digits.size() < least_digits || digits.size() > most_digits) return -1;
  int value = 0;
  for (const char digit : digits) value = (value * 10) + (digit - '0');
  return value;
}

/// A decimal number without the zeros that do not count.
struct Digits {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
};

std::optional<Digits> split_number(std::string_view text) {
  Digits number;
  number.negative = skip(text, '-');
  if (!number.negative) skip(text, '+');
  number.whole = take_digits(text);
  if (skip(text, '.')) number.fraction = take_digits(text);
  if (!text.empty() || (number.whole.empty() && number.fraction.empty())) return std::nullopt;
  while (number.whole.starts_with('0')) number.whole.remove_prefix(1);
  while (number.fraction.ends_with('0')) number.fraction.remove_suffix(1);
  if (number.whole.empty() && number.fraction.empty()) number.negative = false;
  return number;
}

template <typename Integer>
Integer unscaled(const Digits& number, std::size_t scale) {
  Integer value = 0;
  for (const char digit : number.whole) value = (value * 10) + (digit - '0');
  for (const char digit : number.fraction) value = (value * 10) + (digit - '0');
  for (std::size_t place = number.fraction.size(); place < scale; ++place) value *= 10;
  return number.negative ? -value : value;
}

// <chrono>'s calendar ends in the year 32767, PostgreSQL's in 5874897. The calendar repeats every 400 years.
constexpr std::int64_t days_per_era = 146'097;
constexpr std::int64_t days_from_year_zero = 719'468;  // From 0000-03-01 to 1970-01-01.

std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

std::optional<std::int32_t> take_date(std::string_view& text, bool before_christ) {
  const int year = take_number(text, 4, 7);
  const int month = skip(text, '-') ? take_number(text, 2, 2) : -1;
  const int day = skip(text, '-') ? take_number(text, 2, 2) : -1;
  if (year < 1) return std::nullopt;
  return make_date(before_christ ? 1 - year : year, month, day);
}

std::optional<std::int64_t> take_time(std::string_view& text) {
  const int hour = take_number(text, 2, 2);
  const int minute = skip(text, ':') ? take_number(text, 2, 2) : -1;
  const int second = skip(text, ':') ? take_number(text, 2, 2) : 0;
  const auto time = make_time(hour, minute, second);
  if (!time || !text.starts_with('.')) return time;
  const char* point = text.data();
  text.remove_prefix(1);
  const auto micros = parse_decimal({point, take_digits(text).size() + 1}, 6, 6);
  if (!micros || *time + *micros > micros_per_day) return std::nullopt;
  return *time + static_cast<std::int64_t>(*micros);
}

/// The microseconds that a zone is ahead of UTC.
std::optional<std::int64_t> parse_offset(std::string_view text) {
  if (text.empty() || text == "Z") return 0;
  const bool behind = skip(text, '-');
  if (!behind && !skip(text, '+')) return std::nullopt;
  const int hour = take_number(text, 2, 2);
  const auto offset = make_time(hour, skip(text, ':') ? take_number(text, 2, 2) : 0, 0);
  if (!offset || !text.empty()) return std::nullopt;
  return behind ? -*offset : *offset;
}

char* print(char* out, std::string_view text) { return std::ranges::copy(text, out).out; }

char* print_padded(char* out, std::int64_t value, int digits) {
  for (int place = digits - 1; place >= 0; --place, value /= 10) out[place] = static_cast<char>('0' + (value % 10));
  return out + digits;
}

char* print_calendar_date(char* out, std::int64_t days, bool& before_christ) {
  const std::int64_t era = floor_divide(days + days_from_year_zero, days_per_era);
  const auto day_of_era = static_cast<int>(days + days_from_year_zero - (era * days_per_era));
  const int year_of_era = (day_of_era - (day_of_era / 1460) + (day_of_era / 36524) - (day_of_era / 146096)) / 365;
  const int day_of_year = day_of_era - ((365 * year_of_era) + (year_of_era / 4) - (year_of_era / 100));
  const int from_march = ((5 * day_of_year) + 2) / 153;
  const int month = ((from_march + 2) % 12) + 1;
  std::int64_t year = year_of_era + (era * 400) + (month <= 2 ? 1 : 0);
  before_christ = year < 1;
  if (before_christ) year = 1 - year;
  out = year < 10'000 ? print_padded(out, year, 4) : std::to_chars(out, out + 8, year).ptr;
  out = print_padded(print(out, "-"), month, 2);
  return print_padded(print(out, "-"), day_of_year - (((153 * from_march) + 2) / 5) + 1, 2);
}

template <typename Unsigned>
char* print_unscaled(char* out, Unsigned value, int scale) {
  constexpr std::size_t room = 48;
  std::array<char, 2 * room> buffer;  // NOLINT(*-member-init): filled from the middle
  char* const end = buffer.data() + room;
  char* start = end;
  for (int place = 0; value != 0 || place <= scale; ++place, value /= 10) {
    if (place == scale && scale > 0) *--start = '.';
    *--start = static_cast<char>('0' + (value % 10));
  }
  std::memcpy(out, start, room);  // A fixed size needs no call.
  return out + (end - start);
}

}  // namespace

std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale) {
  const auto number = split_number(text);
  if (!number || std::ssize(number->fraction) > scale || std::ssize(number->whole) > precision - scale) {
    return std::nullopt;
  }
  return precision <= 18 ? unscaled<std::int64_t>(*number, scale) : unscaled<Int128>(*number, scale);
}

std::optional<std::int32_t> make_date(int year, int month, int day) {
  static constexpr std::array month_days = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (month < 1 || month > 12 || day < 1) return std::nullopt;
  const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  if (day > month_days[month - 1] + (month == 2 && leap ? 1 : 0)) return std::nullopt;
  if (month <= 2) --year;
  const std::int64_t era = floor_divide(year, 400);
  const std::int64_t year_of_era = year - (era * 400);
  const int day_of_year = (((153 * ((month + 9) % 12)) + 2) / 5) + day - 1;
  const std::int64_t days = (era * days_per_era) + (year_of_era * 365) + (year_of_era / 4) - (year_of_era / 100) +
                            day_of_year - days_from_year_zero;
  if (days >= infinite_date || days <= -infinite_date) return std::nullopt;
  return static_cast<std::int32_t>(days);
}

std::optional<std::int32_t> parse_date(std::string_view text) {
  if (text == "infinity") return infinite_date;
  if (text == "-infinity") return -infinite_date;
  const bool before_christ = skip_suffix(text, " BC");
  const auto date = take_date(text, before_christ);
  return text.empty() ? date : std::nullopt;
}

std::optional<std::int64_t> make_time(int hour, int minute, int second) {
  if (hour < 0 || minute < 0 || minute > 59 || second < 0 || second > 59) return std::nullopt;
  const std::int64_t micros = ((((hour * 60) + minute) * 60) + second) * micros_per_second;
  return micros <= micros_per_day ? std::optional(micros) : std::nullopt;
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  const auto time = take_time(text);
  return text.empty() ? time : std::nullopt;
}

std::optional<std::int64_t> parse_timestamp(std::string_view text) {
  if (text == "infinity") return infinite_timestamp;
  if (text == "-infinity") return -infinite_timestamp;
  const bool before_christ = skip_suffix(text, " BC");
  const auto date = take_date(text, before_christ);
  const auto time = skip(text, ' ') || skip(text, 'T') ? take_time(text) : 0;
  const auto offset = parse_offset(text);
  if (!date || !time || !offset) return std::nullopt;
  const Int128 micros = (Int128(*date) * micros_per_day) + *time - *offset;
  if (micros >= infinite_timestamp || micros <= -infinite_timestamp) return std::nullopt;
  return static_cast<std::int64_t>(micros);
}

std::optional<duckdb_interval> parse_interval(std::string_view text) {
  if (!skip(text, 'P')) return std::nullopt;
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
  for (bool in_time = false; !text.empty();) {
    in_time = skip(text, 'T') || in_time;
    const std::size_t unit_at = text.find_first_of(in_time ? "HMS" : "YMD");
    if (unit_at == std::string_view::npos) return std::nullopt;
    const char unit = text[unit_at];
    const auto amount = parse_decimal(text.substr(0, unit_at), 24, unit == 'S' ? 6 : 0);
    if (!amount) return std::nullopt;
    if (unit == 'S') micros += *amount;
    if (unit == 'D') days += *amount;
    if (unit == 'H' || (unit == 'M' && in_time)) micros += *amount * (unit == 'H' ? 3600 : 60) * micros_per_second;
    if (unit == 'Y' || (unit == 'M' && !in_time)) months += *amount * (unit == 'Y' ? 12 : 1);
    text.remove_prefix(unit_at + 1);
  }
  const duckdb_interval result{static_cast<std::int32_t>(months), static_cast<std::int32_t>(days),
                               static_cast<std::int64_t>(micros)};
  if (result.months != months || result.days != days || result.micros != micros) return std::nullopt;
  return result;
}

std::optional<Int128> parse_uuid(std::string_view text) {
  Unsigned128 value = 0;
  int digits = 0;
  for (const char& letter : text) {
    if (letter == '-') continue;
    unsigned digit = 0;
    if (std::from_chars(&letter, &letter + 1, digit, 16).ec != std::errc()) return std::nullopt;
    value = (value << 4U) | digit;
    ++digits;
  }
  return digits == 32 ? std::optional(static_cast<Int128>(value ^ uuid_order_bit)) : std::nullopt;
}

std::optional<int> compare_numbers(std::string_view left, std::string_view right) {
  const auto special = [](std::string_view text) {
    if (text == "NaN") return 2;
    return text == "Infinity" ? 1 : -static_cast<int>(text == "-Infinity");
  };
  const auto sign = [](auto order) { return static_cast<int>(order > 0) - static_cast<int>(order < 0); };
  const auto first = split_number(left);
  const auto second = split_number(right);
  if ((!first && special(left) == 0) || (!second && special(right) == 0)) return std::nullopt;
  if (!first || !second) return sign(special(left) - special(right));
  if (first->negative != second->negative) return first->negative ? -1 : 1;
  int order = sign(std::ssize(first->whole) - std::ssize(second->whole));
  if (order == 0) order = sign(first->whole.compare(second->whole));
  if (order == 0) order = sign(first->fraction.compare(second->fraction));
  return first->negative ? -order : order;
}

char* print_decimal(char* out, Int128 value, int scale) {
  if (value < 0) *out++ = '-';
  const auto magnitude = static_cast<Unsigned128>(value < 0 ? -value : value);
  const auto narrow = static_cast<std::uint64_t>(magnitude);
  return narrow == magnitude ? print_unscaled(out, narrow, scale) : print_unscaled(out, magnitude, scale);
}

char* print_date(char* out, std::int32_t days) {
  if (days == infinite_date || days == -infinite_date) return print(out, days > 0 ? "infinity" : "-infinity");
  bool before_christ = false;
  out = print_calendar_date(out, days, before_christ);
  return before_christ ? print(out, " BC") : out;
}

char* print_time(char* out, std::int64_t micros) {
  const std::int64_t seconds = micros / micros_per_second;
  out = print_padded(out, seconds / 3600, 2);
  out = print_padded(print(out, ":"), seconds / 60 % 60, 2);
  out = print_padded(print(out, ":"), seconds % 60, 2);
  return micros % micros_per_second == 0 ? out : print_padded(print(out, "."), micros % micros_per_second, 6);
}

char* print_timestamp(char* out, std::int64_t micros, bool with_offset) {
  if (micros == infinite_timestamp || micros == -infinite_timestamp) {
    return print(out, micros > 0 ? "infinity" : "-infinity");
  }
  const std::int64_t days = floor_divide(micros, micros_per_day);
  bool before_christ = false;
  out = print_calendar_date(out, days, before_christ);
  out = print_time(print(out, " "), micros - (days * micros_per_day));
  if (with_offset) out = print(out, "+00");
  return before_christ ? print(out, " BC") : out;
}

char* print_interval(char* out, duckdb_interval value) {
  out = print(print_decimal(out, value.months, 0), " months ");
  out = print(print_decimal(out, value.days, 0), " days ");
  return print(print_decimal(out, value.micros, 0), " microseconds");
}

char* print_uuid(char* out, Int128 value) {
  const Unsigned128 bits = static_cast<Unsigned128>(value) ^ uuid_order_bit;
  for (unsigned digit = 0; digit < 32; ++digit) {
    if (digit == 8 || digit == 12 || digit == 16 || digit == 20) *out++ = '-';
    *out++ = "0123456789abcdef"[static_cast<unsigned>(bits >> (124 - (4 * digit))) & 15U];
  }
  return out;
}

}  // namespace spile::notation
