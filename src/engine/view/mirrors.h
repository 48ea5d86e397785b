#pragma once

#include <map>
#include <string>

#include "engine/job.h"
#include "engine/source_link.h"

/// A mirror is a subscription of Spile's own to a table in the store, with the columns that the views over it read.
namespace spile {

std::string mirror_lock(const Subscription& mirror);

/// By the id of a view or a mirror.
using Failures = std::map<std::string, Error>;

/// The mirror's job, planned for what its views need now, but with no new columns for those that have `failed`. If the
/// queue alone can bring it up to date, the job has its `from_version`. The caller holds the mirror's lock.
Job plan_mirror(Run& run, const std::string& mirror_id, const Failures& failed, TargetLink& store);

/// Loads or repairs those of the mirrors that need it, waiting for any that another job is at. Returns the failures.
Failures restore_mirrors(SourceLink& source, const Strings& mirror_ids, const Failures& failed, const Limits& limits);

/// About how many rows the view's largest mirror has, or will have when the load that has begun is done.
std::int64_t largest_mirror_rows(Catalog& catalog, const std::string& view_id);

}  // namespace spile
