#include "source/sqlite/sqlite_source.h"

namespace spile {

std::vector<ObjectInfo> SqliteSource::objects(const std::string& pattern) {
  std::vector<ObjectInfo> found;
  for (const Strings& row : connection_.query(fmt(R"(
      SELECT name, iif(type IN ('table', 'view'), type, type || ' table') FROM pragma_table_list
      WHERE schema = 'main' AND upper(name) LIKE {} AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'spile_????????_*'
      ORDER BY name)",
                                                  like_pattern(pattern)))) {
    found.push_back({{{}, row[0]}, row[1]});
  }
  return found;
}

Table SqliteSource::describe(const ObjectName& name) {
  const Transaction snapshot(connection_);
  const std::string literal = quote_text(name.name);
  Table table{.name = name, .shape = sqlite_shape(connection_, name)};
  const std::string kind = connection_.value(fmt("SELECT type FROM pragma_table_list({})", literal));
  if (kind.empty()) throw missing_table(name);
  if (kind != "table") throw not_a_table(name, kind == "view" ? kind : kind + " table");

  for (const Strings& row :
       connection_.query(fmt("SELECT name, type, \"notnull\" FROM pragma_table_xinfo({})", literal))) {
    table.columns.push_back(sqlite_column(row[0], row[1]));
    table.columns.back().nullable = !is_true(row[2]);
  }
  for (const Strings& row :
       connection_.query(fmt("SELECT name FROM pragma_table_info({}) WHERE pk ORDER BY pk", literal))) {
    table.primary_key.push_back(row[0]);
  }
  table.key = table.primary_key;
  if (!table.key.empty()) table.indexes.push_back({table.key, true});
  for (const SqliteIndex& index : sqlite_indexes(connection_, name)) {
    if (index.is_plain) table.indexes.push_back({index.columns, index.unique});
  }
  return table;
}

std::unique_ptr<RowReader> SqliteSource::read(const Selection& selection, const std::string& range) {
  return connection_.read(range_query(selection, name_list(selection.columns), range), selection.columns);
}

}  // namespace spile
