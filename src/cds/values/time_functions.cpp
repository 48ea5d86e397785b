#include "abap/time_zones.h"
#include "base/duck.h"
#include "cds/values/call.h"
#include "cds/values/checked.h"

namespace spile::cds::values {
namespace {

namespace time_zones = abap::time_zones;

constexpr const char* on_error_hint = "correct the value in the source, or pass 'NULL' or 'INITIAL' as on_error";
constexpr const char* source_hint = "correct the value in the source";
constexpr const char* zone_hint = "check the value, and the time zone's rules in the tables TTZ* of that client";

DictionaryType stamp_type() { return {"DEC", 15, 0, "TZNTSTMPS"}; }
DictionaryType long_stamp_type() { return {"DEC", 21, 7, "TZNTSTMPL"}; }

/// ABAP counts an initial or invalid date or time stamp as the earliest one. NULL stays NULL.
std::string or_earliest(const char* parse, const char* operand) {
  return fmt("coalesce({0}({1}), CASE WHEN {1} IS NOT NULL THEN 0 END)", parse, operand);
}
std::string day_of(const char* operand) { return or_earliest("abap_day", operand); }
std::string ticks_of(const char* operand) { return or_earliest("abap_ticks", operand); }

/// What the choice `parameter` puts in the place of a failure. `unchanged` is given where that is a choice.
std::optional<std::string> instead(const Call& call, std::string_view parameter, const DictionaryType& type,
                                   const std::optional<std::string>& unchanged = {}) {
  Strings choices = {"FAIL", "NULL", "INITIAL"};
  if (unchanged) choices.emplace_back("UNCHANGED");
  std::string choice = call.choice(parameter, choices);
  if (choice == "FAIL") return std::nullopt;
  if (choice == "NULL") return choice;
  return choice == "INITIAL" ? initial_sql(type) : unchanged;
}

/// `check` with the call's on_error, where it has one.
Value handled(const Call& call, Check check, const DictionaryType& type, bool may_stay_unchanged = false) {
  check.attempt = stored_as(check.attempt, type);
  if (check.hint.empty()) check.hint = call.has("on_error") ? on_error_hint : source_hint;
  check.otherwise =
      instead(call, "on_error", type, may_stay_unchanged ? std::optional(stored_as("$0", type)) : std::nullopt);
  return {checked(check), type};
}

Value as_int4(const Sql& sql) { return {stored_as(sql, standard_type("INT4")), standard_type("INT4")}; }

Sql utclong(const Call& call, std::string_view parameter) {
  if (family(call.any(parameter)) != Family::utclong) throw call.needs(parameter, "a UTCLONG", "use tstmpl_to_utcl");
  return call.any(parameter).sql;
}

/// DATS or DATN, by the start of the function's name.
std::string date_code(const Call& call) { return upper(call.name().substr(0, 4)); }

Value dats_is_valid(const Call& call) { return as_int4(fmt("abap_day({}) IS NOT NULL", call.digits("date", "DATS"))); }

Value tims_is_valid(const Call& call) {
  return as_int4(fmt("abap_time_seconds({}) IS NOT NULL", call.digits("time", "TIMS")));
}

Value tstmp_is_valid(const Call& call) {
  return as_int4(fmt("abap_stamp_seconds({}) IS NOT NULL", call.whole_number("stamp")));
}

Value days_between(const Call& call) {
  return as_int4(fill_in(fmt("{} - {}", day_of("$1"), day_of("$0")),
                         {call.digits("first", date_code(call)), call.digits("second", date_code(call))}));
}

Value add_to_date(const Call& call) {
  const std::string unit = call.has("days") ? "days" : "months";
  const DictionaryType type = standard_type(date_code(call));
  const std::string day = call.has("days") ? fmt("{} + CAST(TRY_CAST($1 AS INTEGER) AS BIGINT)", day_of("$0"))
                                           : fmt("abap_add_months({}, $1)", day_of("$0"));
  std::string attempt = fmt("abap_day_text({})", day);
  // ABAP turns day 0 back into the initial date.
  if (type.code == "DATS" && call.has("days")) attempt = fmt("replace({}, '00010101', '00000000')", attempt);
  return handled(call,
                 {{call.digits("date", type.code), call.whole_number(unit)},
                  attempt,
                  fmt("the date $0 plus $1 {} is not a date", unit)},
                 type, type.code == "DATS");
}

Value tstmp_seconds_between(const Call& call) {
  return handled(call,
                 {{call.whole_number("first"), call.whole_number("second")},
                  "abap_stamp_seconds($1) - abap_stamp_seconds($0)",
                  "cannot count the seconds from $0 to $1: one of them is not a time stamp"},
                 {"DEC", 15});
}

Value tstmp_add_seconds(const Call& call) {
  return handled(call,
                 {{call.whole_number("stamp"), call.whole_number("seconds")},
                  "abap_stamp(abap_stamp_seconds($0) + $1)",
                  "$0 plus $1 seconds is not a time stamp"},
                 stamp_type(), true);
}

Value tstmp_current(const Call& call) {
  return {stored_as(fmt("strftime({}, '%Y%m%d%H%M%S')", call.environment().now()), stamp_type()), stamp_type()};
}

Value utcl_current(const Call& call) {
  return {fmt("strftime({}, '%Y-%m-%d %H:%M:%S.%f0')", call.environment().now()), {"UTCL", 27, 6}};
}

Value utcl_add_seconds(const Call& call) {
  const Value seconds = call.exact_number("seconds");
  DictionaryType type = standard_type("UTCL");
  if (seconds.type.decimals == 0 && is_fixed_point(seconds.type)) type.decimals = call.any("stamp").type.decimals;
  return handled(call,
                 {{utclong(call, "stamp"), widen(seconds, packed_type(21, 7)).sql},
                  fmt("abap_utclong(TRY_CAST({} + $1 * 10000000 AS BIGINT))", ticks_of("$0")),
                  "$0 plus $1 seconds is not a time stamp"},
                 type);
}

Value utcl_seconds_between(const Call& call) {
  const DictionaryType type = packed_type(14, 7);
  const std::string seconds = fmt("CAST({} - {} AS DECIMAL(21,0)) * 0.0000001", ticks_of("$1"), ticks_of("$0"));
  return {fill_in(stored_as(seconds, type), {utclong(call, "first"), utclong(call, "second")}), type};
}

/// Between DATS, TIMS or a long time stamp and the type that the database knows as such.
Value to_native(const Call& call, const Value& value, const std::string& attempt, const DictionaryType& type) {
  const std::string problem = fmt("cannot convert '$0' to {}", display(type));
  const auto fallback = [&](const char* parameter, const char* condition) {
    const std::string hint = fmt("correct the value in the source, or pass 'NULL' or 'INITIAL' as {}", parameter);
    return checked({{"$0"}, condition, problem, hint, instead(call, parameter, type)});
  };
  std::string pattern = fallback("on_error", attempt.c_str());
  if (call.has("on_initial")) {
    pattern = fmt("(CASE WHEN $0 = {} THEN {} ELSE {} END)", initial_sql(value.type),
                  fallback("on_initial", "CAST(NULL AS VARCHAR)"), pattern);
  }
  return {fill_in(pattern, {value.sql}), type};
}

Value from_native(const Call& call, const Sql& converted, const DictionaryType& type) {
  const std::string otherwise =
      instead(call, "on_null", type)
          .value_or(duck::fail_sql(quote_text(call.name() + " was given NULL"), "pass 'NULL' or 'INITIAL' as on_null"));
  return {fmt("coalesce({}, {})", converted, otherwise), type};
}

Value dats_to_datn(const Call& call) {
  return to_native(call, {call.digits("date", "DATS"), standard_type("DATS")}, "abap_day_text(abap_day($0))",
                   standard_type("DATN"));
}

Value tims_to_timn(const Call& call) {
  return to_native(call, {call.digits("time", "TIMS"), standard_type("TIMS")},
                   "(CASE WHEN abap_time_seconds($0) IS NOT NULL THEN $0 END)", standard_type("TIMN"));
}

Value tstmpl_to_utcl(const Call& call) {
  return to_native(call, widen(call.exact_number("stamp"), packed_type(15, 7)),
                   "abap_utclong(abap_stamp_seconds(CAST(trunc($0) AS BIGINT)) * 10000000 + "
                   "CAST(($0 - trunc($0)) * 10000000 AS BIGINT))",
                   standard_type("UTCL"));
}

Value dats_from_datn(const Call& call) { return from_native(call, call.digits("date", "DATN"), standard_type("DATS")); }
Value tims_from_timn(const Call& call) { return from_native(call, call.digits("time", "TIMN"), standard_type("TIMS")); }

Value tstmpl_from_utcl(const Call& call) {
  const Sql digits = fmt("'0' || translate({}, '-: ', '')", utclong(call, "stamp"));
  return from_native(call, stored_as(digits, long_stamp_type()), long_stamp_type());
}

/// The operands $0 to $2 of a function of a time zone: its rules, its client and its name.
Strings zone_operands(const Call& call) {
  const Value zone = call.text("zone");
  // A view that never leaves UTC works without the time zone tables.
  if (zone.constant && (trim(*zone.constant).empty() || trim(*zone.constant) == "UTC")) {
    return {"abap_rules('')", call.client().sql, "''"};
  }
  return {call.rules(time_zones::zone_tables()), call.client().sql, zone.sql};
}

Value local_part(const Call& call, const std::string& attempt, const DictionaryType& type) {
  Strings operands = zone_operands(call);
  operands.push_back(call.whole_number("stamp"));
  return handled(call,
                 {operands, attempt, "cannot convert the time stamp $3 to the time zone '$2' of client $1", zone_hint},
                 type);
}

/// With a leading 1, which keeps the zeros of the year.
constexpr const char* local_digits =
    "CAST(100000000000000 + abap_stamp(abap_to_local($0, $1, $2, abap_stamp_seconds($3))) AS VARCHAR)";

Value tstmp_to_dats(const Call& call) {
  return local_part(call, fmt("substring({}, 2, 8)", local_digits), standard_type("DATS"));
}

Value tstmp_to_tims(const Call& call) {
  return local_part(call, fmt("substring({}, 10, 6)", local_digits), standard_type("TIMS"));
}

Value tstmp_to_dst(const Call& call) {
  return local_part(call, "abap_summer_mark($0, $1, $2, abap_stamp_seconds($3))", {"CHAR", 1});
}

Value dats_tims_to_tstmp(const Call& call) {
  Strings operands = zone_operands(call);
  operands.push_back(call.digits("date", "DATS"));
  operands.push_back(call.digits("time", "TIMS"));
  return handled(call,
                 {operands, "abap_stamp(abap_to_utc($0, $1, $2, abap_day($3) * 86400 + abap_time_seconds($4)))",
                  "the date '$3' and time '$4' do not exist in the time zone '$2' of client $1", zone_hint},
                 stamp_type());
}

Value abap_system_timezone(const Call& call) {
  return handled(call,
                 {{call.rules(time_zones::system_zone_tables()), call.client().sql},
                  "abap_system_zone($0, $1)",
                  "client $1 has no system time zone",
                  "it is TZONESYS in the table TTZCU"},
                 {"CHAR", 6});
}

Value abap_user_timezone(const Call& call) {
  return handled(call,
                 {{call.rules(time_zones::user_zone_tables()), call.client().sql, call.text("user").sql},
                  "abap_user_zone($0, $1, $2)",
                  "the user '$2' of client $1 has no time zone",
                  "it is TZONE in the table USR02, or else TZONEDEF in TTZCU"},
                 {"CHAR", 6});
}

}  // namespace

std::vector<Function> time_functions() {
  return {
      {"abap_system_timezone", "client on_error", abap_system_timezone},
      {"abap_user_timezone", "user client on_error", abap_user_timezone},
      {"datn_add_days", "date days", add_to_date},
      {"datn_add_months", "date months", add_to_date},
      {"datn_days_between", "first second", days_between},
      {"dats_add_days", "date days on_error", add_to_date},
      {"dats_add_months", "date months on_error", add_to_date},
      {"dats_days_between", "first second", days_between},
      {"dats_from_datn", "date on_null", dats_from_datn},
      {"dats_is_valid", "date", dats_is_valid},
      {"dats_tims_to_tstmp", "date time zone client on_error", dats_tims_to_tstmp},
      {"dats_to_datn", "date on_error on_initial", dats_to_datn},
      {"tims_from_timn", "time on_null", tims_from_timn},
      {"tims_is_valid", "time", tims_is_valid},
      {"tims_to_timn", "time on_error", tims_to_timn},
      {"tstmp_add_seconds", "stamp seconds on_error", tstmp_add_seconds},
      {"tstmp_current_utctimestamp", "", tstmp_current},
      {"tstmp_is_valid", "stamp", tstmp_is_valid},
      {"tstmp_seconds_between", "first second on_error", tstmp_seconds_between},
      {"tstmp_to_dats", "stamp zone client on_error", tstmp_to_dats},
      {"tstmp_to_dst", "stamp zone client on_error", tstmp_to_dst},
      {"tstmp_to_tims", "stamp zone client on_error", tstmp_to_tims},
      {"tstmpl_from_utcl", "stamp on_null", tstmpl_from_utcl},
      {"tstmpl_to_utcl", "stamp on_error on_initial", tstmpl_to_utcl},
      {"utcl_add_seconds", "stamp seconds", utcl_add_seconds},
      {"utcl_current", "", utcl_current},
      {"utcl_seconds_between", "first second", utcl_seconds_between},
  };
}

}  // namespace spile::cds::values
