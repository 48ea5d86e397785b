#include "base/schema.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"

namespace spile {
namespace {

constexpr int max_decimal_digits = 38;

int integer_digits(Kind kind) {
  if (kind == Kind::int16) return 5;
  return kind == Kind::int32 ? 10 : 19;
}

}  // namespace

Type Type::of(Kind kind) {
  Type type{kind};
  if (type.has_seconds()) type.scale = 6;
  return type;
}

Type Type::of_duckdb(const std::string& name) {
  if (name.starts_with("DECIMAL(") && name.ends_with(")")) {
    const Strings digits = split(std::string_view(name.begin() + name.find('(') + 1, name.end() - 1), ',');
    return decimal(static_cast<int>(to_integer(digits.front())), static_cast<int>(to_integer(digits.back())));
  }
  if (name == "TIMESTAMP WITH TIME ZONE") return of(Kind::timestamptz);
  if (name == "TIMESTAMP_S" || name == "TIMESTAMP_MS") return {Kind::timestamp, 0, name == "TIMESTAMP_S" ? 0 : 3};
  if (name == "TIMESTAMP_NS") return of(Kind::timestamp);
  if (name == "JSON" || name.starts_with("ENUM(")) return text();
  // DuckDB itself refuses a whole number that these cannot hold.
  if (contains({"TINYINT", "UTINYINT", "USMALLINT", "UINTEGER"}, name)) return of(Kind::int64);
  if (name == "UBIGINT" || name == "HUGEINT") return decimal(38, 0);
  for (auto kind = std::to_underlying(Kind::boolean); kind <= std::to_underlying(Kind::uuid); ++kind) {
    Type type = of(static_cast<Kind>(kind));
    if (type.kind != Kind::number && type.duckdb_name() == name) return type;
  }
  return {};
}

Type Type::decimal(int precision, int scale) {
  // PostgreSQL allows a scale below zero or above the precision.
  precision = scale < 0 ? precision - scale : std::max(precision, scale);
  scale = std::max(scale, 0);
  return {precision < 1 || precision > max_decimal_digits ? Kind::number : Kind::decimal, precision, scale};
}

bool Type::holds(const Type& other) const {
  if (is_integer()) return other.is_integer() && other.kind <= kind;
  if (is_float()) return other.is_float() && other.kind <= kind;
  if (kind == Kind::decimal || kind == Kind::number) {
    if (!other.is_numeric() || other.is_float()) return false;
    if (precision == 0) return true;
    if (other.is_integer()) return precision - scale >= integer_digits(other.kind);
    return other.precision != 0 && scale >= other.scale && precision - scale >= other.precision - other.scale;
  }
  if (kind == Kind::text) {
    if (other.kind == Kind::number) return *this == text();
    if (other.kind != kind || (!native.empty() && native != other.native) || (padded && !other.padded)) return false;
    return precision == 0 || (other.precision != 0 && other.precision <= precision);
  }
  return kind == other.kind && scale >= other.scale;
}

std::string Type::duckdb_name() const {
  static constexpr std::array names = {"unsupported", "BOOLEAN",   "SMALLINT",    "INTEGER",  "BIGINT", "FLOAT",
                                       "DOUBLE",      "DECIMAL",   "VARCHAR",     "VARCHAR",  "BLOB",   "DATE",
                                       "TIME",        "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL", "UUID"};
  if (kind == Kind::decimal) return fmt("DECIMAL({},{})", precision, scale);
  return names.at(std::to_underlying(kind));
}

std::string Type::display() const {
  if (!native.empty()) return native;
  if (kind == Kind::number) return precision == 0 ? "NUMERIC" : fmt("NUMERIC({},{})", precision, scale);
  if (kind == Kind::text && precision > 0) return fmt("{}({})", padded ? "CHAR" : "VARCHAR", precision);
  if (has_seconds() && scale != 6) return fmt("{}({})", duckdb_name(), scale);
  return duckdb_name();
}

std::string Column::field() const {
  if (is_internal) return name;
  std::string result = "c_";
  for (const char& letter : name) {
    if ((letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9')) {
      result += letter;
    } else if (letter >= 'a' && letter <= 'z') {
      result.append("_").append(1, letter);
    } else {
      result.append("__").append(to_hex({&letter, 1}));
    }
  }
  return result;
}

const Column* find_column(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column* match_column(const Columns& columns, std::string_view name) {
  if (const Column* exact = find_column(columns, name)) return exact;
  const auto similar = [&](const Column& column) { return same_name(column.name, name); };
  return std::ranges::count_if(columns, similar) == 1 ? &*std::ranges::find_if(columns, similar) : nullptr;
}

const Column& require_column(const Columns& columns, std::string_view name, std::string_view owner) {
  if (const Column* column = match_column(columns, name)) return *column;
  const auto suggestion = nearest(name, column_names(columns));
  throw usage_error(fmt("{} has no column {}", owner, name),
                    suggestion ? fmt("did you mean {}?", *suggestion) : "`spile describe` lists the columns");
}

Strings column_names(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

std::string field_list(const Columns& columns, std::string_view prefix) {
  return join(columns, ", ", [&](const Column& column) { return std::string(prefix) + column.field(); });
}

std::string name_list(const Columns& columns, std::string_view prefix) {
  return join(columns, ", ", [&](const Column& column) { return std::string(prefix) + quote_name(column.name); });
}

std::string ObjectName::quoted() const {
  return schema.empty() ? quote_name(name) : quote_name(schema) + "." + quote_name(name);
}

Columns Table::key_columns() const {
  Columns result;
  for (const std::string& column_name : key) {
    const Column* column = find_column(columns, column_name);
    if (column == nullptr) {
      throw Error(fmt("{} no longer has the key column {}", name.display(), column_name),
                  "load it again under its new key with --reload, or remove it with `spile drop`");
    }
    result.push_back(*column);
  }
  return result;
}

bool Table::key_is_unique() const {
  const auto in_key = [&](const std::string& column) { return contains(key, column); };
  return std::ranges::any_of(
      indexes, [&](const Index& index) { return index.unique && std::ranges::all_of(index.columns, in_key); });
}

Strings Table::key_index() const {
  for (const Index& index : indexes) {
    if (index.columns.size() < key.size()) continue;
    Strings start(index.columns.begin(), index.columns.begin() + std::ssize(key));
    if (std::ranges::is_permutation(start, key)) return start;
  }
  return {};
}

}  // namespace spile
