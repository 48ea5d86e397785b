#include "engine/view/update.h"

#include "engine/machine.h"
#include "engine/queue.h"

namespace spile {

ViewUpdate::ViewUpdate(Run& run, View view, bool has_rows, const MirrorChanges& changes)
    : run_(run),
      view_(std::move(view)),
      has_rows_(has_rows),
      plan_(cds::compile(view_.name, view_.options, view_.snapshot)),
      key_(Table{.columns = plan_.columns, .key = plan_.key}.key_columns()),
      tables_(table_states(run.catalog(), view_, changes)) {}

void ViewUpdate::check_key(Run& run, const std::string& rows) {
  Strings fields;
  for (const Column& column : key_) fields.push_back(column.field());
  check_key_is_unique(run.duckdb(), "FROM " + rows, fields, plan_.key);
}

void ViewUpdate::compare(Run& run, const std::string& old_rows, const std::string& new_rows) {
  check_key(run, new_rows);
  const std::string first = key_[0].field();
  const auto each = [](const Columns& columns, std::string_view separator, std::string_view pattern) {
    return join(columns, separator, [&](const Column& column) { return replace_all(pattern, "#", column.field()); });
  };
  // A view has no NULL: each value is at least its type's initial one.
  differences_ = std::make_unique<ScratchTable>(
      run,
      fmt("SELECT {1}, CASE WHEN n.{0} IS NULL THEN 'D' WHEN o.{0} IS NULL THEN 'I' ELSE 'U' END AS operation "
          "FROM {2} n FULL JOIN {3} o ON {4} WHERE {5}",
          first, each(plan_.columns, ", ", "coalesce(n.#, o.#) AS #"), new_rows, old_rows,
          each(key_, " AND ", "n.# = o.#"), each(plan_.columns, " OR ", "n.# IS DISTINCT FROM o.#")),
      plan_.columns.size());
  records_ = run.duckdb().integer("SELECT count(*) FROM " + differences_->name());
}

std::optional<std::string> ViewUpdate::follow_changes(Run& own) {
  const std::optional<cds::Delta> delta = cds::delta_sql(plan_, tables_);
  if (!delta) return "there is no delta for this change";
  try {
    for (const std::string& statement : delta->statements) own.duckdb().execute(statement);
    compare(own, delta->old_rows, delta->new_rows);
  } catch (const Error& error) {
    // On its way a delta may compute values that no row of the view has. Recomputing tells whether the error is real.
    if (error.kind() != ErrorKind::failed) throw;
    return "its delta met an error: " + split(error.what(), '\n')[0];
  }
  return std::nullopt;
}

void ViewUpdate::recompute() {
  const std::string rows = cds::full_sql(plan_, tables_);
  if (has_rows_) {
    const ScratchTable computed(run_, rows, plan_.columns.size());
    compare(run_, store_table(view_.id), computed.name());
    return;
  }
  // No subscription reads these rows before the view has a state. In key order, recent documents lie together.
  const std::string table = store_table(view_.id);
  run_.duckdb().execute(fmt("CREATE OR REPLACE TABLE {} AS FROM ({}) ORDER BY {}", table, rows, field_list(key_)));
  check_key(run_, table);
}

void ViewUpdate::write(duck::Connection& connection, std::int64_t version) const {
  if (records_ == 0) return;
  const std::string table = store_table(view_.id);
  const std::string& differences = differences_->name();
  const std::string same_key =
      join(key_, " AND ", [](const Column& column) { return fmt("t.{0} = d.{0}", column.field()); });
  connection.execute(fmt("DELETE FROM {} t USING {} d WHERE d.operation <> 'I' AND {}", table, differences, same_key));
  connection.execute(
      fmt("INSERT INTO {} SELECT {} FROM {} WHERE operation <> 'D'", table, field_list(plan_.columns), differences));
  append_to_queue(connection, view_.id, plan_.columns, version,
                  fmt("(SELECT *, 0 AS sequence, true AS latest FROM {})", differences));
}

std::unique_ptr<ScratchTable> compute_view(Run& run, const View& view, const MirrorChanges& changes) {
  set_view_clock(run.duckdb(), schedule_time());
  const cds::Plan plan = cds::compile(view.name, view.options, view.snapshot);
  return std::make_unique<ScratchTable>(run, cds::full_sql(plan, table_states(run.catalog(), view, changes)),
                                        plan.columns.size());
}

}  // namespace spile
