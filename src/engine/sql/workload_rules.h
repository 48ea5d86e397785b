#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/run.h"

/// The statements on workload classes and mappings, which are named in any letter case.
namespace spile {

/// What is left out stays as it is.
struct WorkloadRequest {
  std::string kind;  ///< "class" or "mapping".
  std::string name;
  std::optional<std::string> class_name;
  std::map<std::string, std::string> set;
  Strings unset;
  bool unset_all = false;
  std::optional<std::string> wildcard;
  std::optional<bool> enabled;
};

std::optional<WorkloadRule> find_workload_rule(Catalog& catalog, const std::string& kind, const std::string& name);

void create_workload_rule(Catalog& catalog, const WorkloadRequest& request);
void alter_workload_rule(Catalog& catalog, const WorkloadRequest& request);
/// A class takes its mappings with it. Throws if it is another's parent.
void drop_workload_rule(Run& run, const std::string& kind, const std::string& name);

}  // namespace spile
