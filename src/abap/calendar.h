#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// ABAP's calendar: the years 1 to 9999, Julian up to 4 October 1582. Days, seconds and ticks count from the start of
/// the year 1. Each function gives nothing for a value that does not exist.
namespace spile::abap::calendar {

inline constexpr std::int64_t seconds_per_day = 86'400;
inline constexpr std::int64_t ticks_per_second = 10'000'000;

struct Date {
  int year;
  int month;
  int day;
};

int days_in_month(int year, int month);
/// The ten days that October 1582 lacks count as the ten that follow them.
std::optional<std::int64_t> day_number(const Date& date);
std::optional<Date> date_of(std::int64_t day);

/// From and to YYYYMMDD.
std::optional<std::int64_t> parse_date(std::string_view text);
std::optional<std::string> date_text(std::int64_t day);
/// Keeps the day of the month, or else takes the month's last.
std::optional<std::int64_t> add_months(std::int64_t day, std::int64_t months);

/// From HHMMSS to the seconds since midnight.
std::optional<std::int64_t> parse_time(std::string_view text);

/// From and to the number YYYYMMDDHHMMSS.
std::optional<std::int64_t> stamp_seconds(std::int64_t stamp);
std::optional<std::int64_t> stamp_of(std::int64_t seconds);

/// From and to YYYY-MM-DD HH:MM:SS.FFFFFFF. The fraction that is read may be shorter, or follow a comma.
std::optional<std::int64_t> parse_utclong(std::string_view text);
std::optional<std::string> utclong_text(std::int64_t ticks);

}  // namespace spile::abap::calendar
