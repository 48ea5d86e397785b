#pragma once

#include <memory>
#include <string>

#include "base/batch.h"
#include "base/duck.h"
#include "base/sql_session.h"

namespace spile {

/// A connection to a database server that also carries rows in bulk.
class Client : public SqlSession {
 public:
  /// The library that carries the connection, with its version.
  [[nodiscard]] virtual std::string driver() const = 0;

  /// The rows of the query `sql`, whose result has `columns`; the statements in `preamble` run first, in the same
  /// transaction. Nothing else may use the connection while the reader lives, and dropping it early may end that.
  virtual std::unique_ptr<RowReader> read(const std::string& sql, Columns columns, const std::string& preamble) = 0;

  /// Appends the rows of the DuckDB query `rows`, which has the fields of `columns`, to `table`. Returns their number.
  /// It must run in a transaction, which is to be rolled back if it throws.
  virtual std::int64_t insert(const std::string& table, const Columns& columns, duck::Connection& duckdb,
                              const std::string& rows) = 0;
  /// The same after `first`, which may use this connection, on any thread, but not `duckdb`. That may begin on `rows`
  /// meanwhile.
  virtual std::int64_t insert_after(const std::function<void()>& first, const std::string& table,
                                    const Columns& columns, duck::Connection& duckdb, const std::string& rows) {
    first();
    return insert(table, columns, duckdb, rows);
  }
};

}  // namespace spile
