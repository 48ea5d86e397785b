#include "engine/life_cycle.h"

#include "engine/removal.h"

namespace spile {

void drop_subscription(Run& run, const std::string& name, bool force) {
  const Subscription subscription = find_subscriptions(run.catalog(), {name})[0];
  const auto table =
      run.engine().lock({table_lock(subscription.target_location, subscription.target_table)}, run.cancellation());
  remove_subscription(run, subscription, force);
}

}  // namespace spile
