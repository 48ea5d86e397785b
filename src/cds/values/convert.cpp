#include "cds/values/convert.h"

#include "abap/characters.h"
#include "base/error.h"
#include "cds/values/checked.h"

namespace spile::cds {
namespace values {
namespace {

/// What becomes of decimals and characters that the new type has no room for.
enum class Surplus : std::uint8_t { cut, fail };

constexpr const char* fit_hint = "correct the value in the source, or give the expression a wider type";

Error cannot_convert(const Value& value, const DictionaryType& type, const std::string& hint = {}) {
  return Error(fmt("cannot convert {} to {}", display(value.type), display(type)), hint);
}

Sql must_fit(const Sql& sql, const std::string& attempt, const DictionaryType& type, bool quoted = false) {
  return checked({{sql}, attempt, fmt("{} does not fit {}", quoted ? "'$0'" : "$0", display(type)), fit_hint});
}

/// The pattern that gives the number `value` as a `type`, or NULL outside its range. It would round surplus decimals.
std::string try_number(const std::string& value, const DictionaryType& type) {
  if (family(type) == Family::decfloat) return fmt("abap_decfloat({}, {})", value, standard_type(type.code).length);
  if (type.code == "INT1") return fmt("CAST(TRY_CAST({} AS UTINYINT) AS SMALLINT)", value);
  return fmt("TRY_CAST({} AS {})", value, storage_type(type).duckdb_name());
}

bool covers_whole_digits(const DictionaryType& type, const DictionaryType& source) {
  if (family(type) == Family::integer) {
    if (family(source) == Family::integer) return type.code >= source.code;
    return type.code != "INT1" && whole_digits(source) < standard_type(type.code).length;
  }
  return whole_digits(type) >= whole_digits(source);
}

/// Between integers and packed numbers, where DuckDB's own operations are exact.
Sql to_fixed_point(const Value& value, const DictionaryType& type, Surplus surplus) {
  const bool loses_decimals = value.type.decimals > type.decimals;
  const std::string kept = loses_decimals ? fmt("trunc($0, {})", type.decimals) : "$0";
  if (loses_decimals && surplus == Surplus::fail) {
    return must_fit(value.sql, fmt("CASE WHEN {} = $0 THEN {} END", kept, try_number(kept, type)), type);
  }
  if (!covers_whole_digits(type, value.type)) return must_fit(value.sql, try_number(kept, type), type);
  return storage_type(value.type) == storage_type(type) ? value.sql : stored_as(fill_in(kept, {value.sql}), type);
}

/// Any other number, or a text, by way of its digits.
Sql to_number(const Value& value, const DictionaryType& type, Surplus surplus) {
  if (family(value) == Family::decfloat && type.code == "D34N") return value.sql;
  const bool from_characters = family(value) == Family::text;
  std::string digits = "abap_number($0)";
  if (is_fixed_point(type)) digits = fmt("abap_round($0, {}, {})", type.decimals, rounding_sql(abap::Rounding::cut));
  std::string attempt = try_number(digits, type);
  const bool must_be_whole = from_characters && family(type) == Family::integer && type.code != "INT8";
  if (must_be_whole || (surplus == Surplus::fail && is_fixed_point(type))) {
    attempt = fmt("CASE WHEN {} = abap_number($0) THEN {} END", digits, attempt);
  }
  return must_fit(as_text(value), attempt, type, from_characters);
}

Value numeric_conversion(const Value& value, const DictionaryType& type, Surplus surplus) {
  if (!is_numeric(value.type) && family(value) != Family::text) throw cannot_convert(value, type);
  if (family(type) == Family::binary_float && is_numeric(value.type)) {
    // DuckDB finds the nearest binary number for a text, but not always for a decimal.
    return {family(value) == Family::binary_float ? value.sql : stored_as(as_text(value), type), type, value.constant};
  }
  const Value source = exact_constant(value);
  if (is_fixed_point(source.type) && is_fixed_point(type)) {
    const bool unchanged = source.type.decimals <= type.decimals && covers_whole_digits(type, source.type);
    return {to_fixed_point(source, type, surplus), type, unchanged ? source.constant : std::nullopt};
  }
  return {to_number(source, type, surplus), type};
}

Value text_to_text(const Value& value, const DictionaryType& type, Surplus surplus) {
  const Sql sql = value.type.code == "STRG" && type.code != "STRG" ? fmt("abap_text({})", value.sql) : value.sql;
  const std::int64_t length =
      value.constant ? abap::characters::length(without_trailing_blanks(*value.constant)) : value.type.length;
  const bool bounded = value.constant || length != 0;
  if (type.length == 0 || (bounded && length <= type.length)) return {sql, type, value.constant};
  if (surplus == Surplus::fail) {
    return {must_fit(sql, fmt("CASE WHEN abap_length($0) <= {} THEN $0 END", type.length), type, true), type};
  }
  return {checked({{sql},
                   fmt("abap_substring($0, 1, {})", type.length),
                   fmt("cutting '$0' to {} would split a character", display(type)),
                   fit_hint}),
          type};
}

Value number_to_text(const Value& value, const DictionaryType& type) {
  if (value.constant && is_digits(*value.constant) && holds_digits(type)) return typed_literal(type, *value.constant);
  const bool client = value.type.code == "INT1" && type.code == "CLNT";
  if (holds_digits(type) && !client) throw cannot_convert(value, type, "cast it to abap.char, and add zeros with lpad");
  const Value source = exact_constant(value);
  if (family(source) == Family::binary_float) throw cannot_convert(value, type, "use fltp_to_dec first");
  Value number = source;
  // Without a whole digit in its type, DuckDB prints 0.5 as .5.
  if (family(source) == Family::packed && whole_digits(source.type) == 0) {
    number = widen(source, packed_type(1, source.type.decimals));
  }
  const int length = family(source) == Family::decfloat ? 0 : number.type.length + (client ? 0 : 2);
  return text_to_text({as_text(number), {"CHAR", length}}, type, Surplus::fail);
}

/// To a DATN or a TIMN, which unlike a DATS or a TIMS is always valid.
Value to_date_or_time(const Value& value, const DictionaryType& type) {
  const char* parse = family(type) == Family::date ? "abap_day" : "abap_time_seconds";
  const std::string attempt = fmt("CASE WHEN {}($0) IS NOT NULL OR $0 = {} THEN $0 END", parse, initial_sql(type));
  return {must_fit(value.sql, attempt, type, true), type};
}

Value convert(const Value& value, const DictionaryType& type, Surplus surplus) {
  const Family from = family(value);
  const Family to = family(type);
  if (from == Family::null) return {stored_as("NULL", type), type};
  if (is_numeric(type)) return numeric_conversion(value, type, surplus);
  if (to == Family::text && is_numeric(value.type)) return number_to_text(value, type);
  if (to == Family::text && (from == to || holds_digits(value.type))) return text_to_text(value, type, surplus);
  if ((to == Family::date || to == Family::time) && from == Family::text) return to_date_or_time(value, type);
  if (from != to) throw cannot_convert(value, type);
  if (to == Family::bytes && type.length != 0 && value.type.length > type.length) throw cannot_convert(value, type);
  return {value.sql, type, value.constant};
}

}  // namespace

Value from_text(const Sql& text, const DictionaryType& type) {
  return {must_fit(text, try_number("$0", type), type), type};
}

Value exact_constant(const Value& value) {
  if (family(value) != Family::binary_float || !value.constant) return value;
  const std::string digits = value.constant->find_first_of("eE") == std::string::npos
                                 ? *value.constant
                                 : abap::Number::parse(*value.constant).value().text();
  return typed_literal({digits.size() <= max_packed_digits ? "DEC" : "D34N"}, digits);
}

}  // namespace values

Value cast(const Value& operand, const abap::DictionaryType& type, bool preserving_type) {
  const bool needs_length =
      values::family(type) == values::Family::packed || type.code == "CHAR" || type.code == "NUMC";
  if (needs_length && type.length == 0) {
    throw Error(fmt("a cast to {} needs a length", values::display(type)), "write it as in abap.char(10)");
  }
  // Without the dictionary the operand's type is a guess, so PRESERVING TYPE is held to its promise row by row.
  return values::convert(operand, type, preserving_type ? values::Surplus::fail : values::Surplus::cut);
}

Value widen(const Value& value, const abap::DictionaryType& type) {
  return values::convert(value, type, values::Surplus::fail);
}

}  // namespace spile::cds
