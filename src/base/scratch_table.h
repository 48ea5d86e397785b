#pragma once

#include <string>

#include "base/duck.h"

namespace spile::duck {

/// A table in DuckDB's memory, or its spill files, that all connections see and that is dropped with this object.
class ScratchTable {
 public:
  /// Holds the rows of the query `sql`, which runs on `connection`. `columns` is about their number, where it can be
  /// large.
  ScratchTable(Database& database, Connection& connection, const std::string& sql, std::size_t columns = 0);
  ScratchTable(const ScratchTable&) = delete;
  ScratchTable& operator=(const ScratchTable&) = delete;
  ~ScratchTable();

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void drop() noexcept;

  Database& database_;
  std::string own_catalog_;  ///< Empty if it has none.
  std::string name_;
};

}  // namespace spile::duck
