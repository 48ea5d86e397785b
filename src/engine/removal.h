#pragma once

#include <string>
#include <vector>

#include "engine/run.h"

namespace spile {

/// The subscriptions with these names, in any letter case; all if there are none. Throws for an unknown name.
std::vector<Subscription> find_subscriptions(Catalog& catalog, const Strings& names);

/// Removes the subscription, its stage and position in the target, and what only it needed in the source. The target
/// table stays. The caller holds the table's lock. If the source cannot be reached this throws, and the subscription
/// stays marked as dropping, unless `force`.
void remove_subscription(Run& run, const Subscription& subscription, bool force = false);

/// As remove_subscription(), but the subscription stays, as only declared, and so does its position in the target.
void unload_subscription(Run& run, const Subscription& subscription);

/// Takes back a set-up whose load came to nothing: one of the two above.
void undo_setup(Run& run, const Subscription& subscription);

/// Finishes, where it can, the removals and the undoing of set-ups that were cut off.
void remove_leftovers(Run& run);

}  // namespace spile
