#include "engine/job.h"

namespace spile {

void settle_commit(Subscription& subscription) {
  subscription.committed = std::exchange(subscription.attempt, std::nullopt);
  subscription.needs_repair = false;
  if (subscription.committed && subscription.committed->finishes_load) {
    subscription.needs_load = false;
    subscription.may_overwrite = false;
    subscription.load.reset();
  }
}

void inspect_target(Job& job, Target& target) {
  Subscription& subscription = job.subscription;
  job.target = target.inspect(subscription.target_table);
  const TargetTable& table = job.target;
  if (subscription.attempt && table.position == subscription.attempt->position) {
    settle_commit(subscription);
    subscription.rows = table.rows;
  }
  subscription.attempt.reset();
  if (!table.exists) {
    subscription.needs_load = true;
  } else if (subscription.committed && (table.disturbed || table.position != subscription.committed->position)) {
    subscription.needs_repair = true;
  }
}

}  // namespace spile
