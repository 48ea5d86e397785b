#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "engine/drain.h"

namespace spile {

/// How often at least a job looks at the target and the definition, though the source is quiet. It is also the longest
/// pause before a failed job is tried again.
inline constexpr double review_seconds = 300;

/// Drains one source between jobs, on a connection that stays open, so that a subscription without changes needs
/// no job. Any thread may call it.
class SourceWatch {
 public:
  SourceWatch(Run& scheduler, std::string source_id)
      : run_(scheduler.engine(), scheduler.context()), source_id_(std::move(source_id)) {}

  /// Drains, unless a drain has begun at `since` or later. Returns when that began by the wall clock; empty if it
  /// failed.
  std::optional<double> look(double since);

  /// How far a job that starts now will get a subscription, at least.
  struct Mark {
    std::int64_t version = 0;
    std::string queues;  ///< What else about its queues would give a job something to do.
  };
  Mark mark(const Subscription& subscription);
  /// Whether the drains since `mark` have brought the subscription nothing.
  bool is_quiet(const Subscription& subscription, const Mark& mark);

 private:
  Run run_;
  std::string source_id_;
  std::mutex mutex_;
  std::unique_ptr<SourceLink> link_;
  std::optional<double> looked_at_;
  std::optional<double> began_at_;
  std::map<std::string, Error> failures_;
};

/// Drains at each interval, until a job would have something to do for one of these subscriptions of one source.
/// `versions` has, by their names, the versions that they are current at.
void wait_for_changes(Run& run, const std::map<std::string, std::int64_t>& versions, double interval_seconds);

}  // namespace spile
