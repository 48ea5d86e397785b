#pragma once

#include "target/target.h"

namespace spile {

/// A folder of Delta Lake tables. Each table has its own log, so the tables of one writer commit one after the other.
/// `notify` is told of upkeep that has failed.
std::unique_ptr<Target> open_delta_target(const Endpoint& endpoint, duck::Database& database,
                                          const Cancellation& cancellation,
                                          const std::function<void(const std::string&)>& notify);

}  // namespace spile
