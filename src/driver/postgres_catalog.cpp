#include "driver/postgres_catalog.h"

#include <algorithm>
#include <array>

namespace spile {
namespace {

struct NamedKind {
  std::string_view name;
  Kind kind;
};

constexpr auto plain_types = std::to_array<NamedKind>({
    {"bool", Kind::boolean},
    {"int2", Kind::int16},
    {"int4", Kind::int32},
    {"int8", Kind::int64},
    {"float4", Kind::float32},
    {"float8", Kind::float64},
    {"bytea", Kind::blob},
    {"date", Kind::date},
    {"time", Kind::time},
    {"timestamp", Kind::timestamp},
    {"timestamptz", Kind::timestamptz},
    {"interval", Kind::interval},
    {"uuid", Kind::uuid},
    {"text", Kind::text},
    {"numeric", Kind::number},
    {"oid", Kind::int64},
    {"name", Kind::text},
    {"char", Kind::text},
    {"citext", Kind::text},
});

/// The size of a value's header, which PostgreSQL adds to a declared length.
constexpr int header_bytes = 4;

struct CatalogType {
  std::string name;
  std::string spelling;
  int modifier = -1;
  char category = 'X';
  bool built_in = false;
};

Type carried_type(const CatalogType& type) {
  const int declared = std::max(type.modifier - header_bytes, 0);
  if (type.name == "varchar") return Type::text(declared);
  if (type.name == "bpchar") return {Kind::text, declared, 0, declared > 0};
  if (type.name == "money") return Type::decimal(21, 2);
  if (type.name == "numeric" && declared > 0)
    return Type::decimal(declared >> 16, ((declared & 0x7ff) ^ 0x400) - 0x400);
  if (const auto* plain = std::ranges::find(plain_types, type.name, &NamedKind::name); plain != plain_types.end()) {
    Type result = Type::of(plain->kind);
    if (result.has_seconds() && type.modifier >= 0) result.scale = std::min(type.modifier & 0xffff, result.scale);
    return result;
  }
  // Arrays, enums, geometry, addresses, ranges and bit strings.
  const bool has_notation = std::string_view("AEGIRV").contains(type.category) ||
                            contains({"json", "jsonb", "jsonpath", "xml", "timetz", "macaddr", "macaddr8", "tsvector",
                                      "tsquery", "pg_lsn", "hstore", "ltree"},
                                     type.name);
  if (!has_notation) return {};
  return {.kind = Kind::text, .native = type.built_in ? type.spelling : ""};
}

}  // namespace

std::string postgres_oid(const ObjectName& table) { return fmt("to_regclass({})", quote_text(table.quoted())); }

Columns postgres_columns(SqlSession& session, const ObjectName& table) {
  const Rows rows = session.query(fmt(R"(
    WITH RECURSIVE c AS (
      SELECT attrelid, attnum, attname, attnotnull, atttypid, atttypmod FROM pg_attribute
      WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped
      UNION ALL
      SELECT attrelid, attnum, attname, attnotnull, typbasetype, typtypmod
      FROM c JOIN pg_type t ON t.oid = atttypid AND typtype = 'd')
    SELECT attnum, attname, attnotnull, col_description(attrelid, attnum), typname, format_type(atttypid, atttypmod),
           atttypmod, typcategory, typnamespace = 'pg_catalog'::regnamespace
    FROM c JOIN pg_type t ON t.oid = atttypid AND typtype <> 'd' ORDER BY attnum)",
                                      postgres_oid(table)));
  Columns columns;
  for (const Strings& row : rows) {
    columns.push_back(
        {.name = row[1],
         .type = carried_type({row[4], row[5], static_cast<int>(to_integer(row[6])), row[7][0], is_true(row[8])}),
         .nullable = !is_true(row[2]),
         .keeps_length = true,
         .source_type = row[5],
         .description = row[3],
         .origin = static_cast<int>(to_integer(row[0]))});
  }
  return columns;
}

std::string postgres_type_name(const Type& type) {
  if (!type.native.empty()) return type.native;
  if (type.precision > 0 && type.kind == Kind::text) return type.display();
  if (type.precision > 0) return fmt("numeric({},{})", type.precision, type.scale);
  const auto* plain = std::ranges::find(plain_types, type.kind, &NamedKind::kind);
  const std::string name(plain->name);
  return type.has_seconds() && type.scale != 6 ? fmt("{}({})", name, type.scale) : name;
}

}  // namespace spile
