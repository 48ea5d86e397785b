#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/duck.h"

/// Names that a connection can read like tables, with rows from C++.
namespace spile::duck {

/// One pass over a relation. It may be dropped before its end.
class Scan {
 public:
  virtual ~Scan() = default;
  /// Sets the contents and size of `chunk`; leaves it empty at the end. One thread at a time calls it.
  virtual void fill(duckdb_data_chunk chunk) = 0;
};

/// Making one must have no effect: DuckDB may ask for it many times, and scan it never, twice, or in a later statement.
struct Relation {
  Strings names;
  std::vector<Type> types;
  /// Starts a pass over the columns at these indexes.
  std::function<std::unique_ptr<Scan>(const std::vector<std::size_t>&)> open;
};

/// Offers relations to one connection while it lives. DuckDB asks only about names for which it has no table or view,
/// so their number costs nothing.
class Relations {
 public:
  /// `has` is called for the queries of all connections to the database.
  Relations(Database& database, Connection& connection, std::function<bool(const std::string&)> has,
            std::function<Relation(const std::string&)> describe);
  Relations(const Relations&) = delete;
  Relations& operator=(const Relations&) = delete;
  ~Relations();

  /// Throws the first exception of a relation since the last call, if any. DuckDB passes on only its message.
  void rethrow_failure();

 private:
  struct Instance;

  std::function<bool(const std::string&)> has_;
  std::function<Relation(const std::string&)> describe_;
  std::shared_ptr<Instance> instance_;
  std::uint64_t connection_id_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

/// The result of one query, taken a chunk at a time. Nothing else may use the connection meanwhile.
class Stream {
 public:
  Stream(Connection& connection, const std::string& sql);

  /// Holds null at the end.
  Chunk next() { return connection_.fetch(*result_.out()); }

 private:
  Connection& connection_;
  Result result_;
};

/// Lets `to` show the rows of `from`, if that holds any, without copying them.
void share_rows(const Chunk& from, duckdb_data_chunk to);

}  // namespace spile::duck
