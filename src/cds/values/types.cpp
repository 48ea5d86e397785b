#include "cds/values/types.h"

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.h"

namespace spile::cds {
namespace values {
namespace {

struct Builtin {
  std::string_view code;
  std::string_view name;  ///< After "abap.", beside the code itself.
  Family family;
  int length = 0;  ///< The standard one; 0 if each use gives its own.
  int decimals = 0;
};

constexpr std::array builtins = std::to_array<Builtin>({
    {"INT1", "int1", Family::integer, 3},
    {"INT2", "int2", Family::integer, 5},
    {"INT4", "int4", Family::integer, 10},
    {"INT8", "int8", Family::integer, 19},
    {"DEC", "dec", Family::packed},
    {"CURR", "curr", Family::packed},
    {"QUAN", "quan", Family::packed},
    {"D16D", "df16_dec", Family::packed},
    {"D34D", "df34_dec", Family::packed},
    {"D16N", "decfloat16", Family::decfloat, 16},
    {"D34N", "decfloat34", Family::decfloat, 34},
    {"FLTP", "fltp", Family::binary_float, 16, 16},
    {"CHAR", "char", Family::text},
    {"LCHR", "lchr", Family::text},
    {"SSTR", "sstring", Family::text},
    {"STRG", "string", Family::text},
    {"NUMC", "numc", Family::text},
    {"CLNT", "clnt", Family::text, 3},
    {"LANG", "lang", Family::text, 1},
    {"CUKY", "cuky", Family::text, 5},
    {"UNIT", "unit", Family::text, 3},
    {"ACCP", "accp", Family::text, 6},
    {"DATS", "dats", Family::text, 8},
    {"TIMS", "tims", Family::text, 6},
    {"RAW", "raw", Family::bytes},
    {"LRAW", "lraw", Family::bytes},
    {"RSTR", "rawstring", Family::bytes},
    {"DATN", "datn", Family::date, 8},
    {"TIMN", "timn", Family::time, 6},
    {"UTCL", "utclong", Family::utclong, 27, 7},
});

const Builtin* find_builtin(std::string_view code) {
  const auto* found = std::ranges::find(builtins, code, &Builtin::code);
  return found == builtins.end() ? nullptr : found;
}

const Builtin& require_builtin(const std::string& code) {
  if (const Builtin* found = find_builtin(code)) return *found;
  throw Error(fmt("the type {} is not supported", code), "leave the element out with --columns");
}

template <typename Integer>
constexpr std::pair<std::int64_t, std::int64_t> range_of = {std::numeric_limits<Integer>::min(),
                                                            std::numeric_limits<Integer>::max()};

}  // namespace

Family family(const DictionaryType& type) {
  return type.code.empty() ? Family::null : require_builtin(type.code).family;
}

bool is_known(const std::string& code) { return find_builtin(code) != nullptr; }

bool is_numeric(const DictionaryType& type) {
  return family(type) >= Family::integer && family(type) <= Family::binary_float;
}

bool is_fixed_point(const DictionaryType& type) {
  return family(type) == Family::integer || family(type) == Family::packed;
}

bool holds_digits(const DictionaryType& type) {
  return contains({"NUMC", "CLNT", "DATS", "TIMS", "DATN", "TIMN"}, type.code);
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

DictionaryType standard_type(const std::string& code) {
  const Builtin& builtin = require_builtin(code);
  return {code, builtin.length, builtin.decimals};
}

DictionaryType packed_type(int whole_digits, int decimals, const std::string& code) {
  if (decimals > max_packed_digits) {
    throw Error(fmt("the result would have {} decimals, and at most {} are possible", decimals, max_packed_digits),
                "cast an operand to a type with fewer decimals");
  }
  return {code, std::clamp(whole_digits + decimals, 1, max_packed_digits), decimals};
}

std::pair<std::int64_t, std::int64_t> integer_range(const DictionaryType& type) {
  if (type.code == "INT1") return range_of<std::uint8_t>;
  if (type.code == "INT2") return range_of<std::int16_t>;
  return type.code == "INT4" ? range_of<std::int32_t> : range_of<std::int64_t>;
}

std::string display(const DictionaryType& type) {
  if (type.code.empty()) return "NULL";
  const Builtin& builtin = require_builtin(type.code);
  std::string name = upper(builtin.name);
  if (builtin.length != 0 || type.length == 0) return name;
  if (builtin.family == Family::packed) return fmt("{}({},{})", name, type.length, type.decimals);
  return fmt("{}({})", name, type.length);
}

Sql stored_as(const Sql& sql, const DictionaryType& type) {
  return fmt("CAST({} AS {})", sql, storage_type(type).duckdb_name());
}

Sql as_text(const Value& value) {
  return storage_type(value.type).is_string() ? value.sql : fmt("CAST({} AS VARCHAR)", value.sql);
}

Sql initial_sql(const DictionaryType& type) {
  if (is_numeric(type)) return stored_as("0", type);
  if (family(type) == Family::bytes)
    return fmt("unhex('{}')", std::string(type.code == "RAW" ? 2 * type.length : 0, '0'));
  return quote_text(std::string(holds_digits(type) ? type.length : 0, '0'));
}

}  // namespace values

using values::Family;

Type storage_type(const abap::DictionaryType& type) {
  switch (values::family(type)) {
    case Family::integer:
      if (type.code == "INT8") return Type::of(Kind::int64);
      return Type::of(type.code == "INT4" ? Kind::int32 : Kind::int16);
    case Family::packed:
      return Type::decimal(type.length, type.decimals);
    case Family::decfloat:
      return Type::of(Kind::number);
    case Family::binary_float:
      return Type::of(Kind::float64);
    case Family::bytes:
      return Type::of(Kind::blob);
    case Family::date:
    case Family::time:
    case Family::utclong:
      return Type::text(values::standard_type(type.code).length);
    default:
      return Type::text(type.length);
  }
}

abap::DictionaryType builtin_type(const std::string& name, int length, int decimals) {
  const auto* builtin = std::ranges::find_if(values::builtins, [&](const values::Builtin& candidate) {
    return same_name(candidate.name, name) || same_name(candidate.code, name);
  });
  if (builtin == values::builtins.end()) {
    throw Error(fmt("abap.{} is not a supported type", name), "write a type such as abap.char(10) or abap.dec(15,2)");
  }
  const std::string code(builtin->code);
  if (builtin->length != 0 && (code != "UNIT" || length != 2)) return values::standard_type(code);
  const bool packed = builtin->family == Family::packed;
  const int max_length = packed ? 31 : 32'000;
  const int max_decimals = packed ? std::min(length, 14) : 0;
  if (length < 0 || length > max_length || decimals < 0 || decimals > max_decimals) {
    throw Error(fmt("abap.{} cannot have the length {} with {} decimals", name, length, decimals),
                fmt("it takes a length of up to {} and at most {} decimals", max_length, max_decimals));
  }
  return {code, length, decimals};
}

}  // namespace spile::cds
