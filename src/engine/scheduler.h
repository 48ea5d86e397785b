#pragma once

#include "engine/run.h"

namespace spile {

/// Held for as long as schedules are being run.
inline constexpr const char* scheduler_lock = "scheduler";

/// Runs the schedules, at most `pool_size` jobs at once, until the run is cancelled. That also cancels the jobs, which
/// loses nothing. Throws if they are being run already.
///
/// Subscriptions that are due together, and have the same source, target and workload class, are one job.
void run_schedules(Run& run, int pool_size);

}  // namespace spile
