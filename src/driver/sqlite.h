#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "base/batch.h"
#include "base/cancellation.h"
#include "base/sql_session.h"

struct sqlite3;
struct sqlite3_stmt;

namespace spile {

/// A connection to a SQLite file. It waits for locks for as long as the lock wait setting allows.
class Sqlite final : public SqlSession {
 public:
  enum class Mode : std::uint8_t { existing, create };

  Sqlite(const std::string& path, Mode mode, Cancellation cancellation = {});

  std::int64_t execute(const std::string& sql) override;
  Rows query(const std::string& sql) override;
  void rollback() noexcept override;

  /// The rows of `sql`, whose result has `columns`. The reader must not outlive this connection.
  std::unique_ptr<RowReader> read(const std::string& sql, Columns columns);

 private:
  class Reader;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement prepare(const std::string& sql);
  bool step(sqlite3_stmt* statement);
  [[noreturn]] void fail() const;

  std::string path_;
  Cancellation cancellation_;
  std::chrono::steady_clock::time_point busy_since_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

/// A column for SQLite's `declared_type`, by the rules with which SQLite itself gives it an affinity.
Column sqlite_column(const std::string& name, const std::string& declared_type);

}  // namespace spile
