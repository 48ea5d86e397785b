#pragma once

#include "base/duck_catalog.h"
#include "target/target.h"

/// The tables that a target keeps in the workspace's store. Their names are Spile's, and need no quotes.
namespace spile {

inline std::string in_store(const std::string& name) { return fmt("{}.main.{}", store_name, name); }

inline bool is_in_store(duck::Connection& connection, const std::string& name) {
  return duck::has_table(connection, store_name, {"main", name});
}

/// The names that begin with `prefix`.
inline Strings store_tables(duck::Connection& connection, const std::string& prefix) {
  Strings names;
  for (const Strings& row : connection.query(
           fmt("SELECT table_name FROM duckdb_tables() WHERE database_name = '{}' AND starts_with(table_name, '{}')",
               store_name, prefix))) {
    names.push_back(row[0]);
  }
  return names;
}

/// Drops all or none of the tables whose names begin with `prefix`, but for `kept`.
inline void drop_store_tables(duck::Connection& connection, const std::string& prefix, const std::string& kept = {}) {
  Transaction transaction(connection);
  for (const std::string& name : store_tables(connection, prefix)) {
    if (name != kept) connection.execute("DROP TABLE " + in_store(name));
  }
  transaction.commit();
}

}  // namespace spile
