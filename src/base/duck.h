#pragma once

#include <duckdb.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/batch.h"
#include "base/cancellation.h"
#include "base/duck_handle.h"
#include "base/sql_session.h"

/// DuckDB's C API with owners and exceptions.
namespace spile::duck {

using LogicalType = Handle<duckdb_logical_type, duckdb_destroy_logical_type>;
using Chunk = Handle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Result = Handle<duckdb_result, duckdb_destroy_result>;
using Statement = Handle<duckdb_prepared_statement, duckdb_destroy_prepare>;

LogicalType logical_type(const Type& type);

/// One DuckDB instance in memory, with one memory limit, to which files are attached while they are in use. Any
/// thread may call it.
class Database {
 public:
  /// What does not fit the memory limit goes to files in `spill_folder`.
  explicit Database(const std::filesystem::path& spill_folder);

  [[nodiscard]] duckdb_database handle() const { return database_.get(); }

 private:
  friend class Attachment;
  friend class Connection;
  struct File {
    std::string name;
    int users = 0;
  };

  Handle<duckdb_database, duckdb_close> database_;
  std::mutex mutex_;
  std::map<std::filesystem::path, File> files_;

  /// Up to version 1.5.1, a commit that fails leaves its texts in memory, and the next rows of those tables get them in
  /// front of their own. So after such a commit the instance runs nothing, not even a commit that was waiting.
  std::atomic<bool> is_spoiled_ = false;
  std::mutex committing_;
};

/// Keeps a database file attached, and so locked against other programs.
class Attachment {
 public:
  /// Makes the file if it is missing. While another program holds it, tells `on_wait` once and retries.
  Attachment(Database& database, const std::filesystem::path& path, const std::string& name,
             const Cancellation& cancellation, const std::function<void(const std::string&)>& on_wait = {});
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

  /// The catalog's name: the one asked for, unless the file was attached already.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  Database& database_;
  std::filesystem::path path_;
  std::string name_;
};

class Connection final : public SqlSession {
 public:
  explicit Connection(Database& database, Cancellation cancellation = {});

  std::int64_t execute(const std::string& sql) override;
  /// The result may have only types that a Vector can print.
  Rows query(const std::string& sql) override;
  /// Threads that append to one table in a file must commit by this.
  void commit() override;
  void rollback() noexcept override;

  /// Runs each statement of `script` in turn, and hands `consume` its result, to read with fetch(), and whether it
  /// is the last.
  void stream(const std::string& script, const std::function<void(duckdb_result&, bool)>& consume);
  /// The next chunk of `result`; holds null at the end.
  Chunk fetch(duckdb_result& result);

  [[nodiscard]] duckdb_connection handle() const { return connection_.get(); }

 private:
  Result run(const std::string& sql);
  Result run(const Statement& statement, bool streaming);
  [[noreturn]] void fail(const char* message);

  Database& database_;
  Handle<duckdb_connection, duckdb_disconnect> connection_;
  Cancellation cancellation_;
};

/// SQL that fails its query with an Error. `message` is an expression; it is evaluated only if the call is reached.
std::string fail_sql(const std::string& message, const std::string& hint);

}  // namespace spile::duck
