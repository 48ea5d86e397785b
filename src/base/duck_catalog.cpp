#include "base/duck_catalog.h"

namespace spile::duck {

bool has_table(Connection& connection, const std::string& catalog, const ObjectName& table) {
  Handle<duckdb_table_description, duckdb_table_description_destroy> description;
  return duckdb_table_description_create_ext(connection.handle(), catalog.c_str(), table.schema.c_str(),
                                             table.name.c_str(), description.out()) == DuckDBSuccess;
}

void CatalogListing::read_if_old() {
  if (std::chrono::steady_clock::now() < expiry_) return;
  entries_.clear();
  for (const Strings& row : connection_.query(
           fmt("SELECT schema_name, table_name, sql, index_count > 0 FROM duckdb_tables() WHERE database_name = {0} "
               "UNION ALL SELECT schema_name, view_name, '', false FROM duckdb_views() WHERE database_name = {0}",
               quote_text(catalog_)))) {
    entries_[key_of({row[0], row[1]})] =
        row[2].empty() ? std::nullopt : std::optional(Entry{row[1], row[2], is_true(row[3])});
  }
  expiry_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
}

std::optional<CatalogListing::Entry> CatalogListing::table(const ObjectName& name) {
  if (!has_table(connection_, catalog_, name)) return std::nullopt;
  const auto listed = [&] {
    read_if_old();
    const auto found = entries_.find(key_of(name));
    return found == entries_.end() ? std::nullopt : found->second;
  };
  return listed().or_else([&] {
    forget();
    return listed();
  });
}

bool CatalogListing::has_view(const ObjectName& name) {
  read_if_old();
  const auto found = entries_.find(key_of(name));
  return found != entries_.end() && !found->second;
}

}  // namespace spile::duck
