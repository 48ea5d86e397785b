#include "engine/workload.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

namespace spile {
namespace {

struct ClassProperty {
  const char* key;
  double most;
  bool is_whole;
  void (*set)(Workload&, double);
};

constexpr double no_most = 1e9;

constexpr auto class_properties = std::to_array<ClassProperty>({
    {"PRIORITY", 9, true, [](Workload& to, double value) { to.priority = static_cast<int>(value); }},
    {"STATEMENT TIMEOUT", no_most, false, [](Workload& to, double value) { to.timeout_seconds = value; }},
    {"STATEMENT THREAD LIMIT", no_most, true, [](Workload& to, double value) { to.threads = static_cast<int>(value); }},
    {"STATEMENT MEMORY LIMIT", no_most, false, [](Workload& to, double value) { to.memory_gb = value; }},
    {"TOTAL STATEMENT THREAD LIMIT", no_most, true,
     [](Workload& to, double value) { to.total_threads = static_cast<int>(value); }},
    {"TOTAL STATEMENT MEMORY LIMIT", no_most, false, [](Workload& to, double value) { to.total_memory_gb = value; }},
    {"ADMISSION CONTROL QUEUE CPU THRESHOLD", 100, true,
     [](Workload& to, double value) { to.queue.cpu = static_cast<int>(value); }},
    {"ADMISSION CONTROL QUEUE MEMORY THRESHOLD", 100, true,
     [](Workload& to, double value) { to.queue.memory = static_cast<int>(value); }},
    {"ADMISSION CONTROL REJECT CPU THRESHOLD", 100, true,
     [](Workload& to, double value) { to.reject.cpu = static_cast<int>(value); }},
    {"ADMISSION CONTROL REJECT MEMORY THRESHOLD", 100, true,
     [](Workload& to, double value) { to.reject.memory = static_cast<int>(value); }},
});

/// What a mapping can ask of a job. Where several mappings match, an earlier key outweighs all later ones.
std::vector<std::pair<std::string, std::string>> job_properties(const std::string& application,
                                                                const Subscription& subscription) {
  return {{"OBJECT NAME", subscription.name},
          {"SCHEMA NAME", subscription.target_table.schema},
          {"CLIENT", subscription.definition.client},
          {"APPLICATION NAME", application}};
}

bool is_mapping(const WorkloadRule& rule) { return rule.id.starts_with("mapping "); }
std::string class_id(const std::string& name) { return "class " + lower(name); }

[[noreturn]] void refuse_key(const std::string& key, const std::string& kind, const Strings& known) {
  const auto suggestion = nearest(key, known);
  throw Error(fmt("Spile's workload {} have no property '{}'", kind, key),
              suggestion ? fmt("did you mean '{}'?", *suggestion) : "they have " + join(known, ", ", quote_text));
}

void set_property(Workload& workload, const std::string& key, const std::string& typed) {
  const auto* property = std::ranges::find(class_properties, key, &ClassProperty::key);
  if (property == class_properties.end()) {
    Strings known;
    for (const ClassProperty& each : class_properties) known.emplace_back(each.key);
    refuse_key(key, "classes", known);
  }
  const std::string_view text = trim(typed);
  double value = -1;
  const bool is_number = std::from_chars(text.begin(), text.end(), value).ptr == text.end();
  if (!is_number || !(value >= 0) || value > property->most || (property->is_whole && !parse_integer(text))) {
    throw Error(fmt("'{}' cannot be {}", key, quote_text(typed)),
                fmt("give a {}number from 0{}", property->is_whole ? "whole " : "",
                    property->most < no_most ? fmt(" to {}", property->most) : ""));
  }
  property->set(workload, value);
}

/// The class and its parents, the nearest first.
std::vector<WorkloadRule> lineage(Catalog& catalog, const std::string& name) {
  std::vector<WorkloadRule> rules;
  for (auto rule = catalog.find<WorkloadRule>(class_id(name));
       rule && !std::ranges::contains(rules, rule->id, &WorkloadRule::id);
       rule = catalog.find<WorkloadRule>(class_id(rule->class_name))) {
    rules.push_back(*rule);
  }
  return rules;
}

/// How well the mapping fits, as the length of each value that it gives; empty if it does not.
std::optional<std::vector<std::size_t>> fit_of(const WorkloadRule& mapping, const std::string& application,
                                               const Subscription& subscription) {
  std::vector<std::size_t> fit;
  for (const auto& [key, value] : job_properties(application, subscription)) {
    fit.push_back(0);
    if (!mapping.properties.contains(key)) continue;
    std::string_view wanted = mapping.properties.at(key);
    const bool is_prefix = !mapping.wildcard.empty() && wanted.ends_with(mapping.wildcard);
    if (is_prefix) wanted.remove_suffix(mapping.wildcard.size());
    if (!same_name(wanted, is_prefix ? value.substr(0, wanted.size()) : value)) return std::nullopt;
    fit.back() = wanted.size() + (is_prefix ? 1 : 2);
  }
  return fit;
}

}  // namespace

Workload workload_for(Catalog& catalog, const std::string& application, const Subscription& subscription) {
  std::optional<std::vector<std::size_t>> best_fit;
  std::vector<WorkloadRule> classes;
  for (const auto& mapping :
       catalog.select<WorkloadRule>([](const auto& rule) { return is_mapping(rule) && rule.enabled; })) {
    const auto fit = fit_of(mapping, application, subscription);
    if (fit <= best_fit) continue;
    std::vector<WorkloadRule> chosen = lineage(catalog, mapping.class_name);
    if (chosen.empty() || !chosen[0].enabled) continue;
    best_fit = fit;
    classes = std::move(chosen);
  }
  Workload workload;
  for (const WorkloadRule& rule : std::views::reverse(classes)) {
    if (!rule.enabled) continue;
    workload.class_name = rule.name;
    for (const auto& [key, value] : rule.properties) set_property(workload, key, value);
  }
  return workload;
}

void check_rule(Catalog& catalog, const WorkloadRule& rule) {
  if (is_mapping(rule) || !rule.class_name.empty()) {
    const std::vector<WorkloadRule> above = lineage(catalog, rule.class_name);
    if (above.empty())
      throw Error(fmt("there is no workload class {}", rule.class_name), "WORKLOAD_CLASSES lists them");
    if (std::ranges::contains(above, rule.id, &WorkloadRule::id)) {
      throw Error(fmt("the workload class {} would be its own parent", rule.name), "choose another PARENT");
    }
  }
  Workload ignored;
  const Strings known(std::from_range, job_properties({}, {}) | std::views::keys);
  for (const auto& [key, value] : rule.properties) {
    if (!is_mapping(rule)) {
      set_property(ignored, key, value);
    } else if (!contains(known, key)) {
      refuse_key(key, "mappings", known);
    }
  }
}

}  // namespace spile
