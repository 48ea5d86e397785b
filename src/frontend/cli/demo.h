#pragma once

#include "base/cancellation.h"
#include "frontend/cli/arguments.h"

namespace spile::cli {

inline constexpr std::int64_t default_demo_items = 100'000;

/// Makes a sample system, replicates it, changes it, replicates it again and verifies it. Throws if any step fails.
void run_demo(const Invocation& invocation, const Cancellation& cancellation);

}  // namespace spile::cli
