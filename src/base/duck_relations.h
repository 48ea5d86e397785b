#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/duck.h"
#include "base/table_function.h"

/// Names that a connection can read like tables, with rows from C++.
namespace spile::duck {

/// Offers relations and table functions to one connection while it lives. DuckDB asks only about names for which it has
/// no table or view, so their number costs nothing.
class Relations {
 public:
  /// Is given the name of a relation and null, or that of a function and its arguments.
  using Describe = std::function<Relation(const std::string&, const nlohmann::ordered_json&)>;

  /// `has` is called for the queries of all connections to the database, and these must all give the same `functions`.
  Relations(Database& database, Connection& connection, std::function<bool(const std::string&)> has,
            const std::vector<Signature>& functions, Describe describe);
  Relations(const Relations&) = delete;
  Relations& operator=(const Relations&) = delete;
  ~Relations();

  /// Throws the first exception of a relation since the last call, if any. DuckDB passes on only its message.
  void rethrow_failure();

 private:
  struct Instance;

  std::function<bool(const std::string&)> has_;
  Describe describe_;
  std::shared_ptr<Instance> instance_;
  std::uint64_t connection_id_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

/// The result of one query, taken a chunk at a time. Nothing else may use the connection meanwhile.
class Stream {
 public:
  Stream(Connection& connection, const std::string& sql);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Holds null at the end.
  Chunk next() { return connection_.fetch(*result_.out()); }

 private:
  Connection& connection_;
  Result result_;
};

/// Lets `to` show the rows of `from`, if that holds any, without copying them.
void share_rows(const Chunk& from, duckdb_data_chunk to);

}  // namespace spile::duck
