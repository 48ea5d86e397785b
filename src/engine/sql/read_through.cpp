#include "engine/sql/read_through.h"

#include "abap/conversion.h"
#include "base/duck_bridge.h"

#include "engine/machine.h"
#include "engine/objects.h"
#include "engine/transform.h"
#include "engine/view/definition.h"
#include "engine/view/stored_rows.h"
#include "target/append/value_text.h"

namespace spile {
namespace {

Mapping converting(const Table& table, const Column& column, const Definition& definition) {
  const Conversion conversion = definition.stored_types ? Conversion::none : replicated_conversion(table, column);
  const Type type = abap::converted_type(column.type, conversion);
  return {.source = column,
          .conversion = conversion,

          .target = {.name = column.name, .type = type.is_string() ? Type::text() : type}};
}

Plan reading_plan(const Table& table, std::vector<Mapping> mappings, const std::string& client,
                  const std::string& where = {}) {
  Plan plan{.table = table, .mappings = std::move(mappings)};
  plan.reads = plan.mapped_columns();
  // No order is needed, and a message names a row by what is read of it anyway.
  plan.table.indexes.clear();
  std::erase_if(plan.table.key, [&](const std::string& name) { return find_column(plan.reads, name) == nullptr; });
  if (plan.table.key.empty()) plan.table.key = {plan.reads.at(0).name};
  plan.filter = bound_filter(table, client, where);
  for (const std::string& name : filter::columns_used(plan.filter)) {
    if (find_column(plan.reads, name) == nullptr)
      plan.reads.push_back(require_column(table.columns, name, table.name.display()));
  }
  for (const Column& column : plan.reads) {
    if (column.type.kind != Kind::unsupported) continue;
    throw Error(fmt("cannot read {}: the type of {} ({}) is not supported", table.name.display(), column.name,
                    column.source_type),
                "select the other columns");
  }
  return plan;
}

/// A plan's rows on their way from the source, which nothing else may use meanwhile.
class SourceRows {
 public:
  SourceRows(Source& source, const Plan& plan, const Cancellation& cancellation)
      : reader_(source.read(plan.selection(), every_row)),
        input_(*reader_, [cancellation](std::size_t) { cancellation.check(); }),
        sql_(rows_sql(plan, input_.relation())) {}

  /// A query that can run once.
  [[nodiscard]] const std::string& sql() const { return sql_; }

 private:
  std::unique_ptr<RowReader> reader_;
  duck::Input input_;
  std::string sql_;
};

/// The view's rows, computed from copies of what it needs of its tables.
std::string view_rows(QueryScan& scan, Source& source, const ResolvedView& resolved) {
  cds::TableStates states;
  for (std::size_t index = 0; index < resolved.view.mirrors.size(); ++index) {
    const MirrorUse& use = resolved.view.mirrors[index];
    const Table& table = resolved.source_tables[index];
    const Columns typed = typed_columns(resolved.view, use);
    std::vector<Mapping> mappings;
    for (std::size_t column = 0; column < typed.size(); ++column) {
      const Type& type = typed[column].type;
      mappings.push_back({.source = use.columns[column],
                          .target = {.name = typed[column].name, .type = type.is_string() ? Type::text() : type}});
    }
    const SourceRows rows(source, reading_plan(table, std::move(mappings), resolved.clients[index]),
                          scan.run().cancellation());
    cds::TableState& state = states[use.table];
    state.rows = scan.keep(std::make_unique<ScratchTable>(scan.run(), rows.sql())).name();
    for (const Column& column : table.key_columns()) state.key.push_back(column.field());
  }
  set_view_clock(scan.connection(), schedule_time());
  return fmt("(SELECT *, CAST(NULL AS VARCHAR) AS problem FROM ({}))", cds::full_sql(resolved.plan, states));
}

ResolvedView resolve_virtual_view(Source& source, const VirtualTable& table, const Definition& definition) {
  ObjectFinder finder(source);
  return resolve_view(finder.library(definition.cds_paths, table.object.schema), table.object.name, definition);
}

std::unique_ptr<duck::Scan> open_virtual_table(const Run& statement, const VirtualTable& table, const Table& object,
                                               const Definition& definition,
                                               const std::function<std::string(const std::string&)>& finish,
                                               bool in_key_order = false) {
  auto scan = std::make_unique<QueryScan>(statement);
  Source& source = scan->keep(open_source(statement.endpoint(table.connection), scan->run().cancellation()));
  std::vector<Mapping> mappings;
  for (const std::string& name : definition.columns)
    mappings.push_back(converting(object, require_column(object.columns, name, table.name), definition));
  Plan plan = reading_plan(object, std::move(mappings), definition.client, definition.where);
  if (in_key_order) plan.table.indexes = object.indexes;
  if (table.is_view) {
    scan->start(finish(rows_sql(plan, view_rows(*scan, source, resolve_virtual_view(source, table, definition)))));
  } else {
    scan->start(finish(scan->keep(std::make_unique<SourceRows>(source, plan, scan->run().cancellation())).sql()));
  }
  return scan;
}

}  // namespace

Strings read_page(Run& run, const PageOfRows& page, const Strings& required) {
  const VirtualTable table{
      .name = page.object.name, .connection = page.connection, .object = page.object, .is_view = page.is_view};
  Definition definition = page.definition;
  const auto source = open_source(run.endpoint(page.connection), run.cancellation());
  const Table object = page.is_view ? resolve_virtual_view(*source, table, definition).table
                                    : dictionary::Dictionary(*source).describe(page.object, definition.key);
  if (!definition.columns.empty()) definition.columns.insert_range(definition.columns.begin(), object.key);
  Columns shown = shown_columns(object, definition.columns);
  for (Column& column : shown)
    column = converting(object, *find_column(object.columns, column.name), definition).target;
  for (const std::string& name : required) require_column(shown, name, page.object.name);
  definition.columns = column_names(shown);
  const std::string order = page.is_view && !object.key.empty() ? " ORDER BY " + field_list(object.key_columns()) : "";
  const auto scan = open_virtual_table(
      run, table, object, definition,
      [&](const std::string& rows) {
        return fmt("SELECT {} FROM (FROM ({}){} LIMIT {} OFFSET {})", json_object_sql(shown), rows, order, page.rows,
                   page.offset);
      },
      true);
  Strings objects;
  const duck::LogicalType text = duck::logical_type(Type::text());
  duckdb_logical_type types = text.get();
  for (const duck::Chunk chunk(duckdb_create_data_chunk(&types, 1));; duckdb_data_chunk_reset(chunk.get())) {
    scan->fill(chunk.get());
    const Batch batch(chunk.get());
    if (batch.size == 0) return objects;
    for (std::size_t row = 0; row < batch.size; ++row) objects.emplace_back(batch.columns[0].text(row));
  }
}

Columns shown_columns(const Table& object, const Strings& names) {
  Columns shown;
  for (const std::string& name : names.empty() ? column_names(object.columns) : names) {
    const Column& column = require_column(object.columns, name, object.name.display());
    if (find_column(shown, column.name) != nullptr) continue;
    shown.push_back(
        {column.name, column.type.kind == Kind::unsupported ? Type::text() : replicated_type(object, column)});
  }
  return shown;
}

duck::Relation relation_of(const Columns& columns) {
  duck::Relation relation{.names = column_names(columns)};
  for (const Column& column : columns) relation.types.push_back(column.type);
  return relation;
}

duck::Relation read_through(const CurrentRun& current, const VirtualTable& table, const ReadOptions& options) {
  const Run& run = current();
  const auto connection = run.catalog().get<StoredConnection>(table.connection);
  const Definition definition{.client = connection.client,
                              .where = options.where,
                              .cds_paths = connection.cds_paths,
                              .parameters = table.parameters,
                              .session = table.session};
  const auto source = open_source(run.endpoint(table.connection), run.cancellation());
  const Table object = table.is_view ? resolve_virtual_view(*source, table, definition).table
                                     : dictionary::Dictionary(*source).describe(table.object);
  bound_filter(object, {}, options.where);
  Columns shown = shown_columns(object, options.columns);
  const std::size_t own = shown.size();
  shown.append_range(options.null_columns);
  duck::Relation relation = relation_of(shown);
  relation.open = [=](const std::vector<std::size_t>& indexes) {
    Definition wanted = definition;
    Strings values;
    for (const std::size_t index : indexes) {
      if (index < own) wanted.columns.push_back(shown[index].name);
      values.push_back(index < own ? shown[index].field() : fmt("CAST(NULL AS {})", shown[index].type.duckdb_name()));
    }
    if (wanted.columns.empty()) wanted.columns = {shown[0].name};
    return open_virtual_table(current(), table, object, wanted, [&](const std::string& rows) {
      return fmt("SELECT {} FROM ({}){}", join(values, ", "), rows,
                 options.max_rows > 0 ? fmt(" LIMIT {}", options.max_rows) : "");
    });
  };
  return relation;
}

}  // namespace spile
