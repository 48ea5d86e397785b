#include "abap/cds_functions.h"

#include <algorithm>
#include <ranges>

#include "abap/amounts.h"
#include "abap/calendar.h"
#include "abap/characters.h"
#include "abap/row_function.h"
#include "abap/time_zones.h"

namespace spile::abap {
namespace {

using row_function::add;
using Text = std::string_view;
using Integer = std::int64_t;
using MaybeNumber = std::optional<Number>;

/// More places than any number has mean the same as this many.
int narrow(Integer places) { return static_cast<int>(std::clamp<Integer>(places, -20'000, 20'000)); }

Number shift(const Number& number, Integer places) { return number.shifted(narrow(places)); }
Number normalize(const Number& number) { return number; }
Number negate(const Number& number) { return -number; }
Number round(const Number& number, Integer places, Rounding rounding) {
  return number.rounded(narrow(places), rounding);
}
MaybeNumber divide(const Number& left, const Number& right, Integer places, Rounding rounding) {
  return left.divided(right, narrow(places), rounding);
}
std::string sort_key(const Number& number) { return number.sort_key(); }

MaybeNumber decfloat(const Number& number, Integer digits) { return number.as_decfloat(narrow(digits)); }
MaybeNumber calculate(const Number& left, Text operation, const Number& right, Integer digits) {
  if (operation == "/") return left.divided_as_decfloat(right, narrow(digits));
  if (operation == "*") return decfloat(left * right, digits);
  return decfloat(operation == "+" ? left + right : left - right, digits);
}

/// The `count` digits of `number` from the place of ten to the power of `lowest` upward, with its sign.
Number digits_at(const Number& number, Integer lowest, Integer count) {
  const Number moved = shift(number, -lowest).rounded(0, Rounding::cut);
  return moved - round(moved, -count, Rounding::cut);
}

/// The exact sum of numbers that have blanks between them.
MaybeNumber total(Text numbers) {
  Number sum;
  for (const auto part : std::views::split(numbers, ' ')) {
    const auto number = Number::parse(Text(part));
    if (!number) return std::nullopt;
    sum = sum + *number;
  }
  return sum;
}

MaybeNumber convert_currency(const Rules& rules, Text client, const Number& amount, Text source, Text target, Text date,
                             Text rate_type, bool shifts, bool shifts_back, Rounding rounding, Integer max_decimals) {
  return amounts::convert_currency(
      rules, amount, {client, rate_type, source, target, date, shifts, shifts_back, rounding, narrow(max_decimals)});
}

/// `precision` is the digits of a DECFLOAT if `floating`, else the decimals.
MaybeNumber convert_unit(const Rules& rules, Text client, const Number& quantity, Text source, Text target,
                         bool floating, Integer precision) {
  const auto result = amounts::convert_unit(rules, client, quantity, source, target);
  if (!result) return std::nullopt;
  return floating ? calculate(result->numerator, "/", result->denominator, precision)
                  : divide(result->numerator, result->denominator, precision, Rounding::commercial);
}

void register_numbers(duck::Connection& connection) {
  add<normalize>(connection, "abap_number");
  add<negate>(connection, "abap_negate");
  add<shift>(connection, "abap_shift");
  add<round>(connection, "abap_round");
  add<divide>(connection, "abap_divide");
  add<sort_key>(connection, "abap_sort_key");
  add<decfloat>(connection, "abap_decfloat");
  add<calculate>(connection, "abap_calculate");
  add<digits_at>(connection, "abap_digits_at");
  add<total>(connection, "abap_total");
}

void register_characters(duck::Connection& connection) {
  add<characters::length>(connection, "abap_length");
  add<characters::position>(connection, "abap_position");
  add<characters::substring>(connection, "abap_substring");
  add<characters::right>(connection, "abap_right");
  add<characters::pad_left>(connection, "abap_lpad");
  add<characters::pad_right>(connection, "abap_rpad");
  add<characters::restore_caseless>(connection, "abap_restore_caseless");
}

void register_calendar(duck::Connection& connection) {
  add<calendar::parse_date>(connection, "abap_day");
  add<calendar::date_text>(connection, "abap_day_text");
  add<calendar::add_months>(connection, "abap_add_months");
  add<calendar::parse_time>(connection, "abap_time_seconds");
  add<calendar::stamp_seconds>(connection, "abap_stamp_seconds");
  add<calendar::stamp_of>(connection, "abap_stamp");
  add<calendar::parse_utclong>(connection, "abap_ticks");
  add<calendar::utclong_text>(connection, "abap_utclong");
}

void register_look_ups(duck::Connection& connection) {
  add<Rules::load>(connection, "abap_rules");
  add<time_zones::to_local>(connection, "abap_to_local");
  add<time_zones::to_utc>(connection, "abap_to_utc");
  add<time_zones::summer_mark>(connection, "abap_summer_mark");
  add<time_zones::system_zone>(connection, "abap_system_zone");
  add<time_zones::user_zone>(connection, "abap_user_zone");
  add<amounts::currency_decimals>(connection, "abap_currency_decimals");
  add<convert_currency>(connection, "abap_convert_currency");
  add<convert_unit>(connection, "abap_convert_unit");
}

}  // namespace

void register_cds_functions(duck::Connection& connection) {
  register_numbers(connection);
  register_characters(connection);
  register_calendar(connection);
  register_look_ups(connection);
}

}  // namespace spile::abap
