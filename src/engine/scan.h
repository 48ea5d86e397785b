#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/job.h"
#include "engine/source_link.h"

namespace spile {

/// One range of a scan, on the thread that reads it.
struct ScannedRange {
  int worker = 0;  ///< From 0, which is the calling thread.
  std::size_t index = 0;
  std::string relation;  ///< The rows, as transform.h takes them. It can be read once.
  Cancellation cancellation;
};

/// `table` with an empty column `problem`.
inline std::string without_problems(const std::string& table) {
  return fmt("(SELECT *, CAST(NULL AS VARCHAR) AS problem FROM {})", table);
}

/// Reads a job's object by key ranges, on several threads, within the user's limits.
class Scanner {
 public:
  /// `local_rows`, if given, is a relation in DuckDB that has the object's rows, as transform.h takes them. It is one
  /// range, as DuckDB reads it on several threads anyway and starting over costs the source nothing.
  Scanner(SourceLink& link, Limits limits, std::string local_rows = {})
      : link_(link), limits_(limits), local_rows_(std::move(local_rows)) {}

  [[nodiscard]] int threads() const { return limits_.threads_or_default(); }

  /// For consumers that put rows of so many columns into DuckDB tables.
  void allow_for_inserts(std::size_t columns);

  /// `chunk_rows`: 0 for as many as the settings say.
  Strings split(const Selection& selection, std::int64_t chunk_rows = 0);

  /// Reports the ranges of later scans as the chunks of this subscription's load.
  void show_as_load(std::string subscription_id) { loaded_id_ = std::move(subscription_id); }

  /// Inserts the rows of `reader` into a DuckDB table, with the same progress and limits as a scan.
  void insert(const std::string& label, RowReader& reader, const std::string& table);
  /// Reports that the load has `count` chunks, and all but those at `missing` are loaded.
  void show_chunks(std::size_t count, const std::vector<std::size_t>& missing);

  /// Hands `consume` all ranges.
  std::int64_t scan(const std::string& label, const Selection& selection, const Strings& ranges,
                    const std::function<void(const ScannedRange&)>& consume);
  /// Hands `consume` the ranges that `indexes` choose, and returns the number of rows read.
  std::int64_t scan(const std::string& label, const Selection& selection, const Strings& ranges,
                    const std::vector<std::size_t>& indexes, const std::function<void(const ScannedRange&)>& consume);

 private:
  /// To be told the size of each batch, from any thread. `expected` is 0 if unknown.
  using Meter = std::function<void(std::size_t rows, const Cancellation&)>;
  [[nodiscard]] Meter meter(const std::string& label, std::int64_t expected) const;

  SourceLink& link_;
  Limits limits_;
  std::string local_rows_;
  std::string loaded_id_;
};

}  // namespace spile
