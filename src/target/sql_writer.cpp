#include "target/sql_writer.h"

#include "target/tracking_sql.h"

namespace spile {

WriteResult SqlWriter::write(const Write& write) {
  if (!write.stage && !write.before.position) target_.create_own_tables(write.layout.table);
  const bool has_view = !write.layout.tracking.view.empty();
  if (has_view) release_view(write);
  WriteResult result = write.stage ? publish(write, *write.stage) : update(write);
  if (has_view) renew_view(write);
  store_position(write, result.rows);
  return result;
}

void SqlWriter::release_view(const Write& write) {
  const Layout& layout = write.layout;
  if (layout.replaces_table || !layout.widened.empty() || !layout.dropped.empty())
    session_.execute("DROP VIEW IF EXISTS " + target_.sql_name({layout.table.schema, layout.tracking.view}));
}

void SqlWriter::renew_view(const Write& write) {
  if (!renews_view(write)) return;
  const ObjectName& table = write.layout.table;
  const std::string& view = write.layout.tracking.view;
  try {
    // A view that is older than its table is someone else's.
    session_.execute(fmt("CREATE {}VIEW {} {}", write.before.exists || write.before.position ? "OR REPLACE " : "",
                         target_.sql_name({table.schema, view}), view_definition(write, table.quoted())));
  } catch (const Error& error) {
    throw error.within("cannot make the view " + view, "drop what has that name, or give the object another target");
  }
}

void SqlWriter::alter(const Layout& layout) {
  try {
    alter_columns(layout);
  } catch (const Error& error) {
    throw error.within("cannot change the columns of the target table " + layout.table.display(),
                       "drop the views or indexes that depend on it, run the command again, and make them anew");
  }
}

void SqlWriter::alter_columns(const Layout& layout) {
  const auto change = [&](std::string_view pattern, const Column& column) {
    const bool in_key = contains(layout.key, column.name);
    target_.define(fill(pattern, {{"table", target_.sql_name(layout.table)},
                                  {"column", quote_name(column.name)},
                                  {"type", target_.column_sql(column, in_key)},
                                  {"not_null", in_key ? " NOT NULL" : ""}}));
  };
  for (const Column& column : layout.added) change(syntax_.add_column, column);
  target_.comment(layout.table, layout.added);
  for (const std::string& name : layout.dropped)
    target_.define(
        fill(syntax_.drop_column, {{"table", target_.sql_name(layout.table)}, {"column", quote_name(name)}}));
  for (const Column& column : layout.widened) change(syntax_.widen_column, column);
}

WriteResult SqlWriter::update(const Write& write) {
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
    result.rows = session_.integer(fmt("SELECT {} FROM {}", syntax_.count, table));
  }
  return result;
}

WriteResult SqlWriter::publish(const Write& write, const std::string& stage_id) {
  const Layout& layout = write.layout;
  const ObjectName stage = stage_table(layout.table, stage_id);
  const std::string staged = target_.sql_name(stage);
  const std::string table = target_.sql_name(layout.table);
  const std::string chunks = target_.chunks_of(layout.table, stage_id);
  WriteResult result;
  for (const Strings& row : session_.query(R"(SELECT "row_count" FROM )" + chunks)) result.rows += to_integer(row[0]);
  session_.execute("DELETE FROM " + chunks);
  if (write.changes) apply(layout, staged, *write.changes, true, result);
  target_.finish_stage(stage, write);
  if (write.before.exists && !layout.replaces_table) {
    alter(layout);
    // The table stays, and with it its grants, indexes and views. TRUNCATE would show older snapshots an empty one.
    if (session_.execute("DELETE FROM " + table) > 0 && !write.may_overwrite) {
      throw Error("someone else wrote rows to the table during the load",
                  "empty it with TRUNCATE, or replace its rows with --reload");
    }
    copy_rows(layout, staged, table);
    discard(staged);
  } else {
    replace_table(write, staged);
  }
  return {result.rows, result.rows};
}

void SqlWriter::copy_rows(const Layout& layout, const std::string& from, const std::string& to) {
  session_.execute(fmt("INSERT INTO {0} ({1}) SELECT {1} FROM {2}", to, name_list(layout.columns), from));
}

void SqlWriter::replace_table(const Write& write, const std::string& staged) {
  if (write.before.exists) session_.execute(syntax_.drop(target_.sql_name(write.layout.table)));
  session_.execute(syntax_.rename(staged, write.layout.table));
}

std::string SqlWriter::create_work_table(Work work, const Layout& /*layout*/, const std::string& like,
                                         const Columns& columns) {
  std::string name = work == Work::keys ? "_spile_keys" : "_spile_rows";
  session_.execute(fmt("CREATE TEMPORARY TABLE {} AS SELECT {}{} FROM {} LIMIT 0", name, name_list(columns),
                       work == Work::keys ? ", true AS spile_gone" : "", like));
  return name;
}

std::string SqlWriter::import(Work work, const Layout& layout, const std::string& like, const std::string& rows) {
  std::string name = create_work_table(work, layout, like, work == Work::keys ? layout.key_columns() : layout.columns);
  fill_work_table(work, layout, name, rows);
  return name;
}

void SqlWriter::fill_work_table(Work work, const Layout& layout, const std::string& name, const std::string& rows) {
  Columns columns = work == Work::keys ? layout.key_columns() : layout.columns;
  if (work == Work::keys)
    columns.push_back({.name = "spile_gone", .type = Type::of(Kind::boolean), .is_internal = true});
  target_.insert(name, columns, rows);
  target_.analyze(name);
}

void SqlWriter::apply(const Layout& layout, const std::string& table, const Changes& changes, bool is_stage,
                      WriteResult& result) {
  const std::string keys = create_work_table(Work::keys, layout, table, layout.key_columns());
  for (const auto& [mark, marked_keys] : changes.marked) {
    fill_work_table(Work::keys, layout, keys, marked_keys);
    result.applied += session_.execute(mark_deleted_sql(syntax_, layout, table, keys, changes, mark));
    session_.execute("DELETE FROM " + keys);
  }
  fill_work_table(Work::keys, layout, keys, target_.in_index_order(changes.keys, layout));
  const auto remove = [&](bool gone) -> std::int64_t {
    const std::string which = gone_is(syntax_, gone);
    if (session_.query(syntax_.first(1, "1", fmt("{} r WHERE {}", keys, which))).empty()) return 0;
    return target_.delete_by_keys(
        table, fill(syntax_.delete_matching,
                    {{"table", table}, {"other", keys}, {"only", which}, {"match", same_key(syntax_, layout)}}));
  };
  // Only the table can tell an insert from an update, where a log has just keys or a row enters the filter.
  const bool merges = (layout.updates_in_place || !layout.tracking.view.empty()) && !is_stage;
  const auto make_room = [&] {
    if (layout.tracking.mode == Tracking::Mode::upsert && !is_stage) {
      result.applied += session_.execute(mark_deleted_sql(syntax_, layout, table, keys, changes, 'D'));
      if (!merges) result.rows -= remove(false);
    } else if (merges || !target_.delete_in_one_pass(layout, table, keys, result)) {
      const std::int64_t deleted = remove(true);
      result.applied += deleted;
      result.rows -= deleted + (merges ? 0 : remove(false));
    }
  };
  if (merges) {
    make_room();
    merge(layout, table, changes.rows, result);
  } else {
    const std::int64_t inserted = target_.replace(make_room, table, layout, changes.rows);
    result.applied += inserted;
    result.rows += inserted;
  }
  discard(keys);
}

/// The position counts the rows that a history was ever given, so that no sequence is higher.
WriteResult SqlWriter::append_history(const Write& write, const std::string& table, const Changes& changes) {
  const Layout& layout = write.layout;
  std::int64_t last = write.before.rows;
  if (write.is_repair)
    last = std::max(last, session_.integer(fmt("SELECT max({}) FROM {}", quote_name(layout.tracking.sequence), table)));
  const std::string records = import(Work::rows, layout, table, changes.rows);
  const std::int64_t added = session_.execute(append_history_sql(syntax_, layout, table, records, last));
  discard(records);
  return {added, last + added};
}

void SqlWriter::merge(const Layout& layout, const std::string& table, const std::string& changed_rows,
                      WriteResult& result) {
  const std::string rows = import(Work::rows, layout, table, changed_rows);
  Assignments assignments;
  for (const Column& column : layout.columns) {
    const std::string name = quote_name(column.name);
    if (!layout.tracking.view.empty() && column.name == layout.tracking.type) {
      assignments.emplace_back(column.name, fmt("CASE WHEN t.{} IN ('D', 'M') THEN 'I' ELSE 'U' END", name));
    } else if (!contains(layout.key, column.name)) {
      assignments.emplace_back(column.name, "r." + name);
    }
  }
  if (!assignments.empty())
    result.applied += session_.execute(update_sql(syntax_, layout, table, rows, assignments, "1 = 1"));
  const std::int64_t inserted = session_.execute(
      fmt("INSERT INTO {0} ({1}) SELECT {1} FROM {2} r WHERE NOT EXISTS (SELECT 1 FROM {0} t WHERE {3})", table,
          name_list(layout.columns), rows, same_key(syntax_, layout)));
  result.applied += inserted;
  result.rows += inserted;
  discard(rows);
}

void SqlWriter::store_position(const Write& write, std::int64_t rows) {
  if (!write.before.position) target_.reserve_position(session_, write.layout, false);
  if (!target_.move_position(write, rows, storage_after(write)))
    throw Error("another run wrote the table at the same time", "run the command again", ErrorKind::passing);
}

}  // namespace spile
