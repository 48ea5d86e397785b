#include <algorithm>

#include "base/error.h"
#include "cds/values/convert.h"

namespace spile::cds {
namespace {

using namespace values;

/// A literal without a type of its own, which takes that of the values beside it where it can.
bool is_untyped(const Value& value) {
  return value.constant && (value.type.code == "CHAR" || value.type.code == "NUMC" ||
                            family(value) == Family::integer || family(value) == Family::binary_float);
}

/// Whether the untyped `literal` is, as it stands, a value of `type`, which is not numeric.
bool suits(const Value& literal, const DictionaryType& type) {
  const std::string_view text = without_trailing_blanks(*literal.constant);
  if (is_numeric(literal.type)) return holds_digits(type) && is_digits(text) && std::ssize(text) <= type.length;
  if (holds_digits(type))
    return is_digits(text) && std::ssize(text) == type.length && literal.type.length == type.length;
  return family(type) == Family::text && (type.length == 0 || literal.type.length <= type.length);
}

Error mismatch(const DictionaryType& left, const DictionaryType& right) {
  return Error(fmt("the types {} and {} do not go together", display(left), display(right)), "cast one of the values");
}

DictionaryType common_number(const DictionaryType& left, const DictionaryType& right) {
  const Family widest = std::max(family(left), family(right));
  if (widest == Family::binary_float) return standard_type("FLTP");
  if (widest == Family::integer) return standard_type(std::max(left.code, right.code));
  if (widest == Family::decfloat) return standard_type(std::max(left.length, right.length) > 16 ? "D34N" : "D16N");
  const auto is_plain = [](const DictionaryType& type) {
    return family(type) == Family::integer || type.code == "DEC";
  };
  std::string code = "DEC";
  if (!is_plain(left) && (is_plain(right) || left.code == right.code)) code = left.code;
  if (is_plain(left) && !is_plain(right)) code = right.code;
  return packed_type(std::max(whole_digits(left), whole_digits(right)), std::max(left.decimals, right.decimals), code);
}

DictionaryType common_of_two(const DictionaryType& left, const DictionaryType& right) {
  if (family(left) == Family::null) return right;
  if (is_numeric(left) && is_numeric(right)) return common_number(left, right);
  if (family(left) != family(right)) throw mismatch(left, right);
  const int length = left.length == 0 || right.length == 0 ? 0 : std::max(left.length, right.length);
  if (left.code == right.code) return {left.code, length, std::max(left.decimals, right.decimals)};
  if (family(left) == Family::bytes) return {"RSTR"};
  if (left.code == "STRG" || right.code == "STRG") return {"STRG"};
  return {left.code == "SSTR" || right.code == "SSTR" ? "SSTR" : "CHAR", length};
}

DictionaryType with_literal(const DictionaryType& type, const Value& literal) {
  if (family(type) == Family::null) return literal.type;
  if (!is_numeric(type)) return suits(literal, type) ? type : common_of_two(type, literal.type);
  if (literal.type.code == "NUMC") return common_number(type, number_literal(*literal.constant).type);
  const bool exact = family(type) == Family::packed || family(type) == Family::decfloat;
  return common_of_two(type, exact ? exact_constant(literal).type : literal.type);
}

/// `value` in the family of `other`, where a comparison converts it.
Value comparable(const Value& value, const Value& other) {
  if (family(value) == Family::null) return widen(value, other.type);
  if (is_numeric(other.type)) {
    if (value.constant && value.type.code == "NUMC") return number_literal(*value.constant);
    if (value.type.code == "NUMC" && !other.constant) return widen(value, standard_type("D34N"));
    return family(other) == Family::binary_float ? value : exact_constant(value);
  }
  const bool adapts = is_untyped(value) && !is_untyped(other) && family(value) != family(other);
  return adapts && suits(value, other.type) ? widen(value, other.type) : value;
}

}  // namespace

abap::DictionaryType common_type(const std::vector<Value>& values) {
  DictionaryType result;
  for (const Value& value : values) {
    if (is_untyped(value) || family(value) == Family::null) continue;
    const bool same_domain = family(result) == Family::null || result.domain == value.type.domain;
    result = common_of_two(result, value.type);
    if (same_domain) result.domain = value.type.domain;
  }
  const DictionaryType typed = result;
  // Numbers go first, because '1' can be a number but 1 cannot be a CHAR.
  for (const bool numeric : {true, false}) {
    for (const Value& value : values) {
      if (is_untyped(value) && is_numeric(value.type) == numeric) result = with_literal(result, value);
    }
  }
  result.domain = storage_type(result) == storage_type(typed) ? typed.domain : "";
  return result;
}

bool compares_plainly(const abap::DictionaryType& left, const abap::DictionaryType& right) {
  if (!is_fixed_point(left) || !is_fixed_point(right)) return family(left) == family(right);
  // DuckDB compares in a type that holds both, and rounds or fails if there is none.
  return std::max(whole_digits(left), whole_digits(right)) + std::max(left.decimals, right.decimals) <=
         max_packed_digits;
}

Sql compare(const Value& left, const std::string& comparator, const Value& right) {
  const Value first = comparable(left, right);
  const Value second = comparable(right, first);
  const bool ordered = comparator != "=" && comparator != "<>";
  if (compares_plainly(first.type, second.type) && (!ordered || family(first) != Family::decfloat)) {
    return fmt("({} {} {})", first.sql, comparator, second.sql);
  }
  if (!is_numeric(first.type) || !is_numeric(second.type)) throw mismatch(left.type, right.type);
  if (const DictionaryType type = common_number(first.type, second.type); family(type) == Family::binary_float) {
    return compare({widen(first, type).sql, type}, comparator, {widen(second, type).sql, type});
  }
  return fmt("(spile_compare_numbers({}, {}) {} 0)", as_text(first), as_text(second), comparator);
}

Sql like(const Value& value, const std::string& pattern, const std::string& escape) {
  if (family(value) != Family::text) throw Error(fmt("LIKE needs a text, not {}", display(value.type)));
  const std::string_view kept = value.type.code == "STRG" ? pattern : without_trailing_blanks(pattern);
  if (escape.empty()) return fmt("({} LIKE {})", value.sql, quote_text(kept));
  if (escape.size() != 1) throw Error("the ESCAPE of LIKE must be one ASCII character", "use '#'");
  for (std::size_t index = kept.find(escape); index != std::string::npos; index = kept.find(escape, index + 2)) {
    if (index + 1 == kept.size() || !(escape + "%_").contains(kept[index + 1])) {
      throw Error(fmt("in the pattern '{}', {} must stand before %, _ or itself", pattern, escape));
    }
  }
  return fmt("({} LIKE {} ESCAPE {})", value.sql, quote_text(kept), quote_text(escape));
}

Sql is_initial(const Value& value) {
  // Where the dictionary's length is not known, zeros of any length are initial.
  if (family(value) == Family::bytes && value.type.code == "RAW") return fmt("(ltrim(hex({}), '0') = '')", value.sql);
  return fmt("({} = {})", value.sql, initial_sql(value.type));
}

}  // namespace spile::cds
