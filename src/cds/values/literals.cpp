#include <algorithm>
#include <charconv>

#include "abap/calendar.h"
#include "abap/characters.h"
#include "abap/number.h"
#include "base/error.h"
#include "cds/values/types.h"

namespace spile::cds {
namespace {

using namespace values;

Error not_of_type(const std::string& text, const DictionaryType& type, const std::string& hint) {
  return Error(fmt("'{}' is not a value of the type {}", text, display(type)), hint);
}

Value number_of(const std::string& digits, const DictionaryType& type) {
  return {stored_as(quote_text(digits), type), type, digits};
}

Value integer_literal(const DictionaryType& type, const abap::Number& number, const std::string& text) {
  const auto value = parse_integer(number.text());
  const auto [least, greatest] = integer_range(type);
  if (!value || *value < least || *value > greatest) {
    throw not_of_type(text, type, fmt("give a whole number from {} to {}", least, greatest));
  }
  return number_of(number.text(), type);
}

Value packed_literal(DictionaryType type, const abap::Number& number, const std::string& text) {
  if (type.length == 0) {
    const std::size_t point = text.find('.');
    type.decimals = point == std::string::npos ? 0 : static_cast<int>(text.size() - point - 1);
    const auto digits =
        static_cast<int>(std::ranges::count_if(text, [](char letter) { return is_digits({&letter, 1}); }));
    type = packed_type(digits - type.decimals, type.decimals, type.code);
  }
  const bool fits = number.rounded(type.decimals, abap::Rounding::cut).text() == number.text();
  if (!fits || number.magnitude() > whole_digits(type)) {
    throw not_of_type(
        text, type, fmt("it has room for {} digits before the point and {} after", whole_digits(type), type.decimals));
  }
  return number_of(number.text(), type);
}

Value numeric_literal(const DictionaryType& type, const std::string& text) {
  const auto number = abap::Number::parse(text.empty() ? "0" : text);
  if (!number) throw not_of_type(text, type, "write a number, with a point before its decimals");
  if (family(type) == Family::integer) return integer_literal(type, *number, text);
  if (family(type) == Family::packed) return packed_literal(type, *number, text);
  const std::string digits = number->text();
  if (family(type) == Family::binary_float) {
    double value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc()) {
      throw not_of_type(text, type, "it is outside the range of binary floating point numbers");
    }
    return {stored_as(quote_text(digits), type), type, text.empty() ? digits : std::string(trim(text))};
  }
  const DictionaryType standard = standard_type(type.code);
  const auto kept = number->as_decfloat(standard.length);
  if (!kept || kept->text() != digits) throw not_of_type(text, type, fmt("it holds {} digits", standard.length));
  return {quote_text(digits), {type.code, standard.length, 0, type.domain}, digits};
}

/// The stored digits of a NUMC, a client, a date or a time. The last two may be in ISO notation.
std::string stored_digits(const DictionaryType& type, const std::string& text) {
  const bool date = type.code == "DATS" || type.code == "DATN";
  const bool time = type.code == "TIMS" || type.code == "TIMN";
  std::string digits = text;
  if (date || time) digits = replace_all(text, date ? "-" : ":", "");
  if (digits.find_first_not_of('0') == std::string::npos) return std::string(std::max(type.length, 1), '0');
  if (date && !abap::calendar::parse_date(digits))
    throw not_of_type(text, type, "write a date that exists, as YYYYMMDD");
  if (time && digits != "240000" && !abap::calendar::parse_time(digits)) {
    throw not_of_type(text, type, "write a time as HHMMSS");
  }
  if (!is_digits(digits) && type.code != "CLNT") throw not_of_type(text, type, "write only digits");
  if (std::ssize(digits) < type.length) digits.insert(0, type.length - digits.size(), '0');
  return digits;
}

Value character_literal(DictionaryType type, const std::string& text) {
  if (type.length == 0 && type.code != "STRG") {
    type.length = std::max(static_cast<int>(abap::characters::length(text)), 1);
  }
  const std::string value = holds_digits(type) ? stored_digits(type, text) : text;
  const std::string_view stored = type.code == "STRG" ? value : without_trailing_blanks(value);
  if (type.length != 0 && abap::characters::length(stored) > type.length) {
    throw not_of_type(text, type, fmt("it holds at most {} characters", type.length));
  }
  return {quote_text(stored), type, value};
}

Value byte_literal(DictionaryType type, const std::string& text) {
  const auto bytes = static_cast<int>(text.size() / 2);
  if (type.length == 0 && type.code == "RAW") type.length = bytes;
  const bool too_long = type.length != 0 && bytes > type.length;
  if (text.size() % 2 != 0 || too_long || text.find_first_not_of("0123456789ABCDEFabcdef") != std::string::npos) {
    throw not_of_type(text, type, "write two hexadecimal digits for each byte");
  }
  const std::string digits = text + std::string(type.code == "RAW" ? 2 * (type.length - bytes) : 0, '0');
  return {fmt("unhex('{}')", digits), type, digits};
}

Value utclong_literal(const DictionaryType& type, const std::string& text) {
  const auto stamp = abap::calendar::parse_utclong(text).and_then(abap::calendar::utclong_text);
  if (!stamp && !text.empty()) throw not_of_type(text, type, "write a time stamp as YYYY-MM-DD HH:MM:SS.FFFFFFF");
  return {quote_text(stamp.value_or("")), standard_type("UTCL"), stamp.value_or("")};
}

}  // namespace

Value text_literal(const std::string& text) { return character_literal({is_digits(text) ? "NUMC" : "CHAR"}, text); }

Value number_literal(const std::string& text) {
  if (text.find_first_of(".eE") != std::string::npos) return numeric_literal(standard_type("FLTP"), text);
  const auto value = parse_integer(std::string_view(text).substr(text.starts_with('+') ? 1 : 0));
  for (const char* code : {"INT1", "INT2", "INT4", "INT8"}) {
    const auto [least, greatest] = integer_range({code});
    // The digits stay as written, for a date or a time that is given as a number.
    if (value && *value >= least && *value <= greatest) {
      return {number_of(std::to_string(*value), standard_type(code)).sql, standard_type(code), text};
    }
  }
  return numeric_literal({"DEC"}, text);
}

Value typed_literal(const abap::DictionaryType& type, const std::string& text) {
  if (is_numeric(type)) return numeric_literal(type, text);
  if (family(type) == Family::bytes) return byte_literal(type, text);
  if (family(type) == Family::utclong) return utclong_literal(type, text);
  return character_literal(type, text);
}

Value null_value() { return {"CAST(NULL AS VARCHAR)"}; }

}  // namespace spile::cds
