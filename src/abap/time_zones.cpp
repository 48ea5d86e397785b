#include "abap/time_zones.h"

#include "abap/calendar.h"

namespace spile::abap::time_zones {
namespace {

using calendar::seconds_per_day;

struct Zone {
  const Rules& rules;
  std::string_view client;
  std::string_view summer_rule;
  std::int64_t offset_seconds = 0;
  std::int64_t summer_seconds = 0;
};

/// The clock's readings just before it is put forward, and just before it is put back.
struct Summer {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

std::optional<Zone> find_zone(const Rules& rules, std::string_view client, std::string_view name) {
  if (name.empty()) return Zone{rules};
  const auto zone = rules.first({"TTZZ", client, name});
  if (!zone) return std::nullopt;
  const std::string_view summer_rule = (*zone)[1];
  const auto offset = rules.first({"TTZR", client, (*zone)[0]});
  const auto summer = rules.first({"TTZD", client, summer_rule});
  if (!offset || !summer) return std::nullopt;
  const auto offset_seconds = calendar::parse_time((*offset)[0]);
  const auto summer_seconds = calendar::parse_time((*summer)[0]);
  if (!offset_seconds || !summer_seconds) return std::nullopt;
  if (*summer_seconds != 0 && !rules.first({"TTZDV", client, summer_rule}) &&
      !rules.first({"TTZDF", client, summer_rule})) {
    return std::nullopt;
  }
  return Zone{rules, client, summer_rule, (*offset)[1] == "-" ? -*offset_seconds : *offset_seconds, *summer_seconds};
}

std::optional<std::int64_t> moment(std::optional<std::int64_t> day, std::string_view time) {
  const auto seconds = calendar::parse_time(time);
  if (!day || !seconds) return std::nullopt;
  return (*day * seconds_per_day) + *seconds;
}

int small_number(std::string_view text) { return static_cast<int>(parse_integer(text).value_or(0)); }

/// From four columns of TTZDV: the month, the weekday (1 is Sunday), its count (5 is the last) and the time.
std::optional<std::int64_t> variable_moment(int year, const Rules::Row& rule, std::size_t column) {
  const int month = small_number(rule[column]);
  const int weekday = small_number(rule[column + 1]);
  const int count = small_number(rule[column + 2]);
  const auto first = calendar::day_number({year, month, 1});
  if (!first || weekday < 1 || weekday > 7 || count < 1 || count > 5) return std::nullopt;
  // Day 0 was a Saturday.
  std::int64_t days = ((weekday + 7 - (*first % 7)) % 7) + (7L * (count - 1));
  if (days >= calendar::days_in_month(year, month)) days -= 7;
  return moment(*first + days, rule[column + 3]);
}

/// The summer that starts in `year`; one of no length if there is none.
std::optional<Summer> find_summer(const Zone& zone, int year) {
  if (year < 1) return Summer{};
  const std::string year_text = std::to_string(10'000 + year).substr(1);
  std::optional<std::int64_t> start = 0;
  std::optional<std::int64_t> end = 0;
  if (const auto fixed = zone.rules.first({"TTZDF", zone.client, zone.summer_rule, year_text})) {
    start = moment(calendar::parse_date((*fixed)[0]), (*fixed)[1]);
    end = moment(calendar::parse_date((*fixed)[2]), (*fixed)[3]);
  } else if (const auto rule = zone.rules.last({"TTZDV", zone.client, zone.summer_rule}, year_text)) {
    start = variable_moment(year, *rule, 1);
    end = variable_moment(year, *rule, 5);
    if (start && end && *end < *start) end = year == 9'999 ? INT64_MAX : variable_moment(year + 1, *rule, 5);
  }
  if (!start || !end) return std::nullopt;
  return Summer{*start, *end};
}

/// `standard` is the local time without daylight saving.
std::optional<bool> is_summer(const Zone& zone, std::int64_t standard) {
  const auto date = calendar::date_of(standard / seconds_per_day);
  if (zone.summer_seconds == 0 || !date) return false;
  // South of the equator, a summer ends in the year after it started.
  for (const int year : {date->year, date->year - 1}) {
    const auto summer = find_summer(zone, year);
    if (!summer) return std::nullopt;
    if (standard >= summer->start && standard + zone.summer_seconds < summer->end) return true;
  }
  return false;
}

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

std::vector<RuleTable> zone_tables() {
  return {{"TTZZ", {"CLIENT", "TZONE", "ZONERULE", "DSTRULE"}},
          {"TTZR", {"CLIENT", "ZONERULE", "UTCDIFF", "UTCSIGN"}},
          {"TTZD", {"CLIENT", "DSTRULE", "DSTDIFF"}},
          {"TTZDF", {"CLIENT", "DSTRULE", "YEARACT", "DATEFROM", "TIMEFROM", "DATETO", "TIMETO"}},
          {"TTZDV",
           {"CLIENT", "DSTRULE", "YEARFROM", "MONTHFROM", "WEEKDFROM", "WEEKDCFROM", "TIMEFROM", "MONTHTO", "WEEKDTO",
            "WEEKDCTO", "TIMETO"}}};
}

std::optional<std::int64_t> to_local(const Rules& rules, std::string_view client, std::string_view zone,
                                     std::int64_t utc) {
  const auto found = find_zone(rules, client, zone);
  const auto summer = found ? is_summer(*found, utc + found->offset_seconds) : std::nullopt;
  if (!summer) return std::nullopt;
  return utc + found->offset_seconds + (*summer ? found->summer_seconds : 0);
}

std::optional<std::string_view> summer_mark(const Rules& rules, std::string_view client, std::string_view zone,
                                            std::int64_t utc) {
  const auto found = find_zone(rules, client, zone);
  const auto summer = found ? is_summer(*found, utc + found->offset_seconds) : std::nullopt;
  if (!summer) return std::nullopt;
  return *summer ? "X" : "";
}

std::optional<std::int64_t> to_utc(const Rules& rules, std::string_view client, std::string_view zone,
                                   std::int64_t local) {
  const auto found = find_zone(rules, client, zone);
  if (!found) return std::nullopt;
  const std::int64_t standard = local - found->summer_seconds;
  if (is_summer(*found, standard) == true) return standard - found->offset_seconds;
  if (is_summer(*found, local) == false) return local - found->offset_seconds;
  return std::nullopt;
}

std::vector<RuleTable> system_zone_tables() { return {{"TTZCU", {"CLIENT", "TZONESYS"}}}; }

std::optional<std::string_view> system_zone(const Rules& rules, std::string_view client) {
  const auto settings = rules.first({"TTZCU", client});
  return settings ? unless_empty((*settings)[0]) : std::nullopt;
}

std::vector<RuleTable> user_zone_tables() {
  return {{"USR02", {"MANDT", "BNAME", "TZONE"}},
          {"TTZCU", {"CLIENT", "TZONEDEF"}},
          {"TTZZ", {"CLIENT", "TZONE", "FLAGACTIVE"}}};
}

std::optional<std::string_view> user_zone(const Rules& rules, std::string_view client, std::string_view user) {
  const auto own = rules.first({"USR02", client, user});
  if (!own) return std::nullopt;
  for (const auto& choice : {own, rules.first({"TTZCU", client})}) {
    if (choice && rules.first({"TTZZ", client, (*choice)[0], "X"})) return (*choice)[0];
  }
  return std::nullopt;
}

}  // namespace spile::abap::time_zones
