#include "filter/predicate.h"

#include <algorithm>

#include "abap/conversion.h"
#include "abap/types.h"
#include "base/error.h"
#include "base/notation.h"

namespace spile::filter {
namespace {

using Operation = Predicate::Operation;
using Text = std::optional<std::string>;

bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// 20250131 as 2025-01-31, 235959 as 23:59:59, and both together; any other text as it is.
std::string with_separators(const std::string& text) {
  if (!all_digits(text)) return text;
  if (text.size() == 6) return fmt("{}:{}:{}", text.substr(0, 2), text.substr(2, 2), text.substr(4));
  if (text.size() == 8) return fmt("{}-{}-{}", text.substr(0, 4), text.substr(4, 2), text.substr(6));
  return text.size() == 14 ? with_separators(text.substr(0, 8)) + " " + with_separators(text.substr(8)) : text;
}

/// The `count` digits of a valid date or time, with a missing time of day as zeros.
Text only_digits(std::string text, bool valid, std::size_t count) {
  if (!valid || text.find_first_not_of("0123456789-: T") != std::string::npos) return std::nullopt;
  std::erase_if(text, [](char letter) { return letter < '0' || letter > '9'; });
  if (text.size() > count) return std::nullopt;
  text.resize(count, '0');
  return text;
}

/// The type in which a column is compared: its stored one, unless that is just text that spells a date.
Type compared_type(const Column& column) {
  return abap::tolerates_invalid(column.conversion) ? column.type
                                                    : abap::converted_type(column.type, column.conversion);
}

Text abap_literal(const Column& column, const std::string& text) {
  if (column.conversion == Conversion::abap_timestamp) {
    return all_digits(text) ? text : only_digits(text, notation::parse_timestamp(text).has_value(), 14);
  }
  const bool date = column.conversion == Conversion::abap_date;
  const std::size_t digits = date ? 8 : 6;
  if (text.empty() || (all_digits(text) && text.size() == digits)) return text;
  return only_digits(text, date ? notation::parse_date(text).has_value() : notation::parse_time(text).has_value(),
                     digits);
}

/// The literal as a value of the column's compared type; empty if it is none.
Text stored_literal(const Column& column, const Literal& literal) {
  const std::string text(abap::ignores_trailing_blanks(column) ? without_trailing_blanks(literal.text) : literal.text);
  if (column.conversion >= Conversion::abap_date && column.conversion <= Conversion::abap_timestamp) {
    return abap_literal(column, text);
  }
  const Type type = compared_type(column);
  const auto checked = [](bool valid, const std::string& value) { return valid ? Text(value) : std::nullopt; };
  const std::string iso = with_separators(text);
  if (type.is_numeric())
    return checked(!text.contains('N') && !text.contains('I') && notation::compare_numbers(text, "0"), text);
  switch (type.kind) {
    case Kind::text:
      if (column.abap_type == "NUMC" && all_digits(text) && std::ssize(text) < type.precision) {
        return std::string(type.precision - text.size(), '0') + text;
      }
      return checked(literal.quoted || column.abap_type == "NUMC" || column.abap_type == "CLNT", text);
    case Kind::boolean:
      return checked(contains({"true", "false", "t", "f", "1", "0"}, lower(text)), text);
    case Kind::date:
      return checked(notation::parse_date(iso).has_value(), iso);
    case Kind::time:
      return checked(notation::parse_time(iso).has_value(), iso);
    case Kind::timestamp:
    case Kind::timestamptz:
      return checked(notation::parse_timestamp(iso).has_value(), iso);
    case Kind::uuid:
      return checked(notation::parse_uuid(text).has_value(), text);
    default:
      return std::nullopt;
  }
}

void bind_like(Predicate& predicate, const Column& column) {
  if (column.type.kind != Kind::text) {
    throw usage_error(fmt("the filter uses LIKE on {}, which is {}", column.name, column.type.display()),
                      "LIKE works on text; use a comparison or BETWEEN");
  }
  if (predicate.values.size() < 2) return;
  const std::string& pattern = predicate.values[0].text;
  const std::string& escape = predicate.values[1].text;
  if (escape.size() != 1 || (pattern.size() - (pattern.find_last_not_of(escape) + 1)) % 2 != 0) {
    throw usage_error(fmt("the filter's LIKE on {} has a wrong ESCAPE", column.name),
                      "ESCAPE takes one character, and the pattern must not end with it");
  }
}

std::string literal_sql(const Type& type, const Literal& literal) {
  std::string text = quote_text(literal.text);
  switch (type.kind) {
    case Kind::text:
    case Kind::number:
      return text;
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
    case Kind::decimal:
      return fmt("({})", literal.text);  // bind() saw that it is a number.
    case Kind::date:
      return fmt("spile_date({})", text);
    case Kind::timestamp:
    case Kind::timestamptz:
      return fmt("CAST(spile_timestamp({}) AS {})", text, type.duckdb_name());
    default:
      return fmt("CAST({} AS {})", text, type.duckdb_name());
  }
}

std::string value_sql(const Column& column) {
  std::string field = column.field();
  if (abap::ignores_trailing_blanks(column)) return abap::convert_sql(field, Conversion::abap_text);
  if (abap::tolerates_invalid(column.conversion)) return field;
  const std::string message =
      fmt("concat({}, {})", quote_text(fmt("the filter cannot read this value of {}: ", column.name)), field);
  return fmt("CASE WHEN {} THEN {} ELSE {} END", abap::invalid_sql(field, column.conversion).value_or("false"),
             duck::fail_sql(message, "correct it in the source"), abap::convert_sql(field, column.conversion));
}

std::string test_sql(const Predicate& predicate, const Column& column) {
  if (predicate.operation == Operation::is_null) return column.field() + " IS NULL";
  const std::vector<Literal>& values = predicate.values;
  if (predicate.operation == Operation::like) {
    return fmt("{} LIKE {}{}", abap::ignores_trailing_blanks(column) ? value_sql(column) : column.field(),
               quote_text(values[0].text), values.size() > 1 ? " ESCAPE " + quote_text(values[1].text) : "");
  }
  const Type type = compared_type(column);
  const std::string value = value_sql(column);
  const std::string comparator = predicate.operation == Operation::in ? "=" : predicate.comparator;
  // DuckDB compares a decimal with a longer one as floating point, or not at all.
  const auto inexact = [&](const Literal& literal) {
    return type.kind == Kind::decimal
               ? !notation::parse_decimal(literal.text, type.precision, type.scale) || literal.text.size() > 18
               : type.is_integer() && !parse_integer(literal.text);
  };
  if (type.kind == Kind::number || std::ranges::any_of(values, inexact)) {
    return join(values, " OR ", [&](const Literal& literal) {
      return fmt("spile_compare_numbers(CAST({} AS VARCHAR), {}) {} 0", value, quote_text(literal.text), comparator);
    });
  }
  const std::string list = join(values, ", ", [&](const Literal& literal) { return literal_sql(type, literal); });
  return values.size() == 1 ? fmt("{} {} {}", value, comparator, list) : fmt("{} IN ({})", value, list);
}

}  // namespace

Predicate bind(Predicate predicate, const Columns& columns, std::string_view owner) {
  for (Predicate& operand : predicate.operands) operand = filter::bind(std::move(operand), columns, owner);
  if (predicate.operation <= Operation::negation) return predicate;
  const Column& column = require_column(columns, predicate.column, owner);
  predicate.column = column.name;
  if (predicate.operation == Operation::like) {
    bind_like(predicate, column);
    return predicate;
  }
  for (Literal& literal : predicate.values) {
    Text stored = stored_literal(column, literal);
    if (!stored) {
      const bool text = abap::converted_type(column.type, column.conversion).kind == Kind::text;
      throw usage_error(fmt("the filter compares {}, which is {}, with {}", column.name,
                            column.abap_type.empty() ? compared_type(column).display() : column.abap_type,
                            literal.quoted ? quote_text(literal.text) : literal.text),
                        text ? fmt("put the value in quotes: '{}'", literal.text)
                             : "give a value of that type; a date is '2025-01-31' or '20250131'");
    }
    literal = {std::move(*stored)};
  }
  return predicate;
}

std::string to_sql(const Predicate& predicate, const Columns& columns) {
  const auto operand_sql = [&](const Predicate& operand) { return to_sql(operand, columns); };
  switch (predicate.operation) {
    case Operation::all:
      return predicate.operands.empty() ? "true" : fmt("({})", join(predicate.operands, " AND ", operand_sql));
    case Operation::any:
      return fmt("({})", join(predicate.operands, " OR ", operand_sql));
    case Operation::negation:
      return fmt("(NOT {})", operand_sql(predicate.operands[0]));
    default:
      return fmt("({})", test_sql(predicate, require_column(columns, predicate.column, "the filter's table")));
  }
}

Strings columns_used(const Predicate& predicate) {
  Strings names;
  if (!predicate.column.empty()) names.push_back(predicate.column);
  for (const Predicate& operand : predicate.operands) {
    for (std::string& name : columns_used(operand)) {
      if (!contains(names, name)) names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<Predicate> conjuncts(const Predicate& predicate) {
  if (predicate.operation != Operation::all) return {predicate};
  std::vector<Predicate> result;
  for (const Predicate& operand : predicate.operands) result.append_range(conjuncts(operand));
  return result;
}

}  // namespace spile::filter
