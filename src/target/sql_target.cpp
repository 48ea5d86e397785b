#include "target/sql_target.h"

#include <algorithm>
#include <mutex>

#include "target/tracking_sql.h"

namespace spile {
namespace {

/// Of the tables that hold positions and chunks.
constexpr int target_format = 1;

std::string row_of(const ObjectName& table) {
  return fmt("table_schema = {} AND table_name = {}", quote_text(table.schema), quote_text(table.name));
}

std::string columns_digest(const Columns& columns) {
  Strings parts;
  for (const Column& column : columns) parts.push_back(quote_name(column.name) + column.type.display());
  std::ranges::sort(parts);
  return digest(join(parts, ","), 16);
}

}  // namespace

ObjectName stage_table(const ObjectName& table, const std::string& stage) {
  return {table.schema, "_spile_stage_" + stage};
}

class SqlTarget::SqlWriter final : public Writer {
 public:
  explicit SqlWriter(SqlTarget& target)
      : target_(target), session_(target.session()), transaction_(session_, target.begin_sql()) {}

  WriteResult write(const Write& write) override {
    if (!write.stage && !write.before.position) target_.create_own_tables(write.layout.table);
    WriteResult result = write.stage ? publish(write, *write.stage) : update(write);
    store_position(write, result.rows);
    return result;
  }

  void commit() override { transaction_.commit(); }

 private:
  void alter(const Layout& layout) {
    const std::string table = target_.sql_name(layout.table);
    for (const Column& column : layout.added) {
      session_.execute(
          fmt("ALTER TABLE {} ADD COLUMN {} {}", table, quote_name(column.name), target_.column_sql(column, false)));
    }
    target_.comment(layout.table, layout.added);
    for (const Column& column : layout.widened) {
      session_.execute(fmt("ALTER TABLE {} ALTER COLUMN {} TYPE {}", table, quote_name(column.name),
                           target_.column_sql(column, contains(layout.key, column.name))));
    }
  }

  WriteResult update(const Write& write) {
    const Layout& layout = write.layout;
    const std::string table = target_.sql_name(layout.table);
    alter(layout);
    WriteResult result{0, write.before.rows};
    if (layout.tracking.mode == Tracking::Mode::history)
      return write.changes ? append_history(write, table, *write.changes) : result;
    if (write.changes) apply(layout, table, *write.changes, false, result);
    if (write.is_repair) {
      const auto is_null = [](const std::string& name) { return quote_name(name) + " IS NULL"; };
      result.applied += session_.execute(fmt("DELETE FROM {} WHERE {}", table, join(layout.key, " OR ", is_null)));
      result.rows = session_.integer("SELECT count(*) FROM " + table);
    }
    return result;
  }

  WriteResult publish(const Write& write, const std::string& stage_id) {
    const Layout& layout = write.layout;
    const ObjectName stage = stage_table(layout.table, stage_id);
    const std::string staged = target_.sql_name(stage);
    const std::string table = target_.sql_name(layout.table);
    const std::string chunks = fmt("FROM {} WHERE stage = {}", target_.chunks(layout.table), quote_text(stage_id));
    WriteResult result{0, session_.integer("SELECT CAST(sum(row_count) AS bigint) " + chunks)};
    session_.execute("DELETE " + chunks);
    if (write.changes) apply(layout, staged, *write.changes, true, result);
    target_.finish_stage(stage, write);
    if (write.before.exists && !layout.replaces_table) {
      alter(layout);
      // The table stays, and with it its grants, indexes and views. TRUNCATE would show older snapshots an empty one.
      if (session_.execute("DELETE FROM " + table) > 0 && !write.may_overwrite) {
        throw Error("someone else wrote rows to the table during the load",
                    "empty it with TRUNCATE, or replace its rows with --reload");
      }
      session_.execute(fmt("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", table, name_list(layout.columns), staged));
      session_.execute("DROP TABLE " + staged);
    } else {
      if (write.before.exists) session_.execute("DROP TABLE " + table);
      session_.execute(fmt("ALTER TABLE {} RENAME TO {}", staged, quote_name(layout.table.name)));
    }
    return {result.rows, result.rows};
  }

  /// A temporary table with `columns` as `like` has them, holding `rows`.
  std::string import(const std::string& name, const std::string& like, Columns columns, const std::string& rows,
                     bool with_gone) {
    session_.execute(fmt("CREATE TEMPORARY TABLE {} AS SELECT {}{} FROM {} LIMIT 0", name, name_list(columns),
                         with_gone ? ", true AS spile_gone" : "", like));
    if (with_gone) columns.push_back({.name = "spile_gone", .type = Type::of(Kind::boolean), .is_internal = true});
    target_.insert(name, columns, rows);
    target_.analyze(name);
    return name;
  }

  void apply(const Layout& layout, const std::string& table, const Changes& changes, bool is_stage,
             WriteResult& result) {
    const std::string keys =
        import("_spile_keys", table, layout.key_columns(), target_.in_index_order(changes.keys, layout), true);
    const auto remove = [&](std::string_view which) -> std::int64_t {
      if (session_.query(fmt("SELECT 1 FROM {} k WHERE {} LIMIT 1", keys, which)).empty()) return 0;
      return target_.delete_by_keys(
          table, fmt("DELETE FROM {} AS t USING {} k WHERE {} AND {}", table, keys, which, same_key(layout, "k")));
    };
    if (layout.tracking.mode == Tracking::Mode::upsert && !is_stage) {
      result.applied += session_.execute(mark_deleted_sql(layout, table, keys, changes));
    } else {
      const std::int64_t deleted = remove("k.spile_gone");
      result.applied += deleted;
      result.rows -= deleted;
    }
    if (layout.updates_in_place && !is_stage) {
      merge(layout, table, changes.rows, result);
    } else {
      result.rows -= remove("NOT k.spile_gone");
      const std::int64_t inserted = target_.insert(table, layout.columns, changes.rows);
      result.applied += inserted;
      result.rows += inserted;
    }
    session_.execute("DROP TABLE " + keys);
  }

  /// The position counts the rows that a history was ever given, so that no sequence is higher.
  WriteResult append_history(const Write& write, const std::string& table, const Changes& changes) {
    const Layout& layout = write.layout;
    std::int64_t last = write.before.rows;
    if (write.is_repair)
      last =
          std::max(last, session_.integer(fmt("SELECT max({}) FROM {}", quote_name(layout.tracking.sequence), table)));
    const std::string records = import("_spile_rows", table, layout.columns, changes.rows, false);
    const std::int64_t added = session_.execute(append_history_sql(layout, table, records, last));
    session_.execute("DROP TABLE " + records);
    return {added, last + added};
  }

  void merge(const Layout& layout, const std::string& table, const std::string& changed_rows, WriteResult& result) {
    const std::string rows = import("_spile_rows", table, layout.columns, changed_rows, false);
    Strings assignments;
    for (const Column& column : layout.columns) {
      if (!contains(layout.key, column.name)) assignments.push_back(fmt("{0} = r.{0}", quote_name(column.name)));
    }
    if (!assignments.empty()) {
      result.applied += session_.execute(
          fmt("UPDATE {} AS t SET {} FROM {} r WHERE {}", table, join(assignments, ", "), rows, same_key(layout, "r")));
    }
    const std::int64_t inserted = session_.execute(
        fmt("INSERT INTO {0} ({1}) SELECT {1} FROM {2} r WHERE NOT EXISTS (SELECT 1 FROM {0} t WHERE {3})", table,
            name_list(layout.columns), rows, same_key(layout, "r")));
    result.applied += inserted;
    result.rows += inserted;
    session_.execute("DROP TABLE " + rows);
  }

  void store_position(const Write& write, std::int64_t rows) {
    const ObjectName& table = write.layout.table;
    const std::string positions = target_.positions(table);
    if (!write.before.position) {
      session_.execute(
          fmt("INSERT INTO {} (table_schema, table_name, token) VALUES ({}, {}, '') ON CONFLICT DO NOTHING", positions,
              quote_text(table.schema), quote_text(table.name)));
    }
    const std::int64_t moved = session_.execute(
        fmt("UPDATE {} SET format = {}, subscription_id = {}, version = {}, token = {}, row_count = {}, made_by_spile "
            "= {}, "
            "storage = {}, columns_digest = {} WHERE {} AND token = {}",
            positions, target_format, quote_text(write.position.subscription_id), write.position.version,
            quote_text(write.position.token), rows, write.layout.made_by_spile,
            quote_text(target_.storage_identity(table)), quote_text(columns_digest(write.layout.columns)),
            row_of(table), quote_text(write.before.position.value_or(Position()).token)));
    if (moved != 1)
      throw Error("another run wrote the table at the same time", "run the command again", ErrorKind::passing);
  }

  SqlTarget& target_;
  SqlSession& session_;
  Transaction transaction_;
};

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
    result.has_rows = !session().query(fmt("SELECT 1 FROM {} LIMIT 1", sql_name(table))).empty();
  }
  if (!exists(own_table(table.schema, "positions"))) return result;
  for (const Strings& row : session().query(
           fmt("SELECT format, subscription_id, version, token, row_count, made_by_spile, storage, columns_digest "
               "FROM {} WHERE {}",
               positions(table), row_of(table)))) {
    if (to_integer(row[0]) > target_format) {
      throw Error(fmt("a newer Spile wrote {} (format {})", table.display(), row[0]), "upgrade Spile");
    }
    result.position = {row[1], to_integer(row[2]), row[3]};
    result.rows = to_integer(row[4]);
    result.made_by_spile = is_true(row[5]);
    result.disturbed = result.exists && ((result.rows > 0 && !result.has_rows) || row[6] != storage_identity(table));
    // Other rows and other columns: the user has put a table of their own in its place.
    if (result.disturbed && row[7] != columns_digest(result.columns)) result.made_by_spile = false;
  }
  return result;
}

void SqlTarget::create_own_tables(const ObjectName& table) {
  static std::mutex creating;
  const std::scoped_lock lock(creating);
  create_schema(table.schema);
  if (exists(own_table(table.schema, "chunks")) && exists(own_table(table.schema, "positions"))) return;
  create_schema(own_table(table.schema, "positions").schema);
  const auto create = [&] {
    session().execute(
        fmt("CREATE TABLE IF NOT EXISTS {} (table_schema text, table_name text, format integer, subscription_id text, "
            "version bigint, token text, row_count bigint, made_by_spile boolean, storage text, columns_digest text, "
            "PRIMARY KEY (table_schema, table_name))",
            positions(table)));
    session().execute(
        fmt("CREATE TABLE IF NOT EXISTS {} (stage text, chunk bigint, row_count bigint, PRIMARY KEY (stage, chunk))",
            chunks(table)));
  };
  // Another process may be making them too.
  if (!best_effort(create)) create();
}

void SqlTarget::comment(const ObjectName& table, const Columns& columns) {
  for (const Column& column : columns) {
    if (column.description.empty()) continue;
    session().execute(
        fmt("COMMENT ON COLUMN {}.{} IS {}", sql_name(table), quote_name(column.name), quote_text(column.description)));
  }
}

void SqlTarget::create_stage(const Layout& layout, const std::string& stage) {
  const ObjectName table = stage_table(layout.table, stage);
  if (exists(layout.table)) check_writable(layout.table);
  create_own_tables(layout.table);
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
  for (const Strings& row :
       session().query(fmt("SELECT chunk, row_count FROM {} WHERE stage = {}", chunks(table), quote_text(stage)))) {
    staged.insert(to_integer(row[0]));
    rows += to_integer(row[1]);
  }
  if (rows != session().integer("SELECT count(*) FROM " + sql_name(stage_table(table, stage)))) return std::nullopt;
  return staged;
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
  session().execute("DROP TABLE IF EXISTS " + sql_name(stage_table(table, stage)));
  session().execute(fmt("DELETE FROM {} WHERE stage = {}", chunks(table), quote_text(stage)));
  transaction.commit();
}

std::unique_ptr<Writer> SqlTarget::begin() { return std::make_unique<SqlWriter>(*this); }

void SqlTarget::forget(const ObjectName& table, const std::string& subscription_id) {
  if (!exists(own_table(table.schema, "positions"))) return;
  session().execute(fmt("DELETE FROM {} WHERE {} AND subscription_id = {}", positions(table), row_of(table),
                        quote_text(subscription_id)));
}

}  // namespace spile
