#include "target/duckdb/duckdb_target.h"

#include <algorithm>
#include <atomic>

#include "base/duck_bridge.h"
#include "target/tracking_sql.h"

namespace spile {

DuckDbTarget::DuckDbTarget(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation,
                           const std::function<void(const std::string&)>& on_wait)
    : is_store_(endpoint.location == "store"),
      file_(database, endpoint.address,
            endpoint.location == "local" ? "local" : "target_" + digest(endpoint.address, 8), cancellation, on_wait),
      connection_(database, cancellation),
      listing_(connection_, file_.name()) {}

ObjectName DuckDbTarget::resolve(const ObjectName& name) {
  ObjectName table = SqlTarget::resolve(name);
  if (listing_.has_view(table)) throw table_name_is_taken(table);
  return table;
}

std::unique_ptr<Writer> DuckDbTarget::begin() {
  listing_.forget();
  return SqlTarget::begin();
}

Type DuckDbTarget::column_type(const Type& type) const {
  if (type.is_string()) return Type::text();
  return type.kind == Kind::decimal ? type : Type::of(type.kind);
}

void DuckDbTarget::create_stage(const Layout& layout, const std::string& stage) {
  SqlTarget::create_stage(layout, stage);
  // Deltas scan the store's mirrors, and DuckDB unpacks 128-bit numbers many times slower than it reads them plain.
  constexpr int max_digits_in_64_bits = 18;
  const auto is_wide = [](const Column& column) {
    return column.type.kind == Kind::decimal && column.type.precision > max_digits_in_64_bits;
  };
  if (!is_store_ || std::ranges::none_of(layout.columns, is_wide)) return;
  const auto definition = [&](const Column& column) {
    return fmt("{} {}{}", quote_name(column.name), column.type.duckdb_name(),
               is_wide(column) ? " USING COMPRESSION uncompressed" : "");
  };
  connection_.execute(fmt("CREATE OR REPLACE TABLE {} ({})", sql_name(stage_table(layout.table, stage)),
                          join(layout.columns, ", ", definition)));
}

void DuckDbTarget::stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk,
                               const std::string& rows, const std::function<void()>& before_commit) {
  SqlTarget::stage_chunk(layout, stage, chunk, duck::in_any_order(rows, layout.columns[0]), before_commit);
}

std::string DuckDbTarget::sql_name(const ObjectName& table) const {
  return quote_name(file_.name()) + "." + table.quoted();
}

std::string DuckDbTarget::in_catalog(const ObjectName& table) const {
  return fmt("database_name = {} AND lower(schema_name) = lower({}) AND lower(table_name) = lower({})",
             quote_text(file_.name()), quote_text(table.schema), quote_text(table.name));
}

void DuckDbTarget::create_schema(const std::string& schema) {
  if (schema != "main")
    connection_.execute(fmt("CREATE SCHEMA IF NOT EXISTS {}.{}", quote_name(file_.name()), quote_name(schema)));
}

std::vector<ObjectName> DuckDbTarget::tables_like(const ObjectName& name) {
  std::vector<ObjectName> tables;
  if (const auto entry = listing_.table(name)) tables.push_back({name.schema, entry->name});
  return tables;
}

void DuckDbTarget::describe(TargetTable& table) {
  const std::string which = in_catalog(table.name);
  // Only the table's own SQL shows collations and generated columns. It has each column as: name type clauses.
  const auto entry = listing_.table(table.name).value_or(duck::CatalogListing::Entry());
  const std::string& definition = entry.sql;
  table.is_bare = !entry.has_indexes && !definition.contains("DEFAULT") && !definition.contains("CHECK") &&
                  !definition.contains("NOT NULL");
  const auto has_clause = [&](const Strings& column, std::string_view clause) {
    return std::ranges::any_of(
        Strings{"(" + column[0], " " + column[0], quote_name(column[0])},
        [&](const std::string& name) { return definition.contains(fmt("{} {} {}", name, column[1], clause)); });
  };
  for (const Strings& row :
       connection_.query(fmt(R"(SELECT column_name, column_type, "null" = 'YES', "default" IS NULL FROM (DESCRIBE {}))",
                             sql_name(table.name)))) {
    if (has_clause(row, "GENERATED")) continue;
    table.columns.push_back(
        {.name = row[0], .type = Type::of_duckdb(row[1]), .nullable = is_true(row[2]), .source_type = row[1]});
    if (!is_true(row[2]) && is_true(row[3])) table.required.push_back(row[0]);
    if (has_clause(row, "COLLATE") || has_clause(row, "NOT NULL COLLATE") ||
        (row[1] == "VARCHAR" && !is_true(row[3]) && definition.contains(" COLLATE "))) {
      table.inexact.push_back(row[0]);
    }
  }
  if (!entry.has_indexes) return;
  if (definition.contains("PRIMARY KEY") || definition.contains("UNIQUE")) {
    for (const Strings& row :
         connection_.query("SELECT array_to_string(constraint_column_names, chr(31)) FROM duckdb_constraints() "
                           "WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND " +
                           which)) {
      table.unique_indexes.push_back(split(row[0], '\x1f'));
    }
    table.referenced_by = connection_.value(
        fmt("SELECT table_name FROM duckdb_constraints() WHERE database_name = {} AND schema_name = {} "
            "AND lower(referenced_table) = lower({})",
            quote_text(file_.name()), quote_text(table.name.schema), quote_text(table.name.name)));
  }
  for (const Strings& row :
       connection_.query("SELECT expressions FROM duckdb_indexes() WHERE is_unique AND " + which)) {
    Strings& index = table.unique_indexes.emplace_back(column_names(table.columns));
    std::erase_if(index, [&](const std::string& name) { return !upper(row[0]).contains(upper(name)); });
  }
}

std::string DuckDbTarget::storage_identity(const ObjectName& table) {
  return connection_.value("SELECT count(*) FROM " + sql_name(table));
}

std::int64_t DuckDbTarget::insert(const std::string& table, const Columns& columns, const std::string& rows) {
  return connection_.execute(
      fmt("INSERT INTO {} ({}) SELECT {} FROM ({})", table, name_list(columns), field_list(columns), rows));
}

bool DuckDbTarget::delete_in_one_pass(const Layout& layout, const std::string& table, const std::string& keys,
                                      WriteResult& result) {
  std::atomic<std::int64_t> gone = 0;
  const duck::Output counter([&](const Batch& batch) { gone += static_cast<std::int64_t>(batch.size); });
  // RETURNING cannot show `r`. The call takes a column of `t`, so that it meets only keys that have a row.
  result.rows -= connection_.execute(
      fmt("DELETE FROM {} AS t USING {} r WHERE {} AND CASE WHEN r.spile_gone THEN {} ELSE true END", table, keys,
          same_key(syntax(), layout), counter.call(fmt("CAST(t.{} AS VARCHAR)", quote_name(layout.key.front())))));
  result.applied += gone;
  return true;
}

void DuckDbTarget::finish_stage(const ObjectName& stage, const Write& write) {
  if (!write.check_key) return;
  Strings key;
  for (const std::string& name : write.layout.key) key.push_back(quote_name(name));
  check_key_is_unique(connection_, "FROM " + sql_name(stage), key, write.layout.key);
}

void DuckDbTarget::read(const ObjectName& table, const Columns& columns,
                        const std::function<void(const std::string&)>& consume) {
  const auto value = [](const Column& column) {
    return fmt("CAST({} AS {}) AS {}", quote_name(column.name), column.type.duckdb_name(), column.field());
  };
  consume(fmt("SELECT {} FROM {}", join(columns, ", ", value), sql_name(table)));
}

}  // namespace spile
