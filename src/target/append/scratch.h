#pragma once

#include <list>

#include "base/scratch_table.h"

namespace spile {

/// Results of queries, which all connections see for as long as this lives.
class Scratch {
 public:
  Scratch(duck::Database& database, duck::Connection& connection) : database_(database), connection_(connection) {}

  /// Runs the query `rows`, and returns one for its result. `columns` is as ScratchTable takes it.
  std::string keep(const std::string& rows, std::size_t columns = 0) {
    return "FROM " + tables_.emplace_back(database_, connection_, rows, columns).name();
  }

 private:
  duck::Database& database_;
  duck::Connection& connection_;
  std::list<duck::ScratchTable> tables_;
};

}  // namespace spile
