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

/// Reads a job's object by key ranges, on several threads, within the user's limits.
class Scanner {
 public:
  Scanner(SourceLink& link, Limits limits) : link_(link), limits_(limits) {}

  [[nodiscard]] int threads() const;

  Strings split(const Selection& selection);

  /// Hands `consume` the ranges that `indexes` choose, and returns the number of rows read.
  std::int64_t scan(const std::string& label, const Selection& selection, const Strings& ranges,
                    const std::vector<std::size_t>& indexes, const std::function<void(const ScannedRange&)>& consume);

 private:
  SourceLink& link_;
  Limits limits_;
};

}  // namespace spile
