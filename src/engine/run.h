#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/cancellation.h"
#include "base/scratch_table.h"
#include "driver/endpoint.h"
#include "engine/admission.h"
#include "engine/job_board.h"
#include "workspace/workspace.h"

namespace spile {

/// Who asked for an operation, and how to keep them informed. Any thread may call the functions.
struct Context {
  Caller caller;
  Cancellation cancellation;
  std::function<void(const std::string&)> notify;
  std::function<void(const std::string& label, std::int64_t rows, std::int64_t expected_rows)> progress;
};

/// What the operations of one process share.
class Engine {
 public:
  explicit Engine(Workspace& workspace) : workspace_(workspace), board_(workspace.catalog()) {}

  [[nodiscard]] Workspace& workspace() const { return workspace_; }

  JobBoard& board() { return board_; }
  Admission& admission() { return admission_; }

  /// Releases what it holds when the last copy is dropped.
  using Claim = std::shared_ptr<void>;

  /// Waits until none of `names` is locked, then locks them all.
  Claim lock(const Strings& names, const Cancellation& cancellation);
  /// Null if one of them is locked.
  Claim try_lock(const Strings& names);
  bool is_locked(const std::string& name);

  /// Keeps a queue's records after `version`, short of the queue's limit.
  Claim hold(const std::string& queue_id, std::int64_t version);
  std::optional<std::int64_t> oldest_hold(const std::string& queue_id);

 private:
  Workspace& workspace_;
  JobBoard board_;
  Admission admission_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::set<std::string> locked_;
  std::multiset<std::pair<std::string, std::int64_t>> holds_;
};

/// One operation in progress, on one thread.
class Run {
 public:
  Run(Engine& engine, Context context) : engine_(engine), context_(std::move(context)) {}

  [[nodiscard]] Engine& engine() const { return engine_; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Cancellation& cancellation() const { return context_.cancellation; }
  [[nodiscard]] Workspace& workspace() const { return engine_.workspace(); }
  [[nodiscard]] Catalog& catalog() const { return workspace().catalog(); }

  /// DuckDB starts at the first call of either.
  duck::Database& database();
  duck::Connection& duckdb();
  /// For a run that lives long. Nothing that came from those two may be in use.
  void release_database() {
    connection_.reset();
    lease_.reset();
  }

  /// `connection` is a URL or the name of a stored one.
  [[nodiscard]] Endpoint endpoint(const std::string& connection) const;
  /// Empty for a URL.
  [[nodiscard]] StoredConnection stored_connection(const std::string& connection) const;
  /// As the catalog stores `connection`: `sealed` itself, if that is the same, or a stored connection to the same
  /// place.
  [[nodiscard]] std::string seal(const std::string& connection, const std::string& sealed = {}) const;
  [[nodiscard]] Endpoint target_endpoint(const Subscription& subscription) const;
  std::unique_ptr<Target> open_target(const Endpoint& endpoint);

 private:
  Engine& engine_;
  Context context_;
  std::unique_ptr<Workspace::Lease> lease_;
  std::unique_ptr<duck::Connection> connection_;
};

/// The lock that a job holds on its target table.
std::string table_lock(const std::string& target_location, const ObjectName& table);
inline std::string table_lock(const Subscription& subscription) {
  return table_lock(subscription.target_location, subscription.target_table);
}

struct ScratchTable : duck::ScratchTable {
  ScratchTable(Run& run, const std::string& sql, std::size_t columns = 0)
      : duck::ScratchTable(run.database(), run.duckdb(), sql, columns) {}
};

}  // namespace spile
