#include <algorithm>

#include "base/error.h"
#include "cds/values/checked.h"
#include "cds/values/convert.h"

namespace spile::cds {
namespace {

using namespace values;

void require_number(const Value& value, char operation) {
  if (is_numeric(value.type)) return;
  throw Error(fmt("{} needs numbers, not {}", operation, display(value.type)), "cast the operand to a numeric type");
}

Value checked_operation(char operation, const Strings& operands, const std::string& attempt,
                        const DictionaryType& type) {
  const char* hint = operation == '/' ? "test the divisor for zero with CASE" : "correct the values in the source";
  return {checked({operands, attempt, fmt("$0 {} $1 has no result of the type {}", operation, display(type)), hint}),
          type};
}

Value binary_float_arithmetic(char operation, const Value& left, const Value& right) {
  const DictionaryType type = standard_type("FLTP");
  for (const Value& operand : {left, right}) {
    if (family(operand) == Family::binary_float || family(operand) == Family::integer || operand.constant) continue;
    throw Error(fmt("{} cannot combine FLTP with {}", operation, display(operand.type)),
                "cast that operand to abap.fltp, or convert the other with fltp_to_dec");
  }
  return checked_operation(operation, {widen(left, type).sql, widen(right, type).sql},
                           fmt("CASE WHEN isfinite($0 {0} $1) THEN $0 {0} $1 END", operation), type);
}

Value decfloat_arithmetic(char operation, const Value& left, const Value& right) {
  const bool short_type = operation == '/' ? left.type.code == "D16N" && right.type.code == "D16N"
                                           : (left.type.code == "D16N" || right.type.code == "D16N") &&
                                                 left.type.code != "D34N" && right.type.code != "D34N";
  const DictionaryType type = standard_type(short_type ? "D16N" : "D34N");
  return checked_operation(operation, {as_text(left), as_text(right)},
                           fmt("abap_calculate($0, '{}', $1, {})", operation, type.length), type);
}

/// DuckDB fails on an overflow by itself, here and for packed numbers, and shows the operands.
Value integer_arithmetic(char operation, const Value& left, const Value& right) {
  const DictionaryType type = standard_type(std::max({left.type.code, right.type.code, std::string("INT4")}));
  return {fmt("({} {} {})", widen(left, type).sql, operation, widen(right, type).sql), type};
}

Value packed_arithmetic(char operation, const Value& left, const Value& right) {
  const DictionaryType common = common_type({{left.sql, left.type}, {right.sql, right.type}});
  if (operation != '*') {
    const DictionaryType type = packed_type(whole_digits(common) + 1, common.decimals, common.code);
    return {stored_as(fmt("{} {} {}", widen(left, type).sql, operation, widen(right, type).sql), type), type};
  }
  const DictionaryType type = packed_type(whole_digits(left.type) + whole_digits(right.type),
                                          left.type.decimals + right.type.decimals, common.code);
  // DuckDB keeps a product of two short decimals in 18 digits, so one of them must be as wide as the result.
  const Value wide = widen(left, {"DEC", type.length, left.type.decimals});
  const Value factor = widen(right, {"DEC", right.type.length, right.type.decimals});
  return {stored_as(fmt("{} * {}", wide.sql, factor.sql), type), type};
}

/// `value` as it enters a calculation with `other`.
Value operand_beside(const Value& value, const Value& other) {
  return family(other) == Family::packed || family(other) == Family::decfloat ? exact_constant(value) : value;
}

}  // namespace

Value arithmetic(char operation, const Value& left, const Value& right, Environment& environment) {
  require_number(left, operation);
  require_number(right, operation);
  const Value first = operand_beside(left, right);
  const Value second = operand_beside(right, left);
  const Family widest = std::max(family(first), family(second));
  if (widest == Family::binary_float) return binary_float_arithmetic(operation, first, second);
  if (operation == '/' && is_fixed_point(left.type) && is_fixed_point(right.type) && !environment.in_view_entity()) {
    throw Error(fmt("a classic view cannot divide {} by {} with /", display(left.type), display(right.type)),
                "use division(a, b, decimals) or div(a, b)");
  }
  const bool two_quantities = operation == '*' && first.type.code == "QUAN" && second.type.code == "QUAN";
  if (widest == Family::decfloat || operation == '/' || (two_quantities && environment.in_view_entity())) {
    return decfloat_arithmetic(operation, first, second);
  }
  return widest == Family::integer ? integer_arithmetic(operation, first, second)
                                   : packed_arithmetic(operation, first, second);
}

Value negate(const Value& operand) {
  require_number(operand, '-');
  DictionaryType type = operand.type;
  type.domain.clear();
  if (operand.constant) {
    const std::string& text = *operand.constant;
    const std::string digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
    const std::string negated = text.starts_with('-') ? digits : "-" + digits;
    return family(type) == Family::integer && type.code != "INT8" ? number_literal(negated)
                                                                  : typed_literal(type, negated);
  }
  if (family(type) == Family::decfloat) return {fmt("abap_negate({})", operand.sql), type};
  if (family(type) == Family::integer) return integer_arithmetic('-', number_literal("0"), operand);
  // Subtracting from zero never gives a binary -0.
  return {family(type) == Family::packed ? fmt("(-({}))", operand.sql) : fmt("(0 - {})", operand.sql), type};
}

}  // namespace spile::cds
