#include "abap/calendar.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace spile::abap::calendar {
namespace {

constexpr int last_year = 9'999;
constexpr std::int64_t first_gregorian_date = 1582'10'15;
constexpr std::int64_t first_gregorian_day = 577'737;
constexpr std::int64_t last_day = 3'652'060;
/// The arithmetic starts its years in March, so that a leap day is the last of its year.
constexpr int days_from_march = 306;
constexpr std::size_t fraction_digits = 7;

/// -1 unless `text` is exactly `count` digits.
std::int64_t read_digits(std::string_view text, std::size_t count) {
  return text.size() == count && !text.starts_with('-') ? parse_integer(text).value_or(-1) : -1;
}

std::int64_t digits_of(const Date& date) { return (date.year * 10'000) + (date.month * 100) + date.day; }

std::optional<std::int64_t> digits_to_day(std::int64_t digits) {
  if (digits < 0 || digits > 9999'12'31) return std::nullopt;
  const auto value = static_cast<int>(digits);
  return day_number({value / 10'000, value / 100 % 100, value % 100});
}

std::optional<std::int64_t> digits_to_seconds(std::int64_t digits) {
  const std::int64_t hour = digits / 10'000;
  const std::int64_t minute = digits / 100 % 100;
  const std::int64_t second = digits % 100;
  if (digits < 0 || hour > 23 || minute > 59 || second > 59) return std::nullopt;
  return (hour * 3'600) + (minute * 60) + second;
}

/// `layout` with the digits of `value` in place of its zeros.
std::string fill(std::string layout, std::int64_t value) {
  for (char& letter : std::views::reverse(layout)) {
    if (letter != '0') continue;
    letter = static_cast<char>('0' + (value % 10));
    value /= 10;
  }
  return layout;
}

}  // namespace

int days_in_month(int year, int month) {
  if (month != 2) return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
  const bool leap = year % 4 == 0 && (year < 1582 || year % 100 != 0 || year % 400 == 0);
  return leap ? 29 : 28;
}

std::optional<std::int64_t> day_number(const Date& date) {
  if (date.year < 1 || date.year > last_year || date.month < 1 || date.month > 12) return std::nullopt;
  if (date.day < 1 || date.day > days_in_month(date.year, date.month)) return std::nullopt;
  const int year = date.year - (date.month <= 2 ? 1 : 0);
  const int day_of_year = (((153 * ((date.month + 9) % 12)) + 2) / 5) + date.day - 1;
  const int julian = (365 * year) + (year / 4) + day_of_year - days_from_march;
  return digits_of(date) < first_gregorian_date ? julian : julian - (year / 100) + (year / 400) + 2;
}

std::optional<Date> date_of(std::int64_t day) {
  if (day < 0 || day > last_day) return std::nullopt;
  int days = static_cast<int>(day) + days_from_march;
  if (day >= first_gregorian_day) {
    // With the leap days that the Gregorian calendar left out put back, the Julian arithmetic gives its date.
    const int centuries = ((4 * (days - 2)) + 3) / 146'097;
    days += centuries - (centuries / 4) - 2;
  }
  const int year = ((4 * days) + 3) / 1'461;
  const int day_of_year = days - (365 * year) - (year / 4);
  const int from_march = ((5 * day_of_year) + 2) / 153;
  const int month = ((from_march + 2) % 12) + 1;
  return Date{year + (month <= 2 ? 1 : 0), month, day_of_year - (((153 * from_march) + 2) / 5) + 1};
}

std::optional<std::int64_t> parse_date(std::string_view text) { return digits_to_day(read_digits(text, 8)); }

std::optional<std::string> date_text(std::int64_t day) {
  return date_of(day).transform([](const Date& date) { return fill("00000000", digits_of(date)); });
}

std::optional<std::int64_t> add_months(std::int64_t day, std::int64_t months) {
  const auto date = date_of(day);
  constexpr std::int64_t max_months = 12L * last_year;
  if (!date || months > max_months || months < -max_months) return std::nullopt;
  const int total = (date->year * 12) + date->month - 1 + static_cast<int>(months);
  const int year = total / 12;
  const int month = (total % 12) + 1;
  return day_number({year, month, std::min(date->day, days_in_month(year, month))});
}

std::optional<std::int64_t> parse_time(std::string_view text) { return digits_to_seconds(read_digits(text, 6)); }

std::optional<std::int64_t> stamp_seconds(std::int64_t stamp) {
  const auto day = digits_to_day(stamp / 1'000'000);
  const auto time = digits_to_seconds(stamp % 1'000'000);
  if (!day || !time) return std::nullopt;
  return (*day * seconds_per_day) + *time;
}

std::optional<std::int64_t> stamp_of(std::int64_t seconds) {
  const auto date = date_of(seconds / seconds_per_day);
  if (seconds < 0 || !date) return std::nullopt;
  const std::int64_t time = seconds % seconds_per_day;
  return (digits_of(*date) * 1'000'000) + (time / 3'600 * 10'000) + (time / 60 % 60 * 100) + (time % 60);
}

std::optional<std::int64_t> parse_utclong(std::string_view text) {
  constexpr std::string_view layout = "0000-00-00 00:00:00";
  if (text.size() < layout.size()) return std::nullopt;
  std::string stamp;
  for (std::size_t index = 0; index < layout.size(); ++index) {
    if (layout[index] == '0') {
      stamp += text[index];
    } else if (text[index] != layout[index] && (layout[index] != ' ' || text[index] != 'T')) {
      return std::nullopt;
    }
  }
  text.remove_prefix(layout.size());
  if (!text.empty() && text[0] != '.' && text[0] != ',') return std::nullopt;
  std::string fraction(text.substr(text.empty() ? 0 : 1));
  if (fraction.size() < fraction_digits) fraction.resize(fraction_digits, '0');
  const auto seconds = stamp_seconds(read_digits(stamp, 14));
  const std::int64_t ticks = read_digits(fraction, fraction_digits);
  if (!seconds || ticks < 0) return std::nullopt;
  return (*seconds * ticks_per_second) + ticks;
}

std::optional<std::string> utclong_text(std::int64_t ticks) {
  const auto stamp = stamp_of(ticks / ticks_per_second);
  if (ticks < 0 || !stamp) return std::nullopt;
  return fill("0000-00-00 00:00:00", *stamp) + fill(".0000000", ticks % ticks_per_second);
}

}  // namespace spile::abap::calendar
