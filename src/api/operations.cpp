#include "api/operations.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "api/flows.h"
#include "api/functions.h"
#include "api/json.h"
#include "api/loads.h"
#include "api/maintenance.h"
#include "api/services.h"
#include "api/statements.h"
#include "engine/alerts.h"
#include "engine/captures.h"
#include "engine/connections.h"
#include "engine/doctor.h"
#include "engine/installation.h"
#include "engine/life_cycle.h"
#include "engine/objects.h"
#include "engine/removal.h"
#include "engine/replicate.h"
#include "engine/sample_system.h"
#include "engine/scheduler.h"
#include "engine/source_watch.h"
#include "engine/status.h"
#include "engine/verify.h"
#include "engine/view/inspection.h"

namespace spile::api {
namespace {

Json with_error(Json json, const std::optional<Error>& error) {
  if (error) json.update({{"error", error->what()}, {"hint", error->hint()}});
  return json;
}

Json job_json(const JobRecord& job) {
  return {
      {"phase", job.phase}, {"read", job.read}, {"applied", job.applied}, {"seconds", milliseconds_exact(job.seconds)}};
}

std::optional<Strings> paths(const Run& run, const Json& parameters, const char* name) {
  auto given = optional<Strings>(parameters, name);
  if (!given) return given;
  for (std::string& path : *given) path = (run.context().caller.folder / path).lexically_normal();
  return given;
}

/// The option `name`, whose values are NAME=VALUE.
std::map<std::string, std::string> assignments(const Json& parameters, const char* name) {
  std::map<std::string, std::string> values;
  for (const std::string& text : parameters.value(name, Strings())) {
    const std::size_t sign = text.find('=');
    if (sign == 0 || sign == std::string::npos)
      throw usage_error(fmt("--{} {} has no name and value", name, text), fmt("write --{} NAME=VALUE", name));
    values[text.substr(0, sign)] = text.substr(sign + 1);
  }
  return values;
}

Json run_replicate(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return list("objects", replicate(run, replicate_request(run, parameters)), outcome_json);
}

Json run_preview(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return list("objects", preview(run, replicate_request(run, parameters)), [](const ObjectPreview& object) {
    return with_error(
        {{"name", object.name}, {"rows", object.rows}, {"target", object.target}, {"ddl", object.statements}},
        object.error);
  });
}

Json run_status(Run& run, const Json& /*parameters*/, const OnEvent& /*on_event*/) {
  Strings warnings;
  Json result = list("subscriptions", status(run, warnings), [](const Status& each) {
    const Subscription& subscription = each.subscription;
    Json job;
    if (subscription.last_job) {
      job = job_json(*subscription.last_job);
      job["finished_at"] = milliseconds_exact(subscription.last_job->finished_at);
    }
    return Json{{"name", subscription.name},
                {"object", subscription.object.name},
                {"source", each.source},
                {"target", subscription.target_location},
                {"table", subscription.target_table.name},
                {"state", each.state},
                {"rows", subscription.rows},
                {"lag_seconds", milliseconds_exact(each.lag_seconds)},
                {"backlog", each.backlog},
                {"read", subscription.totals.read},
                {"applied", subscription.totals.applied},
                {"failures", subscription.totals.failures},
                {"last_job", job},
                {"last_error", each.error.empty() ? Json() : Json(each.error)}};
  });
  result["warnings"] = warnings;
  return result;
}

Json run_verify(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  const VerifyRequest request{parameters.value("names", Strings()), parameters.value("where", ""),
                              parameters.value("repair", false), limits(parameters)};
  return list("subscriptions", verify(run, request), [](const Verdict& verdict) {
    Json json = {{"name", verdict.name},        {"rows", verdict.rows},           {"missing", verdict.missing},
                 {"extra", verdict.extra},      {"different", verdict.different}, {"pending", verdict.pending},
                 {"repaired", verdict.repaired}};
    json.update(list("samples", verdict.samples, [](const Verdict::Sample& sample) {
      return Json{{"key", sample.key}, {"problem", sample.problem}};
    }));
    return with_error(std::move(json), verdict.error);
  });
}

Json run_drop(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return list("dropped", find_subscriptions(run.catalog(), parameters.at("names")),
              [&](const Subscription& subscription) {
                drop_subscription(run, subscription.name, parameters.value("force", false));
                return Json{{"name", subscription.name}, {"table", subscription.target_table.name}};
              });
}

Json run_objects(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return list(
      "objects",
      search_objects(run, parameters.at("source"), parameters.value("pattern", ""),
                     paths(run, parameters, "cds").value_or(run.stored_connection(parameters.at("source")).cds_paths)),
      [](const ObjectInfo& object) {
        return Json{{"schema", object.name.schema},
                    {"name", object.name.name},
                    {"kind", object.kind},
                    {"description", object.description}};
      });
}

Json table_json(const Table& table) {
  Json json = {{"schema", table.name.schema},
               {"name", table.name.name},
               {"description", table.description},
               {"client", table.client.empty() ? Json() : Json(table.client)},
               {"key", table.key}};
  json.update(list("columns", table.columns, [&](const Column& column) {
    return Json{{"name", column.name},
                {"source_type", column.source_type},
                {"type", replicated_type(table, column).display()},
                {"abap_type", column.abap_type},
                {"description", column.description}};
  }));
  return json;
}

Json run_describe(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return table_json(describe_object(
      run, parameters.at("source"), parameters.at("object"),
      paths(run, parameters, "cds").value_or(run.stored_connection(parameters.at("source")).cds_paths)));
}

Json run_cds_check(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  const TextCheck check = check_texts(paths(run, parameters, "paths").value_or(Strings()));
  return {{"files", check.files}, {"mistakes", check.mistakes}};
}

Json run_cds_explain(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  SourceLink source(run, parameters.at("source").get<std::string>());
  const ViewExplanation explanation = explain_view(
      source, parameters.at("view"),
      {.client = parameters.value("client", ""),
       .columns = parameters.value("columns", Strings()),
       .key = parameters.value("key", Strings()),
       .cds_paths = paths(run, parameters, "cds").value_or(run.stored_connection(parameters.at("source")).cds_paths),
       .parameters = assignments(parameters, "parameter"),
       .session = assignments(parameters, "session")});
  Json json = table_json(explanation.table);
  json.update(list("tables", explanation.inputs, [](const ViewExplanation::Input& input) {
    return Json{{"name", input.table},
                {"columns", input.columns},
                {"rows", input.rows},
                {"mirrored", input.is_mirrored},
                {"delta", input.delta}};
  }));
  json.update(
      {{"unmapped_tables", explanation.unmapped_tables}, {"notes", explanation.notes}, {"sql", explanation.sql}});
  return json;
}

Json connections_json(Run& run) {
  return list("connections", list_connections(run),
              [](const auto& each) { return Json{{"name", each.first}, {"url", each.second}}; });
}

Json captures_json(const std::vector<CaptureInfo>& captures) {
  return list("captures", captures, [](const CaptureInfo& info) {
    return Json{{"workspace", info.home.workspace_id},
                {"workspace_path", info.workspace_path},
                {"own", info.own},
                {"schema", info.capture.table.schema},
                {"table", info.capture.table.name},
                {"log_rows", info.log_rows ? Json(*info.log_rows) : Json()},
                {"state", info.state}};
  });
}

Json run_capture_script(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  const CaptureScript script = capture_script(run, replicate_request(run, parameters), parameters.value("user", ""));
  const Json parts = {{"grants", script.grants}, {"install", script.install}, {"remove", script.remove}};
  const auto part = optional<std::string>(parameters, "part");
  if (part == "grants" && script.grants.empty())
    throw usage_error("there are no grants: the source has no users, or they would cover the schema of the tables",
                      "name another schema with --log-schema");
  return part ? Json{{*part, parts.at(*part)}} : parts;
}

Json run_capture_install(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  const Installed installed = install_captures(run, replicate_request(run, parameters));
  Json result = list("tables", installed.tables, [](const ObjectName& table) { return table.display(); });
  result.update(list("objects", installed.outcomes, outcome_json));
  return result;
}

Json run_doctor(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  const Diagnosis diagnosis =
      diagnose(run, parameters.at("source"), parameters.value("objects", Strings()), parameters.value("schema", ""));
  Json result = {{"source", diagnosis.source}};
  result.update(list("checks", diagnosis.findings, [](const Finding& finding) {
    return Json{{"check", finding.subject}, {"ok", finding.in_order}, {"detail", finding.text}};
  }));
  return result;
}

Json run_serve(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  Context context = run.context();
  context.cancellation = run.cancellation().child();
  std::jthread alerts;
  const std::shared_ptr<void> stop_alerts(nullptr, [&](void*) { context.cancellation.request(); });
  if (parameters.contains("webhook")) {
    alerts = std::jthread([&] {
      Run own(run.engine(), context);
      send_alerts(own, parameters["webhook"], optional<double>(parameters, "max_lag"));
    });
  }
  run_schedules(run, parameters.value("jobs", 4));
  return Json::object();
}

constexpr auto operations = std::to_array<Operation>({
    {"replicate", true, run_replicate},
    {"replicate.wait", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       wait_for_changes(run, parameters.at("versions"), parameters.at("interval"));
       return Json::object();
     }},
    {"replicate.preview", false, run_preview},
    {"status", false, run_status},
    {"verify", false, run_verify},
    {"drop", false, run_drop},
    {"objects", false, run_objects},
    {"describe", false, run_describe},
    {"serve", true, run_serve},
    {"cds.check", false, run_cds_check},
    {"cds.explain", false, run_cds_explain},
    {"connection.add", true,
     [](Run& run, const Json& parameters, const OnEvent&) {
       add_connection(run, parameters.at("name"), parameters.at("url"));
       return connections_json(run);
     }},
    {"connection.list", false, [](Run& run, const Json&, const OnEvent&) { return connections_json(run); }},
    {"connection.remove", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       remove_connection(run, parameters.at("name"));
       return connections_json(run);
     }},
    {"capture.list", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       SourceLink link(run, parameters.at("source").get<std::string>());
       return captures_json(list_captures(link));
     }},
    {"capture.remove", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       SourceLink link(run, parameters.at("source").get<std::string>());
       return captures_json(
           remove_captures(link, parameters.value("objects", Strings()), parameters.value("owner", "")));
     }},
    {"capture.script", true, run_capture_script},
    {"capture.install", true, run_capture_install},
    {"doctor", true, run_doctor},
    {"capture.adopt", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       SourceLink link(run, parameters.at("source").get<std::string>());
       const auto lock = link.lock();
       link.adopt();
       return Json{{"source", link.endpoint().location}};
     }},
    {"sample.generate", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       const Endpoint endpoint = run.endpoint(parameters.at("source"));
       generate_sample_system(endpoint, parameters.at("items"), run.cancellation());
       return Json{{"source", endpoint.location}, {"items", parameters.at("items")}};
     }},
    {"sample.post", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       return Json{{"changes", post_sample_changes(run.endpoint(parameters.at("source")), run.cancellation())}};
     }},
});

}  // namespace

Limits limits(const Json& parameters) {
  return {parameters.value("threads", 0), parameters.value("max_rows_per_second", std::int64_t{0})};
}

ReplicateRequest replicate_request(const Run& run, const Json& parameters) {
  const auto is = [&](const char* name, const char* value) {
    return optional<std::string>(parameters, name).transform([&](const std::string& given) { return given == value; });
  };
  return {.source = parameters.at("source"),
          .objects = parameters.value("objects", Strings()),
          .target = parameters.value("to", ""),
          .table = optional<std::string>(parameters, "table"),
          .name = optional<std::string>(parameters, "name"),
          .client = optional<std::string>(parameters, "client"),
          .columns = optional<Strings>(parameters, "columns"),
          .where = optional<std::string>(parameters, "where"),
          .key = optional<Strings>(parameters, "key"),
          .stored_types = is("types", "stored"),
          .capture = optional<std::string>(parameters, "capture"),
          .by = optional<std::string>(parameters, "by"),
          .overlap_seconds = optional<double>(parameters, "overlap"),
          .archiving_users = optional<Strings>(parameters, "archiving_users"),
          .keeps_archived = is("archived", "keep"),
          .log_schema = optional<std::string>(parameters, "log_schema"),
          .cds_paths = paths(run, parameters, "cds"),
          .parameters = assignments(parameters, "parameter"),
          .session = assignments(parameters, "session"),
          .reload = parameters.value("reload", false),
          .followed = parameters.value("followed", Strings()),
          .limits = limits(parameters)};
}

Json outcome_json(const ObjectOutcome& outcome) {
  Json json = {{"name", outcome.name}, {"subscription", outcome.subscription}};
  json.update(job_json(outcome.job));
  json.update({{"scanned", outcome.scanned}, {"version", outcome.version}, {"polled", outcome.is_polled}});
  return with_error(std::move(json), outcome.error);
}

const Operation& find_operation(const std::string& name) {
  for (const std::span<const Operation> topic :
       {std::span<const Operation>(operations), statement_operations(), function_operations(), load_operations(),
        flow_operations(), service_operations(), maintenance_operations()}) {
    if (const auto found = std::ranges::find(topic, name, &Operation::name); found != topic.end()) return *found;
  }
  throw Error(fmt("the Spile that owns the workspace has no operation {}", name), "stop it first");
}

}  // namespace spile::api
