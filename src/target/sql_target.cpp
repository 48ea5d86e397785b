#include "target/sql_target.h"

#include <algorithm>
#include <mutex>

#include "target/sql_writer.h"

namespace spile {
namespace {

/// Of the tables that hold positions and chunks.
constexpr int target_format = 1;

/// Of a row among the positions that has none yet. In some databases an empty text would be NULL.
constexpr const char* no_token = "-";

std::string columns_digest(Strings names) {
  std::ranges::sort(names);
  return digest(join(names, ",", quote_name), 16);
}

}  // namespace

ObjectName stage_table(const ObjectName& table, const std::string& stage) {
  return {table.schema, "_spile_stage_" + stage};
}

std::string SqlTarget::row_of(const ObjectName& table) const {
  return fmt(R"("table_schema" = {} AND "table_name" = {})", syntax().text(table.schema), syntax().text(table.name));
}

std::string SqlTarget::chunks_of(const ObjectName& table, const std::string& stage) const {
  return fmt(R"({} WHERE "stage" = {})", chunks(table), syntax().text(stage));
}

void SqlTarget::reserve_position(SqlSession& through, const Layout& layout, bool is_made) {
  const ObjectName& table = layout.table;
  if (!through.query(fmt("SELECT 1 FROM {} WHERE {}", positions(table), row_of(table))).empty()) return;
  through.execute(fmt("INSERT INTO {} VALUES ({}, {}, {}, '{}', 0, '{}', 0, {}, '{}', '{}', NULL){}", positions(table),
                      syntax().text(table.schema), syntax().text(table.name), target_format, no_token, no_token,
                      is_made ? syntax().yes : syntax().no, no_token, columns_digest(column_names(layout.columns)),
                      syntax().unless_present));
}

bool SqlTarget::move_position(const Write& write, std::int64_t rows, const std::string& storage) {
  const Layout& layout = write.layout;
  const ObjectName& table = layout.table;
  const bool is_new = !write.before.exists || layout.replaces_table;
  const auto remaining = [&](Strings names) {
    std::erase_if(names, [&](const std::string& name) { return is_new || contains(layout.dropped, name); });
    names.append_range(column_names(is_new ? layout.columns : layout.added));
    return names;
  };
  return session().execute(fmt(
             R"(UPDATE {} SET "format" = {}, "subscription_id" = {}, "version" = {}, "token" = {}, "row_count" = {}, )"
             R"("made_by_spile" = {}, "storage" = {}, "columns_digest" = {}, "own_columns" = {} WHERE {} AND "token" = {})",
             positions(table), target_format, quote_text(write.position.subscription_id), write.position.version,
             quote_text(write.position.token), rows, write.layout.made_by_spile ? syntax().yes : syntax().no,
             quote_text(storage), quote_text(columns_digest(remaining(column_names(write.before.columns)))),
             syntax().long_text(join(remaining(write.before.own_columns), "\x1f")), row_of(table),
             quote_text(write.before.position ? write.before.position->token : no_token))) == 1;
}

bool SqlTarget::exists(const ObjectName& table) { return std::ranges::contains(tables_like(table), table); }

ObjectName SqlTarget::resolve(const ObjectName& name) {
  ObjectName wanted{name.schema.empty() ? default_schema() : name.schema, name.name};
  const std::vector<ObjectName> similar = tables_like(wanted);
  if (similar.size() != 1 || similar[0] == wanted) return wanted;
  // Where case matters, a table that Spile made for "ekpo" is not the one for "EKPO".
  return ignores_letter_case() || !inspect(similar[0]).made_by_spile ? similar[0] : wanted;
}

TargetTable SqlTarget::inspect(const ObjectName& table) {
  TargetTable result{.name = table, .exists = exists(table)};
  if (result.exists) {
    describe(result);
    result.has_rows = !session().query(syntax().first(1, "1", sql_name(table))).empty();
  }
  if (!exists(own_table(table.schema, "positions"))) return result;
  for (const Strings& row : session().query(
           fmt(R"(SELECT "format", "subscription_id", "version", "token", "row_count", "made_by_spile", "storage", )"
               R"("columns_digest", "own_columns" FROM {} WHERE {})",
               positions(table), row_of(table)))) {
    if (to_integer(row[0]) > target_format) {
      throw Error(fmt("a newer Spile wrote {} (format {})", table.display(), row[0]), "upgrade Spile");
    }
    if (row[3] == no_token) {
      result.made_by_spile = is_true(row[5]) && result.exists && !result.has_rows &&
                             row[7] == columns_digest(column_names(result.columns));
      if (result.made_by_spile) result.own_columns = column_names(result.columns);
      continue;
    }
    result.position = {row[1], to_integer(row[2]), row[3]};
    result.rows = to_integer(row[4]);
    const std::string storage = result.exists ? storage_identity(table) : row[6];
    result.disturbed = result.exists && ((result.rows > 0 && !result.has_rows) || storage != row[6]);
    // A restore makes another table too, but one with the same columns.
    // Where DDL commits by itself, a job that failed may have added some of Spile's own.
    const Strings own = split(row[8], '\x1f');
    Strings names = column_names(result.columns);
    while (row[7] != columns_digest(names) && !names.empty() && contains(own, names.back())) names.pop_back();
    result.is_replaced = split(storage, ' ')[0] != split(row[6], ' ')[0] && row[7] != columns_digest(names);
    result.made_by_spile = is_true(row[5]) && !result.is_replaced;
    if (!result.is_replaced && !row[8].empty()) result.own_columns = own;
  }
  return result;
}

void SqlTarget::create_own_tables(const ObjectName& table) {
  static std::mutex creating;
  const std::scoped_lock lock(creating);
  create_schema(table.schema);
  if (exists(own_table(table.schema, "chunks")) && exists(own_table(table.schema, "positions"))) return;
  create_schema(own_table(table.schema, "positions").schema);
  const auto create = [&](const std::string& name, std::string_view columns) {
    const ObjectName own = own_table(table.schema, name);
    const auto attempt = [&] {
      if (!exists(own)) define(syntax().create_own(sql_name(own), columns));
    };
    // Another process may be making it too.
    if (!best_effort(attempt)) attempt();
  };
  create(
      "positions",
      R"("table_schema" {name} NOT NULL, "table_name" {name} NOT NULL, "format" {number}, "subscription_id" {name}, )"
      R"("version" {number}, "token" {name}, "row_count" {number}, "made_by_spile" {flag}, "storage" {name}, )"
      R"("columns_digest" {name}, "own_columns" {long}, PRIMARY KEY ("table_schema", "table_name"))");
  create("chunks",
         R"("stage" {name} NOT NULL, "chunk" {number} NOT NULL, "row_count" {number}, PRIMARY KEY ("stage", "chunk"))");
}

void SqlTarget::comment(const ObjectName& table, const Columns& columns) {
  for (const Column& column : columns) {
    if (column.description.empty() || !syntax().has_comments) continue;
    define(
        fmt("COMMENT ON COLUMN {}.{} IS {}", sql_name(table), quote_name(column.name), quote_text(column.description)));
  }
}

void SqlTarget::create_stage(const Layout& layout, const std::string& stage) {
  if (exists(layout.table)) check_writable(layout.table);
  create_own_tables(layout.table);
  define_stage(layout, stage_table(layout.table, stage));
}

void SqlTarget::define_stage(const Layout& layout, const ObjectName& table) {
  Transaction transaction(session());
  const auto definition = [&](const Column& column) {
    const bool in_key = contains(layout.key, column.name);
    return fmt("{} {}{}", quote_name(column.name), column_sql(column, in_key), in_key ? key_constraint() : "");
  };
  if (layout.made_by_spile) {
    session().execute(fmt("CREATE TABLE {} ({})", sql_name(table), join(layout.columns, ", ", definition)));
    if (!layout.description.empty())
      session().execute(fmt("COMMENT ON TABLE {} IS {}", sql_name(table), quote_text(layout.description)));
    comment(table, layout.columns);
  } else {
    const auto value = [&](const Column& column) {
      const bool is_new =
          find_column(layout.added, column.name) != nullptr || find_column(layout.widened, column.name) != nullptr;
      return is_new ? fmt("CAST(NULL AS {}) AS {}", column_sql(column, false), quote_name(column.name))
                    : quote_name(column.name);
    };
    session().execute(fmt("CREATE TABLE {} AS SELECT {} FROM {} LIMIT 0", sql_name(table),
                          join(layout.columns, ", ", value), sql_name(layout.table)));
  }
  transaction.commit();
}

std::optional<std::set<std::int64_t>> SqlTarget::staged_chunks(const ObjectName& table, const std::string& stage) {
  if (!exists(stage_table(table, stage)) || !exists(own_table(table.schema, "chunks"))) return std::nullopt;
  std::set<std::int64_t> staged;
  std::int64_t rows = 0;
  for (const Strings& row : session().query(R"(SELECT "chunk", "row_count" FROM )" + chunks_of(table, stage))) {
    staged.insert(to_integer(row[0]));
    rows += to_integer(row[1]);
  }
  if (rows == session().integer(fmt("SELECT {} FROM {}", syntax().count, sql_name(stage_table(table, stage)))))
    return staged;
  // Rows are lost, unless a worker has added a chunk between the two queries.
  const bool has_grown =
      session().integer(fmt("SELECT {} FROM {}", syntax().count, chunks_of(table, stage))) > std::ssize(staged);
  return has_grown ? std::optional(staged) : std::nullopt;
}

std::optional<bool> SqlTarget::has_chunk(const ObjectName& table, const std::string& stage, std::int64_t chunk) {
  if (!exists(stage_table(table, stage))) return std::nullopt;
  return !session().query(fmt(R"(SELECT 1 FROM {} AND "chunk" = {})", chunks_of(table, stage), chunk)).empty();
}

void SqlTarget::stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                            const std::function<void()>& before_commit) {
  Transaction transaction(session(), begin_chunk_sql());
  const std::int64_t count = insert(sql_name(stage_table(layout.table, stage)), layout.columns, rows);
  session().execute(fmt("INSERT INTO {} VALUES ({}, {}, {})", chunks(layout.table), quote_text(stage), chunk, count));
  before_commit();
  transaction.commit();
}

void SqlTarget::drop_stage(const ObjectName& table, const std::string& stage) {
  if (!exists(own_table(table.schema, "chunks"))) return;
  Transaction transaction(session());
  if (exists(stage_table(table, stage))) define(syntax().drop(sql_name(stage_table(table, stage))));
  session().execute("DELETE FROM " + chunks_of(table, stage));
  transaction.commit();
}

std::unique_ptr<Writer> SqlTarget::begin() { return std::make_unique<SqlWriter>(*this); }

void SqlTarget::forget(const ObjectName& table, const std::string& subscription_id) {
  if (!exists(own_table(table.schema, "positions"))) return;
  session().execute(fmt(R"(DELETE FROM {} WHERE {} AND "subscription_id" = {})", positions(table), row_of(table),
                        quote_text(subscription_id)));
}

}  // namespace spile
