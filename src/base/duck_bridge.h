#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/duck.h"

/// Lets SQL call C++: to read rows from it, to hand rows to it, and as functions. What a callback throws comes out of
/// the Connection method that ran the query.
namespace spile::duck {

/// Rows that one query can read, once, for as long as this object lives.
class Input {
 public:
  /// `fill` sets the contents and size of a chunk; it is called by one thread at a time until it leaves one empty.
  Input(Strings names, std::vector<LogicalType> types, std::function<void(duckdb_data_chunk)> fill);
  /// The same for `columns`, under their fields.
  Input(const Columns& columns, std::function<void(duckdb_data_chunk)> fill);
  /// The reader's columns under their fields, and `problem`. `on_rows` is told the size of each chunk.
  explicit Input(RowReader& reader, std::function<void(std::size_t)> on_rows = {});
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  /// To be put after FROM.
  [[nodiscard]] std::string relation() const { return fmt("spile_input({})", id_); }

 private:
  std::int64_t id_;
};

/// The query `rows`, which has the field of `column`, for an INSERT that need not keep their order. DuckDB then
/// compresses a full row group before the commit, and not under the lock that lets one transaction commit at a time.
std::string in_any_order(const std::string& rows, const Column& column);

/// Takes rows from queries for as long as it lives.
class Output {
 public:
  /// Several threads may call `consume` at once.
  explicit Output(std::function<void(const Batch&)> consume);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  /// An expression that hands over `values`, a list of expressions, and is true.
  [[nodiscard]] std::string call(const std::string& values) const { return fmt("spile_output({}, {})", id_, values); }

  /// Hands over `values` for all rows of the query `sql`, in any order.
  void take(Connection& connection, const std::string& sql, const std::string& values) const;

 private:
  std::int64_t id_;
};

/// Computes `result` for the rows of `arguments`. It must handle NULL itself, and may throw.
using ScalarFunction = void (*)(const Batch& arguments, Vector& result);

/// Adds a function to the connection's database.
void register_function(Connection& connection, const char* name, const std::vector<Type>& parameters,
                       const Type& result, ScalarFunction function);

/// Adds what Input and Output need, and `spile_date`, `spile_time`, `spile_timestamp` and `spile_compare_numbers`,
/// which are the functions of notation.h and give NULL for a text that these refuse. Also `spile_decode`, which
/// gives a blob as text, or NULL if it is not UTF-8.
void register_bridge(Connection& connection);

/// If `message` stands for an exception of a callback, throws that.
void rethrow_callback_failure(std::string_view message);

}  // namespace spile::duck
