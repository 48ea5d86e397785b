#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "base/duck.h"

namespace spile {

/// Writes what an attached DuckDB database holds into a new file. That has none of the bytes that deleted rows and
/// dropped tables leave in the original.
class DatabaseCopy {
 public:
  DatabaseCopy(duck::Database& database, std::string name, const Cancellation& cancellation);

  /// The copy will be of this moment, whatever others commit later.
  void pin();
  /// Call once, after pin(). The file is then whole without a write-ahead log.
  void write(const std::filesystem::path& file);

 private:
  void copy_rows(const ObjectName& table);

  duck::Database& database_;
  Cancellation cancellation_;
  std::string name_;
  std::optional<duck::Attachment> copy_;
  duck::Connection connection_;
  std::optional<Transaction> transaction_;
  Rows tables_;        ///< Schema, name, and whether it has generated columns.
  Rows foreign_keys_;  ///< Schema, table, and the table that it refers to.
  std::set<std::string> copied_;
};

}  // namespace spile
