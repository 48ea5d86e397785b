#include "target/append/append_target.h"

#include "base/duck_bridge.h"
#include "target/append/append_writer.h"
#include "target/append/store_tables.h"

namespace spile {

AppendTarget::AppendTarget(std::string location, duck::Database& database, const Cancellation& cancellation)
    : location_(std::move(location)), connection_(database, cancellation) {}

TargetTable AppendTarget::inspect(const ObjectName& table) {
  const std::optional<Receipt> last = receipt(table);
  return last ? table_with(table, *last) : TargetTable{.name = table};
}

TargetTable AppendTarget::table_with(const ObjectName& table, const Receipt& last) {
  return {.name = table,
          .exists = true,
          .has_rows = last.records > 0,
          .is_bare = true,
          .columns = last.columns,
          .position = last.position,
          .made_by_spile = true,
          .own_columns = column_names(last.columns),
          .rows = last.rows};
}

Type AppendTarget::column_type(const Type& type) const {
  if (type.is_string() || type.kind == Kind::interval) return Type::text();
  return type.kind == Kind::decimal ? type : Type::of(type.kind);
}

std::string AppendTarget::stage_prefix(const ObjectName& table) const {
  return fmt("stage_{}_", digest(location_ + table.quoted(), 16));
}

void AppendTarget::create_stage(const Layout& layout, const std::string& stage) {
  refuse_tracking(layout);
  const std::string name = stage_prefix(layout.table) + stage;
  Transaction transaction(connection_);
  connection_.execute(fmt("CREATE TABLE {} AS {}", in_store(name), no_rows_sql(layout.columns)));
  connection_.execute(fmt("CREATE TABLE {} (chunk BIGINT)", in_store(name + "_chunks")));
  transaction.commit();
}

std::optional<std::set<std::int64_t>> AppendTarget::staged_chunks(const ObjectName& table, const std::string& stage) {
  const std::string name = stage_prefix(table) + stage;
  if (!is_in_store(connection_, name)) return std::nullopt;
  std::set<std::int64_t> chunks;
  for (const Strings& row : connection_.query("FROM " + in_store(name + "_chunks"))) chunks.insert(to_integer(row[0]));
  return chunks;
}

void AppendTarget::stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk,
                               const std::string& rows, const std::function<void()>& before_commit) {
  const std::string name = stage_prefix(layout.table) + stage;
  Transaction transaction(connection_);
  connection_.execute(fmt("INSERT INTO {} BY NAME {}", in_store(name), duck::in_any_order(rows, layout.columns[0])));
  connection_.execute(fmt("INSERT INTO {} VALUES ({})", in_store(name + "_chunks"), chunk));
  before_commit();
  transaction.commit();
}

void AppendTarget::drop_stage(const ObjectName& table, const std::string& stage) {
  drop_store_tables(connection_, stage_prefix(table) + stage);
}

AppendTarget::Staged AppendTarget::staged(const Layout& layout, const std::string& stage, bool /*is_read*/) {
  const std::string rows = "FROM " + in_store(stage_prefix(layout.table) + stage);
  return {rows, connection_.integer("SELECT count(*) " + rows)};
}

std::unique_ptr<Writer> AppendTarget::begin() { return std::make_unique<AppendWriter>(*this); }

void AppendTarget::forget(const ObjectName& table, const std::string& subscription_id) {
  drop_store_tables(connection_, stage_prefix(table));
  const std::optional<Receipt> last = receipt(table);
  if (last && last->position && last->position->subscription_id == subscription_id) clear_position(table, *last);
}

void refuse_tracking(const Layout& layout) {
  if (layout.tracking.mode == Tracking::Mode::none) return;
  throw Error("change tracking needs a database as its target",
              "leave it out: each record of this target says what kind of change it is");
}

Error position_moved(const ObjectName& table) {
  return Error(fmt("another run wrote {} at the same time", table.display()), "run the command again",
               ErrorKind::passing);
}

}  // namespace spile
