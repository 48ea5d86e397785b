#include "engine/sql/workload_rules.h"

#include "engine/workload.h"

namespace spile {
namespace {

std::string workload_rule_id(const std::string& kind, const std::string& name) { return kind + " " + lower(name); }

WorkloadRule require_workload_rule(Catalog& catalog, const std::string& kind, const std::string& name) {
  auto rule = find_workload_rule(catalog, kind, name);
  if (!rule) {
    throw usage_error(fmt("there is no workload {} {}", kind, name),
                      kind == "class" ? "WORKLOAD_CLASSES lists them" : "WORKLOAD_MAPPINGS lists them");
  }
  return std::move(*rule);
}

void store_changed_rule(Catalog& catalog, WorkloadRule rule, const WorkloadRequest& request) {
  if (request.class_name) rule.class_name = require_workload_rule(catalog, "class", *request.class_name).name;
  if (request.unset_all) rule.properties.clear();
  for (const std::string& key : request.unset) {
    if (rule.properties.erase(key) > 0) continue;
    throw usage_error(fmt("the workload {} {} has no value for {}", request.kind, rule.name, key), "leave the key out");
  }
  for (const auto& [key, value] : request.set) rule.properties[key] = value;
  rule.wildcard = request.wildcard.value_or(rule.wildcard);
  rule.enabled = request.enabled.value_or(rule.enabled);
  check_rule(catalog, rule);
  catalog.put(rule);
}

}  // namespace

std::optional<WorkloadRule> find_workload_rule(Catalog& catalog, const std::string& kind, const std::string& name) {
  return catalog.find<WorkloadRule>(workload_rule_id(kind, name));
}

void create_workload_rule(Catalog& catalog, const WorkloadRequest& request) {
  catalog.together([&] {
    if (find_workload_rule(catalog, request.kind, request.name)) {
      throw usage_error(fmt("the workload {} {} already exists", request.kind, request.name),
                        fmt("change it with ALTER WORKLOAD {}", upper(request.kind)));
    }
    store_changed_rule(catalog, {workload_rule_id(request.kind, request.name), request.name}, request);
  });
}

void alter_workload_rule(Catalog& catalog, const WorkloadRequest& request) {
  catalog.together(
      [&] { store_changed_rule(catalog, require_workload_rule(catalog, request.kind, request.name), request); });
}

void drop_workload_rule(Run& run, const std::string& kind, const std::string& name) {
  Catalog& catalog = run.catalog();
  std::vector<WorkloadRule> dependents;
  catalog.together([&] {
    const WorkloadRule rule = require_workload_rule(catalog, kind, name);
    dependents = catalog.select<WorkloadRule>(
        [&](const WorkloadRule& each) { return kind == "class" && same_name(each.class_name, name); });
    for (const WorkloadRule& dependent : dependents) {
      if (dependent.id.starts_with("class ")) {
        throw Error(fmt("the workload class {} is the parent of {}", rule.name, dependent.name),
                    "drop that class first, or give it another PARENT");
      }
      catalog.erase<WorkloadRule>(dependent.id);
    }
    catalog.erase<WorkloadRule>(rule.id);
  });
  if (!dependents.empty())
    run.context().notify("also dropped its mappings: " + join(dependents, ", ", &WorkloadRule::name));
}

}  // namespace spile
