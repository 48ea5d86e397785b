#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/duck.h"

namespace spile {

/// Writes what an attached DuckDB database holds into a new file. That has none of the bytes that deleted rows and
/// dropped tables leave in the original.
class DatabaseCopy {
 public:
  DatabaseCopy(duck::Database& database, std::string name, const std::filesystem::path& file,
               const Cancellation& cancellation);

  /// The copy will be of this moment, whatever others commit later.
  void pin();
  /// Call after pin(). The file is then whole without a write-ahead log.
  void write();

 private:
  std::string name_;
  duck::Attachment file_;
  duck::Connection connection_;
  std::optional<Transaction> transaction_;
};

}  // namespace spile
