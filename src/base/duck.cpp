#include "base/duck.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/duck_bridge.h"
#include "base/installation.h"
#include "base/settings.h"
#include "base/table_function.h"

namespace spile::duck {
namespace {

constexpr std::string_view hint_mark = "\n\x1d";
constexpr auto signs_of_damage = {"Corrupt database file", "not a valid DuckDB database file",
                                  "Could not read enough bytes", "Failure while replaying WAL"};

/// Throws DuckDB's `message` as an Error, or what a callback of ours threw inside the query.
[[noreturn]] void throw_error(const char* raw_message) {
  std::string_view message = raw_message == nullptr ? "DuckDB failed" : raw_message;
  rethrow_callback_failure(message);
  if (const std::size_t mark = message.rfind(hint_mark); mark != std::string_view::npos) {
    const std::size_t start = message.find(": ") + 2;
    throw Error(std::string(message.substr(start, mark - start)), std::string(message.substr(mark + hint_mark.size())));
  }
  if (message.contains("Could not set lock on file")) {
    message = message.substr(message.find("Could not"));
    throw Error(std::string(message.substr(0, std::min(message.find(". See also"), message.find(". However")))),
                "close the file in that program; DuckDB lets one program at a time write a file", ErrorKind::locked);
  }
  if (message.starts_with("TransactionContext Error") && lower(message).contains("conflict")) {
    throw Error(std::string(message), "another transaction has changed the table; try again when it has ended",
                ErrorKind::locked);
  }
  // A transaction that has listed all tables keeps a file open that was detached meanwhile.
  if (message.contains("Unique file handle conflict"))
    throw Error(std::string(message), "end the SQL session or transaction that has the file", ErrorKind::locked);
  // A thread that runs out interrupts the others, whose error may then come first.
  if (message.starts_with("Out of Memory") || message.starts_with("INTERRUPT")) {
    throw Error(std::string(message.substr(0, message.find('\n'))), "raise SPILE_MEMORY_LIMIT_MB or lower --threads");
  }
  if (message.contains("No space left") || message.contains("File too large")) {
    throw Error(std::string(message), "free some disk space and run the command again", ErrorKind::passing);
  }
  if (message.contains("read a database file with version number")) {
    throw Error(std::string(message.substr(0, message.find('\n'))), "another DuckDB wrote the file; upgrade Spile");
  }
  if (std::ranges::any_of(signs_of_damage, [&](const char* sign) { return message.contains(sign); })) {
    throw Error(std::string(message),
                "a target's file is damaged, or the workspace's store.duckdb if `spile compact` fails too; move that "
                "file away, and the next run loads or repairs what Spile had in it");
  }
  throw Error(std::string(message));
}

/// Whether the file has less than DuckDB's three headers, as after a crash or a full disk while DuckDB made it.
bool is_unfinished(const std::filesystem::path& path) {
  constexpr std::size_t header_bytes = 3 * 4096UZ;
  constexpr std::size_t magic_offset = 8;
  std::error_code unreadable;
  const std::uintmax_t size = std::filesystem::file_size(path, unreadable);
  if (unreadable || size >= header_bytes) return false;
  std::string start(magic_offset + 4, '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return size == 0 || start.ends_with("DUCK");
}

void attach(Database& database, const std::filesystem::path& path, const std::string& name) {
  const std::string sql = fmt("ATTACH {} AS {} (TYPE duckdb)", quote_text(path.native()), quote_name(name));
  try {
    Connection(database).execute(sql);
  } catch (const Error& error) {
    // A program that is making the file right now has locked it.
    if (error.kind() != ErrorKind::failed || !is_unfinished(path) || unlink(path.c_str()) != 0) throw;
    Connection(database).execute(sql);
  }
}

}  // namespace

LogicalType logical_type(const Type& type) { return LogicalType(new_logical_type(type)); }

Database::Database(const std::filesystem::path& spill_folder) {
  Handle<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.out());
  duckdb_set_config(config.get(), "memory_limit", fmt("{}MiB", settings().memory_limit_mb).c_str());
  // Each thread holds blocks that cannot spill, so a large machine would run out where a small one does not.
  constexpr std::int64_t mb_per_thread = 128;
  const std::int64_t threads = std::min<std::int64_t>(
      std::thread::hardware_concurrency(), std::max<std::int64_t>(settings().memory_limit_mb / mb_per_thread, 2));
  duckdb_set_config(config.get(), "threads", std::to_string(threads).c_str());
  duckdb_set_config(config.get(), "temp_directory", spill_folder.c_str());
  duckdb_set_config(config.get(), "autoinstall_known_extensions", "false");
  // For new files. From this version on DuckDB compresses text in one pass, without first trying each method on it.
  duckdb_set_config(config.get(), "storage_compatibility_version", "v1.3.0");
  // Also for new files. Whoever reads or writes a table holds a block or two of each column, and SAP's tables have
  // hundreds.
  duckdb_set_config(config.get(), "default_block_size", "65536");
  // Row groups go to disk as they fill, while the source is still sending, and not all at the commit.
  duckdb_set_config(config.get(), "write_buffer_row_group_count", "1");
  // conda-forge's httpfs is unsigned, so only a new instance can load it. That takes time and memory, so not unasked.
  const bool loads_httpfs = std::getenv("SPILE_HTTPFS") != nullptr;
  if (loads_httpfs) duckdb_set_config(config.get(), "allow_unsigned_extensions", "true");
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, database_.out(), config.get(), &error) == DuckDBError) {
    throw_error(std::unique_ptr<char, void (*)(void*)>(error, duckdb_free).get());
  }
  Connection connection(*this);
  register_bridge(connection);
  if (loads_httpfs) {
    const auto extensions = installed_file("duckdb/extensions") / duckdb_library_version() / "linux_amd64";
    connection.execute("LOAD " + quote_text((extensions / "httpfs.duckdb_extension").native()));
    connection.execute("SET allow_unsigned_extensions = false");
  }
  connection.execute("SET GLOBAL TimeZone = 'UTC'");
  // Users' SQL runs in this instance too, and must not change how jobs compare or order values.
  connection.execute("SET allowed_configs = ['memory_limit']");
  connection.execute("SET lock_configuration = true");
}

Attachment::Attachment(Database& database, const std::filesystem::path& path, const std::string& name,
                       const Cancellation& cancellation, const std::function<void(const std::string&)>& on_wait)
    : database_(database), path_(std::filesystem::weakly_canonical(path)) {
  bool waited = false;
  retry_while_locked(cancellation, [&] {
    const std::scoped_lock lock(database_.mutex_);
    Database::File& file = database_.files_[path_];
    try {
      if (file.users == 0) {
        attach(database_, path_, name);
        file.name = name;
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::locked && on_wait && !std::exchange(waited, true))
        on_wait(fmt("waiting: {}", error.what()));
      if (std::string_view(error.what()).contains(path_.native())) throw;
      throw error.within(path_.native());
    }
    ++file.users;
    name_ = file.name;
  });
}

Attachment::~Attachment() {
  best_effort([&] {
    const std::scoped_lock lock(database_.mutex_);
    if (--database_.files_[path_].users == 0)
      duckdb_query(Connection(database_).handle(), ("DETACH " + quote_name(name_)).c_str(), nullptr);
  });
}

Connection::Connection(Database& database, Cancellation cancellation)
    : database_(database), cancellation_(std::move(cancellation)) {
  if (duckdb_connect(database.handle(), connection_.out()) == DuckDBError) throw Error("cannot connect to DuckDB");
}

Result Connection::run(const std::string& sql) {
  Statement statement;
  if (duckdb_prepare(handle(), sql.c_str(), statement.out()) == DuckDBError) {
    throw_error(duckdb_prepare_error(statement.get()));
  }
  return run(statement, false);
}

Result Connection::run(const Statement& statement, bool streaming) {
  cancellation_.check();
  if (database_.is_spoiled_) {
    throw Error("a commit to a DuckDB file has failed, so DuckDB must start anew",
                "end any open `spile sql` session, and run the command again", ErrorKind::passing);
  }
  Handle<duckdb_pending_result, duckdb_destroy_pending> pending;
  const auto start = streaming ? duckdb_pending_prepared_streaming : duckdb_pending_prepared;
  if (start(statement.get(), pending.out()) == DuckDBError) throw_error(duckdb_pending_error(pending.get()));

  // Left to itself, DuckDB spins on this thread while its workers have all the tasks, which costs a whole core.
  constexpr std::chrono::microseconds shortest_pause(10);
  constexpr std::chrono::microseconds longest_pause(1000);
  for (auto pause = shortest_pause;;) {
    if (cancellation_.requested()) duckdb_interrupt(handle());
    const duckdb_pending_state state = duckdb_pending_execute_task(pending.get());
    if (state == DUCKDB_PENDING_RESULT_READY) break;
    if (state == DUCKDB_PENDING_ERROR) fail(duckdb_pending_error(pending.get()));
    if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE) {
      std::this_thread::sleep_for(pause);
      pause = std::min(pause * 2, longest_pause);
    }
  }
  Result result;
  if (duckdb_execute_pending(pending.get(), result.out()) == DuckDBError) fail(duckdb_result_error(result.out()));
  return result;
}

void Connection::fail(const char* message) {
  if (message != nullptr && std::string_view(message).starts_with("TransactionContext Error: Failed to commit")) {
    database_.is_spoiled_ = true;
    // The blocks of a table whose DROP has failed count as unused, and a checkpoint would hand them out again.
    duckdb_query(Connection(database_).handle(), "PRAGMA disable_checkpoint_on_shutdown", nullptr);
  }
  cancellation_.check();
  throw_error(message);
}

std::int64_t Connection::execute(const std::string& sql) {
  return static_cast<std::int64_t>(duckdb_rows_changed(run(sql).out()));
}

Rows Connection::query(const std::string& sql) {
  Result result = run(sql);
  Rows rows;
  for (Chunk chunk = fetch(*result.out()); chunk.get() != nullptr; chunk = fetch(*result.out())) {
    const Batch batch(chunk.get());
    for (std::size_t row = 0; row < batch.size; ++row) {
      Strings& values = rows.emplace_back();
      for (const Vector& column : batch.columns) values.push_back(column.to_string(row));
    }
  }
  return rows;
}

void Connection::commit() {
  const std::scoped_lock lock(database_.committing_);
  execute("COMMIT");
}

void Connection::rollback() noexcept { duckdb_query(handle(), "ROLLBACK", nullptr); }

void Connection::stream(const std::string& script, const std::function<void(duckdb_result&, bool)>& consume) {
  Handle<duckdb_extracted_statements, duckdb_destroy_extracted> statements;
  const idx_t count = duckdb_extract_statements(handle(), script.c_str(), statements.out());
  if (const char* error = duckdb_extract_statements_error(statements.get())) throw_error(error);
  // DuckDB drops a syntax error whose text it cannot quote.
  if (count == 0) throw Error("syntax error: this is no SQL statement");
  for (idx_t index = 0; index < count; ++index) {
    Statement statement;
    if (duckdb_prepare_extracted_statement(handle(), statements.get(), index, statement.out()) == DuckDBError) {
      throw_error(duckdb_prepare_error(statement.get()));
    }
    consume(*run(statement, true).out(), index + 1 == count);
  }
}

Chunk Connection::fetch(duckdb_result& result) {
  cancellation_.check();
  Chunk chunk(duckdb_fetch_chunk(result));
  if (const char* error = duckdb_result_error(&result)) throw_error(error);
  return chunk;
}

std::string fail_sql(const std::string& message, const std::string& hint) {
  return fmt("error(concat({}, {}))", message, quote_text(std::string(hint_mark) + hint));
}

}  // namespace spile::duck
