#include "base/error.h"
#include "cds/values/checked.h"
#include "cds/values/types.h"

namespace spile::cds {
namespace {

using namespace values;

constexpr int microsecond_decimals = 6;

/// A column that the database types in a way that ABAP has no exact match for.
Sql nearest_form(const Column& column, const std::string& attempt, const DictionaryType& type) {
  const std::string name = replace_all(column.name, "$", "");
  return checked({{quote_name(column.field())},
                  attempt,
                  fmt("the value $0 of the column {} does not fit {}", name, display(type)),
                  "correct the value in the source"});
}

/// A column of the database's own date, time or time stamp type; `kind` says which.
Value temporal_value(const Column& column, Kind kind) {
  std::string value = "$0";
  if (column.type.kind == Kind::text) value = fmt("spile_{}($0)", lower(Type::of(kind).duckdb_name()));
  if (kind == Kind::timestamptz) value = "CAST($0 AS TIMESTAMP)";
  const std::string text = fmt("CAST({} AS VARCHAR)", value);
  if (kind == Kind::date || kind == Kind::time) {
    const DictionaryType type = standard_type(kind == Kind::date ? "DATN" : "TIMN");
    const std::string attempt = fmt("CASE WHEN strlen({0}) = {1} THEN replace({0}, '{2}', '') END", text,
                                    type.length + 2, kind == Kind::date ? '-' : ':');
    return {nearest_form(column, attempt, type), type};
  }
  DictionaryType type = standard_type("UTCL");
  type.decimals = microsecond_decimals;
  return {nearest_form(column, fmt("abap_utclong(abap_ticks({}))", text), type), type};
}

Value text_value(const Column& column) {
  const Sql field = quote_name(column.field());
  const Family declared = is_known(column.abap_type) ? family(DictionaryType{column.abap_type}) : Family::null;
  if (declared == Family::utclong) {
    const DictionaryType type = standard_type("UTCL");
    return {nearest_form(column, "CASE WHEN trim($0) = '' THEN '' ELSE abap_utclong(abap_ticks($0)) END", type), type};
  }
  if (declared == Family::date) return {fmt("replace({}, '-', '')", field), standard_type("DATN")};
  if (declared == Family::time) return {fmt("replace({}, ':', '')", field), standard_type("TIMN")};
  if (column.abap_type == "STRG") return {field, {"STRG"}};
  DictionaryType type = standard_type(column.type.precision == 0 ? "SSTR" : "CHAR");
  if (declared == Family::text) type = standard_type(column.abap_type);
  if (type.length == 0 || type.code == "UNIT") type.length = column.type.precision;
  return {fmt("abap_text({})", field), type};
}

/// The column in the ABAP type that is nearest to how the database stores it.
Value stored_value(const Column& column) {
  const Sql field = quote_name(column.field());
  const Type& type = column.type;
  if (column.conversion == Conversion::iso_date) return temporal_value(column, Kind::date);
  if (column.conversion == Conversion::iso_time) return temporal_value(column, Kind::time);
  if (column.conversion == Conversion::iso_timestamp) return temporal_value(column, Kind::timestamp);
  switch (type.kind) {
    case Kind::boolean:
      return {fmt("(CASE WHEN {0} THEN 'X' WHEN NOT {0} THEN '' END)", field), {"CHAR", 1}};
    case Kind::int16:
      return {field, standard_type("INT2")};
    case Kind::int32:
      return {field, standard_type("INT4")};
    case Kind::int64:
      return {field, standard_type("INT8")};
    case Kind::float32:
      return {fmt("CAST(CAST({} AS VARCHAR) AS DOUBLE)", field), standard_type("FLTP")};
    case Kind::float64:
      return {field, standard_type("FLTP")};
    case Kind::decimal:
      return {field, {"DEC", type.precision, type.scale}};
    case Kind::number:
      return {nearest_form(column, "abap_number($0)", standard_type("D34N")), standard_type("D34N")};
    case Kind::text:
      return text_value(column);
    case Kind::blob:
      return {field, {column.abap_type == "RAW" ? "RAW" : "RSTR", type.precision}};
    case Kind::uuid:
      return {fmt("unhex(replace(CAST({} AS VARCHAR), '-', ''))", field), {"RAW", 16}};
    case Kind::date:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
      return temporal_value(column, type.kind);
    default:
      throw Error(fmt("the column {} has the type {}, which ABAP has no match for", column.name, column.source_type),
                  "leave its element out with --columns");
  }
}

bool is_microsecond_stamp(const DictionaryType& type) {
  return family(type) == Family::utclong && type.decimals == microsecond_decimals;
}

}  // namespace

Value column_value(const Column& column) {
  Value value = stored_value(column);
  if (is_known(column.abap_type) && is_numeric({column.abap_type})) {
    const DictionaryType declared = standard_type(column.abap_type);
    if (family(declared) != Family::packed) {
      value = widen(value, declared);
    } else if (family(value) == Family::packed) {
      value.type.code = declared.code;
    }
  }
  value.type.domain = column.abap_domain;
  return value;
}

Value final_value(const Value& value) {
  // A TIMESTAMP has no initial value, so it takes NULL for one, as a converted date does.
  if (is_microsecond_stamp(value.type)) return {fill_in("nullif($0, '')", {value.sql}), value.type};
  return {fmt("coalesce({}, {})", value.sql, initial_sql(value.type)), value.type, value.constant};
}

Column element_column(const std::string& name, const abap::DictionaryType& type) {
  Column column{.name = name, .type = storage_type(type), .nullable = is_microsecond_stamp(type)};
  column.source_type = display(type);
  abap::apply_dictionary_type(column, type);
  if (family(type) == Family::date) column.conversion = Conversion::abap_date;
  if (family(type) == Family::time) column.conversion = Conversion::abap_time;
  if (is_microsecond_stamp(type)) column.conversion = Conversion::iso_timestamp;
  return column;
}

}  // namespace spile::cds
