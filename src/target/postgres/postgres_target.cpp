#include "target/postgres/postgres_target.h"

#include <algorithm>
#include <ranges>

#include "base/duck_bridge.h"
#include "driver/postgres_catalog.h"

namespace spile {
namespace {

constexpr std::size_t max_name_bytes = 63;
constexpr std::int64_t max_sorted_row_bytes = 4096;
constexpr const char* key_prefix = "_spile_key_";

void check_length(const std::string& name) {
  if (name.size() <= max_name_bytes) return;
  throw Error(fmt("the name {} is longer than the {} bytes that PostgreSQL keeps", name, max_name_bytes),
              "give the table another name with --table, or leave the column out with --columns");
}

}  // namespace

std::string PostgresTarget::column_sql(const Column& column, bool in_key) const {
  check_length(column.name);
  // The order of bytes is SAP's order too, and its index is the quickest to build and to search.
  const bool collate = in_key && column.type.kind == Kind::text && column.type.native.empty();
  return postgres_type_name(column.type) + (collate ? " COLLATE \"C\"" : "");
}

std::string PostgresTarget::default_schema() {
  std::string schema = connection_.value("SELECT current_schema()");
  if (schema.empty()) {
    throw Error("permission denied: the target has no schema on the search path that this user may use",
                "grant USAGE and CREATE on a schema, and name it with --table SCHEMA.NAME");
  }
  return schema;
}

void PostgresTarget::create_schema(const std::string& schema) {
  // CREATE SCHEMA IF NOT EXISTS asks for the right to make one even if it exists.
  if (connection_.value(fmt("SELECT to_regnamespace({})", quote_text(quote_name(schema)))).empty()) {
    connection_.execute("CREATE SCHEMA " + quote_name(schema));
  }
}

std::vector<ObjectName> PostgresTarget::tables_like(const ObjectName& name) {
  check_length(name.schema);
  check_length(name.name);
  std::vector<ObjectName> tables;
  for (const Strings& row : connection_.query(fmt("SELECT relname, relkind IN ('r', 'p') FROM pg_class WHERE "
                                                  "relnamespace = to_regnamespace({}) AND relname IN ({}, {}, {})",
                                                  quote_text(quote_name(name.schema)), quote_text(name.name),
                                                  quote_text(lower(name.name)), quote_text(upper(name.name))))) {
    if (is_true(row[1])) {
      tables.push_back({name.schema, row[0]});
    } else if (row[0] == name.name) {
      throw table_name_is_taken(name);
    }
  }
  return tables;
}

void PostgresTarget::describe(TargetTable& table) {
  const std::string oid = postgres_oid(table.name);
  table.columns = postgres_columns(connection_, table.name);
  for (Column& column : table.columns) {
    // These would cut or round a value without a word.
    if (contains({"money", "name", "\"char\""}, column.source_type) || column.source_type.starts_with("interval "))
      column.type = {};
    if (column.source_type.ends_with("citext") || column.source_type == "bpchar") table.inexact.push_back(column.name);
  }
  for (const Strings& row : connection_.query(fmt(R"(
      SELECT attname, attgenerated <> '', attnotnull AND NOT atthasdef AND attidentity = '', NOT collisdeterministic
      FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
      WHERE attrelid = {} AND attnum > 0 AND NOT attisdropped)",
                                                  oid))) {
    if (is_true(row[1])) std::erase_if(table.columns, [&](const Column& column) { return column.name == row[0]; });
    if (is_true(row[2])) table.required.push_back(row[0]);
    if (is_true(row[3])) table.inexact.push_back(row[0]);
  }
  for (const Strings& row : connection_.query(fmt(R"(
      SELECT string_agg(attname, chr(31)) FROM pg_index
      JOIN pg_attribute ON attrelid = indrelid AND attnum > 0 AND (attnum = ANY (indkey) OR indexprs IS NOT NULL OR indpred IS NOT NULL)
      WHERE indrelid = {} AND (indisunique OR indisexclusion) AND indimmediate GROUP BY indexrelid)",
                                                  oid))) {
    table.unique_indexes.push_back(split(row[0], '\x1f'));
  }
  for (const Strings& row :
       connection_.query(fmt("SELECT tgname FROM pg_trigger WHERE tgrelid = {} AND NOT tgisinternal", oid))) {
    table.triggers.push_back(row[0]);
  }
  table.has_spiles_key =
      !connection_
           .query(fmt("SELECT FROM pg_constraint WHERE conrelid = {} AND starts_with(conname, '{}')", oid, key_prefix))
           .empty();
  table.is_bare = is_true(connection_.value(fmt(R"(
      SELECT relacl IS NULL AND reloptions IS NULL AND reltablespace = 0 AND NOT relrowsecurity AND relreplident = 'd'
             AND NOT relispartition AND relowner = to_regrole(quote_ident(current_user))
         AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
         AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = c.oid AND refclassid = 'pg_class'::regclass AND deptype <> 'i'
               AND objid NOT IN (SELECT oid FROM pg_constraint WHERE starts_with(conname, '_spile_'))
               AND objid NOT IN ( -- A flow's view of the table, unless someone has added to that.
                 SELECT r.oid FROM pg_rewrite r JOIN pg_class v ON v.oid = ev_class
                 WHERE v.relname || '_Delta' = c.relname AND v.relnamespace = c.relnamespace AND v.relacl IS NULL
                   AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = v.oid AND deptype <> 'i' AND objid <> r.oid)))
      FROM pg_class c WHERE oid = {})",
                                                oid)));
  table.referenced_by =
      connection_.value(fmt("SELECT conrelid::regclass FROM pg_constraint WHERE confrelid = {} AND NOT (condeferrable "
                            "AND confdeltype = 'a' AND confupdtype = 'a')",
                            oid));
}

void PostgresTarget::check_writable(const ObjectName& table) {
  for (const char* privilege : {"SELECT", "INSERT", "UPDATE", "DELETE"}) {
    if (is_true(connection_.value(fmt("SELECT has_table_privilege({}, '{}')", postgres_oid(table), privilege))))
      continue;
    throw Error(fmt("permission denied: this user lacks {} on {}", privilege, table.display()),
                "grant it SELECT, INSERT, UPDATE and DELETE on the table");
  }
}

std::string PostgresTarget::storage_identity(const ObjectName& table) {
  return connection_.value(
      fmt("SELECT string_agg(concat(oid, ' ', relfilenode), ',' ORDER BY oid) FROM pg_class "
          "WHERE oid IN (SELECT {0} UNION SELECT relid FROM pg_partition_tree({0}))",
          postgres_oid(table)));
}

std::int64_t PostgresTarget::insert(const std::string& table, const Columns& columns, const std::string& rows) {
  return connection_.insert(table, columns, duckdb_, rows);
}

std::int64_t PostgresTarget::replace(const std::function<void()>& make_room, const std::string& table,
                                     const Layout& layout, const std::string& rows) {
  // An index takes sorted keys much faster. DuckDB sorts while the server deletes, but not rows that could fill its
  // memory.
  const auto most_bytes = [](const Column& column) {
    const bool is_open =
        (column.type.kind == Kind::text || column.type.kind == Kind::blob) && column.type.precision == 0;
    return is_open ? max_sorted_row_bytes : std::int64_t{column.type.precision};
  };
  const bool sorts =
      std::ranges::fold_left(layout.columns | std::views::transform(most_bytes), 0, std::plus()) < max_sorted_row_bytes;
  return connection_.insert_after(make_room, table, layout.columns, duckdb_,
                                  sorts ? in_index_order(rows, layout) : rows);
}

std::string PostgresTarget::in_index_order(const std::string& keys, const Layout& layout) const {
  // Numbering the rows keeps them on one thread, and so in order.
  return fmt("FROM (FROM ({}) ORDER BY {}) QUALIFY row_number() OVER () > 0", keys, field_list(layout.key_columns()));
}

std::int64_t PostgresTarget::delete_by_keys(const std::string& table, const std::string& statement) {
  // The planner takes the keys for unordered, and would rather read the whole table than look them up in Spile's index.
  connection_.execute(
      fmt("SELECT set_config('enable_' || way, 'off', true) FROM pg_constraint, unnest(ARRAY['hashjoin', 'mergejoin', "
          "'memoize']) way WHERE conrelid = {}::regclass AND starts_with(conname, '{}') AND current_setting('enable_' "
          "|| way, true) = 'on'",
          quote_text(table), key_prefix));
  const std::int64_t deleted = connection_.execute(statement);
  connection_.execute("SET LOCAL enable_hashjoin = DEFAULT; SET LOCAL enable_mergejoin = DEFAULT");
  return deleted;
}

void PostgresTarget::analyze(const std::string& table) {
  // The plans turn on the number of rows, which a small sample gives as well as a large one.
  connection_.execute(fmt("SET LOCAL default_statistics_target = 10; ANALYZE {}", table));
}

void PostgresTarget::finish_stage(const ObjectName& stage, const Write& write) {
  const bool becomes_table = !write.before.exists || write.layout.replaces_table;
  if (!becomes_table && !write.check_key) return;
  Strings key = write.layout.key;
  if (write.layout.tracking.mode == Tracking::Mode::history) key.push_back(write.layout.tracking.sequence);
  try {
    // An index that takes changes all over settles at about this fill. Starting there spares the first deltas from
    // splitting every page.
    connection_.execute(fmt("ALTER TABLE {} ADD CONSTRAINT {} PRIMARY KEY ({}) WITH (fillfactor = 70)", stage.quoted(),
                            quote_name(key_prefix + write.position.token), join(key, ", ", quote_name)));
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!message.contains("is duplicated")) throw;
    throw Error(fmt("the key is not unique: {}", message.substr(message.find("Key "))),
                "correct the rows, or name columns that identify a row with --key");
  }
}

void PostgresTarget::read(const ObjectName& table, const Columns& columns,
                          const std::function<void(const std::string&)>& consume) {
  const auto reader = connection_.read(fmt("SELECT {} FROM {}", name_list(columns), table.quoted()), columns, {});
  const duck::Input input(*reader);
  consume("FROM " + input.relation());
}

}  // namespace spile
