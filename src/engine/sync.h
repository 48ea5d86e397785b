#pragma once

#include <list>

#include "engine/job.h"
#include "engine/source_link.h"

namespace spile {

/// Makes the targets of `jobs` equal to the source, each by a delta, a repair or an initial load, and commits them
/// together at one version. The subscriptions are in the catalog and their tables are locked. A job that fails gets its
/// error and the others go on; a failure that is common to all is thrown.
void synchronize(SourceLink& source, TargetLink& target, std::list<Job>& jobs, const Limits& limits);

}  // namespace spile
