#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "abap/rules.h"

/// SAP's own time zones. Times are seconds of abap/calendar.h, and a blank zone is UTC. Each function gives nothing for
/// a zone that the client lacks, or whose rules are incomplete.
namespace spile::abap::time_zones {

/// What the Rules must hold for the next three functions.
std::vector<RuleTable> zone_tables();
std::optional<std::int64_t> to_local(const Rules& rules, std::string_view client, std::string_view zone,
                                     std::int64_t utc);
/// "X" during daylight saving time, else empty.
std::optional<std::string_view> summer_mark(const Rules& rules, std::string_view client, std::string_view zone,
                                            std::int64_t utc);
/// The hour that occurs twice counts as daylight saving time; the hour that is skipped gives nothing.
std::optional<std::int64_t> to_utc(const Rules& rules, std::string_view client, std::string_view zone,
                                   std::int64_t local);

std::vector<RuleTable> system_zone_tables();
std::optional<std::string_view> system_zone(const Rules& rules, std::string_view client);

std::vector<RuleTable> user_zone_tables();
/// The client's default, if the user has no zone or one that is not active.
std::optional<std::string_view> user_zone(const Rules& rules, std::string_view client, std::string_view user);

}  // namespace spile::abap::time_zones
