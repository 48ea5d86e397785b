#pragma once

#include "engine/job.h"
#include "engine/scan.h"

namespace spile {

/// Gives the job's subscription a stage: the one that it has, if that holds chunks of the same plan, or else a new one.
void prepare_stage(Run& run, Job& job, Target& target);

/// Fills the stage, going on where an earlier run stopped.
///
/// The chunks are read at different times, so together they are no snapshot. But `version`, just drained, is pinned
/// before the first: any row that changes after it is in the queue, and the commit applies that over the stage.
void load(Run& run, Job& job, const Queue& queue, std::int64_t version, Scanner& scanner, TargetLink& target);

}  // namespace spile
