#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "engine/run.h"

/// A queue's records, which are a table in the store: version, the columns that its subscriptions read, the change
/// columns of source/capture.h, and `problem`. The catalog lists its versions. To write, hold the source's lock.
namespace spile {

inline constexpr std::int64_t last_version = std::numeric_limits<std::int64_t>::max();

/// Adds the records of `relation` as `version`, and returns their number. The table's columns become `columns`.
std::int64_t append_to_queue(duck::Connection& connection, const std::string& queue_id, const Columns& columns,
                             std::int64_t version, const std::string& relation);

/// The same, outside any transaction, for the records of a drain.
std::int64_t append_to_queue(Run& run, const std::string& queue_id, const Columns& columns, std::int64_t version,
                             RowReader& records);

/// Removes the versions after `version`.
void discard_versions(Run& run, const std::string& queue_id, std::int64_t version);

/// Removes the versions up to `version`. Subscriptions that still need them will be repaired.
void raise_floor(Run& run, const std::string& queue_id, std::int64_t version);

/// Removes from each queue of the source what all subscriptions have applied, and what exceeds the limit.
void trim_queues(Run& run, const std::string& source_id);

void erase_queue(Run& run, const std::string& queue_id);

/// The versions of one queue after `after`, up to `through`.
class QueueRange {
 public:
  QueueRange(Catalog& catalog, std::string queue_id, std::int64_t after, std::int64_t through);

  [[nodiscard]] std::int64_t records() const { return records_; }

  /// Whether the store has all that the catalog lists. It does not if it was deleted or restored alone.
  bool is_whole(duck::Connection& connection) const;

  bool has_archived(duck::Connection& connection) const;

  /// A relation of each key's last state: `columns`, which include the key of `table`, `operation` and `problem`. Only
  /// for a range that has records.
  [[nodiscard]] std::string latest(const Table& table, const Columns& columns) const;

  /// The same for every record, with its `place` in their order and whether it `is_last` of its key.
  [[nodiscard]] std::string in_order(const Table& table, const Columns& columns) const;

 private:
  [[nodiscard]] std::string from_sql() const;

  std::string queue_id_;
  std::int64_t after_;
  std::int64_t through_;
  std::size_t versions_ = 0;
  std::int64_t records_ = 0;
};

/// An expression for what `problem` says about any of `columns`: NULL or empty if nothing.
std::string problem_sql(const Columns& columns);

}  // namespace spile
