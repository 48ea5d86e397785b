#pragma once

#include <list>

#include "engine/replicate.h"
#include "engine/source_link.h"

namespace spile {

/// The jobs that a request stands for, planned and checked.
struct Setup {
  Engine::Claim tables;  ///< The lock on their target tables.
  std::list<Job> jobs;
  std::vector<Job> refused;  ///< Those that have an error already.
};

/// Finds or defines a subscription for each object. Stores nothing. A usage error is thrown; any other concerns one
/// job.
Setup plan_request(SourceLink& source, TargetLink& target, const ReplicateRequest& request);

/// The job's table, or those that its view reads.
std::vector<Table> captured_tables(const Job& job);

/// Stores the jobs' subscriptions and queues, as the intent to make their captures.
void record_jobs(SourceLink& source, std::list<Job>& jobs);

}  // namespace spile
