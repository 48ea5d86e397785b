#pragma once

#include <memory>
#include <string>

#include "base/batch.h"
#include "base/duck.h"
#include "driver/postgres.h"

/// Rows to and from PostgreSQL in COPY's text format, which the server writes faster than its binary one, and in which
/// every type has a notation.
namespace spile {

/// The rows of the query `sql`, whose result has `columns`; the statements in `preamble` run first, in the same
/// transaction. Dropping the reader before its end abandons the connection.
std::unique_ptr<RowReader> copy_from_postgres(Postgres& connection, const std::string& sql, Columns columns,
                                              const std::string& preamble = {});

/// Appends the rows of the DuckDB query `rows`, which has the fields of `columns`, to `table`. Returns their number.
/// It must run in a transaction, which is to be rolled back if it throws.
std::int64_t copy_into_postgres(Postgres& connection, const std::string& table, const Columns& columns,
                                duck::Connection& duckdb, const std::string& rows);

}  // namespace spile
