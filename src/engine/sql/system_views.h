#pragma once

#include <string>

#include "engine/sql/query_scan.h"

/// HANA's views of sources, subscriptions, jobs and workloads, named in any letter case. They ask no source and wait
/// for no job.
namespace spile {

bool is_system_view(const std::string& name);

/// Each scan shows the workspace as it is when the scan starts.
duck::Relation system_view(const CurrentRun& current, const std::string& name);

}  // namespace spile
