#include "cds/values/call.h"
#include "cds/values/checked.h"
#include "cds/values/convert.h"

namespace spile::cds::values {
namespace {

using abap::Rounding;

constexpr const char* divisor_hint = "test the divisor for zero with CASE";

Value absolute(const Call& call) {
  const Value number = call.number("number");
  if (family(number) == Family::decfloat) return {fmt("ltrim({}, '-')", number.sql), number.type};
  return {fmt("abs({})", number.sql), number.type};
}

/// The type of ceil or floor.
DictionaryType whole_type(const Call& call, const DictionaryType& type) {
  if (call.environment().in_view_entity() || family(type) == Family::decfloat) return type;
  if (call.name() == "ceil") return standard_type(type.code == "INT8" ? "INT8" : "INT4");
  return family(type) == Family::packed ? packed_type(whole_digits(type) + 1, 0) : type;
}

Value ceil_or_floor(const Call& call) {
  const Value number = call.number("number");
  const DictionaryType type = whole_type(call, number.type);
  if (family(number) == Family::integer) return widen(number, type);
  if (family(number) == Family::decfloat) {
    const Rounding rounding = call.name() == "ceil" ? Rounding::ceiling : Rounding::floor;
    return {fmt("abap_round({}, 0, {})", number.sql, rounding_sql(rounding)), type};
  }
  const Sql whole = fmt("{}({})", call.name(), number.sql);
  if (family(number) == Family::binary_float) return widen({whole, number.type}, type);
  const DictionaryType wide = packed_type(whole_digits(number.type) + 1, 0);
  return widen({stored_as(whole, wide), wide}, type);
}

Value round(const Call& call) {
  const Value number = call.exact_number("number");
  const bool short_integer = number.type.code == "INT1" || number.type.code == "INT2";
  return from_text(
      fmt("abap_round({}, {}, {})", as_text(number), call.whole_number("position"), rounding_sql(Rounding::commercial)),
      short_integer ? standard_type("INT4") : number.type);
}

Value quotient(const Call& call, const DictionaryType& type, int places, Rounding rounding) {
  return from_text(checked({{as_text(call.exact_number("dividend")), as_text(call.exact_number("divisor"))},
                            fmt("abap_divide($0, $1, {}, {})", places, rounding_sql(rounding)),
                            "cannot divide $0 by $1",
                            divisor_hint}),
                   type);
}

Value div(const Call& call) {
  const Value dividend = call.exact_number("dividend");
  const Value divisor = call.exact_number("divisor");
  return quotient(call, common_type({{dividend.sql, dividend.type}, {divisor.sql, divisor.type}}), 0, Rounding::cut);
}

Value division(const Call& call) {
  const DictionaryType dividend = call.exact_number("dividend").type;
  const DictionaryType divisor = call.exact_number("divisor").type;
  const int decimals = call.literal_number("decimals", 0, 31);
  const bool fixed = is_fixed_point(dividend) && is_fixed_point(divisor);
  const int whole = fixed ? whole_digits(dividend) + divisor.decimals : 31 - decimals;
  return quotient(call, packed_type(whole, decimals), decimals, Rounding::commercial);
}

Value mod(const Call& call) {
  const Value dividend = call.number("dividend");
  for (const char* parameter : {"dividend", "divisor"}) {
    if (!is_fixed_point(call.any(parameter).type) || call.any(parameter).type.decimals != 0) {
      throw call.needs(parameter, "a whole number");
    }
  }
  const Sql remainder = checked({{dividend.sql, call.any("divisor").sql},
                                 "(CAST($0 AS HUGEINT) % nullif(CAST($1 AS HUGEINT), 0))",
                                 "cannot divide $0 by $1",
                                 divisor_hint});
  return {stored_as(remainder, dividend.type), dividend.type};
}

}  // namespace

std::vector<Function> number_functions() {
  return {
      {"abs", "number", absolute},         {"ceil", "number", ceil_or_floor},
      {"div", "dividend divisor", div},    {"division", "dividend divisor decimals", division},
      {"floor", "number", ceil_or_floor},  {"mod", "dividend divisor", mod},
      {"round", "number position", round},
  };
}

}  // namespace spile::cds::values
