#pragma once

#include <list>

#include "engine/replicate.h"
#include "engine/source_link.h"

namespace spile {

/// The jobs that a request stands for, planned and checked.
struct Setup {
  Engine::Claim tables;  ///< The lock on their target tables.
  std::list<Job> jobs;
  std::vector<Job> refused;          ///< Those that have an error already.
  std::vector<Engine::Claim> names;  ///< Keeps other commands from the names of the new subscriptions.
};

/// The lock on a subscription's name, which is in the catalog only once its job has started.
inline std::string name_lock(const std::string& name) { return "subscription " + lower(name); }

/// `wanted`, or that with the first number that is free. Adds its lock to `claims`.
std::string claim_free_name(Run& run, const std::string& wanted, std::vector<Engine::Claim>& claims);

/// Finds or defines a subscription for each object. Stores nothing. A usage error is thrown; any other concerns one
/// job.
Setup plan_request(SourceLink& source, TargetLink& target, const ReplicateRequest& request);

/// The same for subscriptions as they are stored, of one source and one target; it leaves out those that have been
/// dropped or reset since. Without `reads_definitions` it trusts what the workspace knows of their objects, and the
/// jobs have no plans yet.
Setup plan_stored(SourceLink& source, TargetLink& target, const std::vector<Subscription>& subscriptions,
                  bool reads_definitions);

/// Plans the job for its subscription, which need not be stored, or throws. The caller holds the table's lock.
void plan_subscription(SourceLink& source, TargetLink& target, Job& job, bool reload);

/// The job's table, or those that its view reads.
std::vector<Table> captured_tables(const Job& job);

/// Stores the jobs' subscriptions and queues, as the intent to make their captures.
void record_jobs(SourceLink& source, std::list<Job>& jobs);

}  // namespace spile
