#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/duck.h"

/// DuckDB's catalog functions describe every table to tell of one, so asking them for each of many takes quadratic
/// time.
namespace spile::duck {

/// In any letter case.
bool has_table(Connection& connection, const std::string& catalog, const ObjectName& table);

/// What only those functions tell, read for all tables and views of a catalog at once.
class CatalogListing {
 public:
  struct Entry {
    std::string name;
    std::string sql;
    bool has_indexes = false;  ///< Also those of constraints.
  };

  CatalogListing(Connection& connection, std::string catalog) : connection_(connection), catalog_(std::move(catalog)) {}

  /// Empty if there is no such table now. The entry may be a second old, unless forget() was called since.
  std::optional<Entry> table(const ObjectName& name);
  /// A second ago.
  bool has_view(const ObjectName& name);
  void forget() { expiry_ = {}; }

 private:
  using Key = std::pair<std::string, std::string>;

  static Key key_of(const ObjectName& name) { return {lower(name.schema), lower(name.name)}; }
  void read_if_old();

  Connection& connection_;
  std::string catalog_;
  std::chrono::steady_clock::time_point expiry_;
  std::map<Key, std::optional<Entry>> entries_;  ///< Empty for a view.
};

}  // namespace spile::duck
