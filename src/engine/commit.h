#pragma once

#include <vector>

#include "engine/drain.h"
#include "engine/job.h"

namespace spile {

/// Brings the targets of jobs that have their `from_version` to the drained version, in one transaction. A job that
/// fails gets its error, and the transaction starts again without it.
///
/// The catalog and the target cannot commit together. So the catalog records the attempt first, and the target's
/// position, which commits with the rows, later tells whether it happened.
///
/// `also`, if given, is called last in the transaction, which there is then even if no job writes.
void commit(Run& run, const std::vector<Job*>& jobs, const Drained& drained, TargetLink& target,
            const std::function<void()>& also = {});

/// Throws, showing the key, if two of the changed rows have the same.
void check_changed_keys(Run& run, const Plan& plan, const Changes& changes);

}  // namespace spile
