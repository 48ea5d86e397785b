#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/cancellation.h"
#include "driver/client.h"
#include "driver/endpoint.h"

struct pg_conn;
struct pg_result;

namespace spile {

/// Makes a session with PostgreSQL print values as notation.h reads them, fail where row security would hide rows, and
/// commit durably.
void set_up_postgres(SqlSession& session);

/// A connection through libpq. A statement may be several, separated by semicolons; the last one gives the result.
/// Rows travel in COPY's text format, which the server writes faster than its binary one, and in which every type has
/// a notation.
class Postgres final : public Client {
 public:
  Postgres(const Endpoint& endpoint, Cancellation cancellation);

  [[nodiscard]] std::string driver() const override;
  std::int64_t execute(const std::string& sql) override;
  Rows query(const std::string& sql) override;
  void rollback() noexcept override;
  std::unique_ptr<RowReader> read(const std::string& sql, Columns columns, const std::string& preamble) override;
  std::int64_t insert(const std::string& table, const Columns& columns, duck::Connection& duckdb,
                      const std::string& rows) override;
  std::int64_t insert_after(const std::function<void()>& first, const std::string& table, const Columns& columns,
                            duck::Connection& duckdb, const std::string& rows) override;

  /// Runs `sql` up to its COPY. Until that has ended, only the methods below may be called.
  void start_copy(const std::string& sql);
  /// The next line of a COPY TO, which lasts until the next call. Empty at the end.
  std::string_view next_line();
  void send(std::string_view lines);
  /// Ends a COPY FROM and returns its number of rows.
  std::int64_t finish_copy();

  /// Closes the connection in the middle of its work, which the server then undoes. Later calls fail.
  void abandon() noexcept;

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  Result run(const std::string& sql);
  Result last_result();
  void wait_for_input();
  [[noreturn]] void fail(const pg_result* result = nullptr) const;

  std::string location_;
  Cancellation cancellation_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::unique_ptr<char, void (*)(void*)> line_;
};

}  // namespace spile
