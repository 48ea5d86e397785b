#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "workspace/catalog.h"

/// Workload classes: which jobs may start under the present load, in which order and within which limits.
namespace spile {

inline constexpr const char* scheduled_application = "_SYS_REMOTE_REPLICATION_ABAP_DELTA_LOAD";
inline constexpr const char* initial_load_application = "_SYS_REMOTE_REPLICATION_ABAP_INITIAL_LOAD";
inline constexpr const char* manual_application = "_SYS_REMOTE_REPLICATION_ABAP_MANUAL_DELTA_LOAD";

/// A threshold is met when the load is at least that; 100 never is.
struct Thresholds {
  int cpu = 100;
  int memory = 100;
};

/// A class with what it inherits. A limit of 0 is none.
struct Workload {
  std::string class_name;  ///< Empty if no mapping matches.
  int priority = 5;
  Thresholds queue;
  Thresholds reject;
  int threads = 0;
  double memory_gb = 0;
  double timeout_seconds = 0;
  int total_threads = 0;  ///< This and the next: of the class's running jobs together.
  double total_memory_gb = 0;
};

/// The class that the best-matching mapping gives a job.
Workload workload_for(Catalog& catalog, const std::string& application, const Subscription& subscription);

/// Throws, naming the key, unless all of the rule's properties are known and have valid values, and its class exists.
void check_rule(Catalog& catalog, const WorkloadRule& rule);

}  // namespace spile
