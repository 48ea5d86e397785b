#include "api/services.h"

#include <array>

#include "api/json.h"
#include "engine/objects.h"
#include "engine/service/answers.h"
#include "engine/source_link.h"
#include "engine/sql/read_through.h"
#include "engine/tokens.h"

namespace spile::api {
namespace {

constexpr std::int64_t default_page_rows = 100;
constexpr std::int64_t max_page_rows = 1000;

/// A stored connection by its name, and a URL without its secrets.
Json shown_connection(Run& run, const std::string& sealed) {
  if (sealed.empty()) return nullptr;
  const std::string text = run.workspace().secrets().open(sealed);
  std::string shown = is_url(text) ? "(a URL with a variable that is not set)" : text;
  if (is_url(text)) best_effort([&] { shown = run.endpoint(text).location; });
  return shown;
}

Json service_json(Run& run, const Service& service) {
  const auto subscription = service::subscription_of(run.catalog(), service);
  const Definition& definition = service.definition;
  return {{"name", service.name},
          {"description", service.description},
          {"source", shown_connection(run, service.sealed_source)},
          {"object", service.object.display()},
          {"to", shown_connection(run, service.sealed_target)},
          {"client", definition.client},
          {"columns", definition.columns},
          {"where", definition.where},
          {"key", definition.key},
          {"table", service.target_table},
          {"initial_load", service.has_initial_load},
          {"mcp", service.allows_mcp},
          {"mcp_description", service.mcp_description},
          {"state", !subscription ? "not initialized" : (subscription->last_error.empty() ? "initialized" : "failed")},
          {"subscription", subscription ? Json(subscription->name) : Json()},
          {"last_run_at", subscription ? Json(milliseconds_exact(subscription->current_at)) : Json()},
          {"last_error", subscription && !subscription->last_error.empty() ? Json(subscription->last_error) : Json()}};
}

Service named_service(Run& run, const Json& parameters) {
  return service::find_service(run.catalog(), parameters.at("name"));
}

template <auto store>
Json store_service(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  Json options = parameters;
  options.erase("name");
  options["source"] = parameters.value("source", "");
  if (parameters.contains("object")) options["objects"] = Strings{parameters["object"]};
  const service::Settings settings{optional<std::string>(parameters, "description"),
                                   optional<bool>(parameters, "initial_load"), optional<bool>(parameters, "mcp"),
                                   optional<std::string>(parameters, "mcp_description"),
                                   optional<std::string>(parameters, "to") == ""};
  return service_json(run, store(run, parameters.at("name"), settings, replicate_request(run, options)));
}

Json service_run(Run& run, UserSession& session, const Json& parameters, const OnEvent& /*on_event*/) {
  const Service service = named_service(run, parameters);
  const bool recovers = parameters.value("recover", false);
  if (!service.sealed_target.empty()) {
    if (recovers)
      throw usage_error(fmt("the service {} writes to a target, and has no answer to repeat", service.name),
                        "leave out recover");
    return list("objects", std::array{service::run_service(run, service)}, outcome_json);
  }
  const service::AnswerFile file =
      service::answer(run, session.cursor_reads(), service, parameters.value("format", "json"), recovers);
  return {{"file", file.path}, {"rows", file.rows}, {"snapshot", file.is_snapshot}, {"answer", file.id}};
}

/// `read` is asked for one row more than the page has, which tells whether another follows.
Json page_json(const Json& parameters, const std::function<Strings(const service::Page&)>& read) {
  const std::int64_t rows = parameters.value("limit", default_page_rows);
  const std::int64_t offset = parameters.value("offset", std::int64_t{0});
  if (rows < 1 || rows > max_page_rows || offset < 0)
    throw usage_error("a page has from 1 to 1,000 rows, and its offset is not negative",
                      "ask for the next page with offset");
  Strings objects = read({offset, rows + 1, parameters.value("where", "")});
  const bool has_more = std::ssize(objects) > rows;
  if (has_more) objects.pop_back();
  Json page = list("rows", objects, [](const std::string& object) { return Json::parse(object); });
  page["next_offset"] = has_more ? Json(offset + rows) : Json();
  return page;
}

template <auto peek>
Json service_peek(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  return page_json(parameters,
                   [&](const service::Page& page) { return peek(run, named_service(run, parameters), page); });
}

Json object_rows(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  SourceLink link(run, parameters.at("source").get<std::string>());
  const StoredConnection connection = run.stored_connection(parameters.at("source"));
  const FoundObject object = ObjectFinder(link.source()).find_one(parameters.at("object"), connection.cds_paths);
  return page_json(parameters, [&](const service::Page& page) {
    const Definition definition{.client = parameters.value("client", connection.client),
                                .columns = parameters.value("columns", Strings()),
                                .where = page.where,
                                .cds_paths = connection.cds_paths,
                                .parameters = replicate_request(run, parameters).parameters};
    return read_page(run, {parameters.at("source"), object.name, object.is_view, definition, page.offset, page.rows});
  });
}

Json jobs_json(Run& run, const Json& parameters, const OnEvent& /*on_event*/) {
  std::vector<JobEntry> jobs = run.engine().board().running();
  jobs.append_range(
      run.catalog().jobs(std::clamp<std::int64_t>(parameters.value("limit", default_page_rows), 0, max_page_rows)));
  return list("jobs", jobs, [&](const JobEntry& job) {
    Json json = {{"connection_id", job.connection_id},
                 {"subscription", job.subscription_name},
                 {"phase", job.phase},
                 {"status", lower(job.status)},
                 {"started_at", milliseconds_exact(job.started_at)},
                 {"finished_at", job.finished_at == 0 ? Json() : Json(milliseconds_exact(job.finished_at))},
                 {"read", job.read},
                 {"applied", job.applied},
                 {"message", job.error_message}};
    const auto report = job.finished_at == 0 && job.phase == "initial"
                            ? run.catalog().find<LoadReport>(job.subscription_id)
                            : std::nullopt;
    json.update(list("partitions", report.value_or(LoadReport()).chunks, [](const ChunkProgress& chunk) {
      return Json{{"state", lower(chunk.status)}, {"rows", chunk.rows}};
    }));
    return json;
  });
}

Json token_json(const Token& token) {
  return {{"name", token.id},
          {"scope", token.scope},
          {"services", token.services},
          {"created_at", milliseconds_exact(token.created_at)}};
}

constexpr auto on_services = std::to_array<Operation>({
    {"service.add", true, store_service<service::add_service>},
    {"service.edit", false, store_service<service::edit_service>},
    {"service.list", false,
     [](Run& run, const Json&, const OnEvent&) {
       return list("services", run.catalog().select<Service>(),
                   [&](const Service& each) { return service_json(run, each); });
     }},
    {"service.show", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       return service_json(run, named_service(run, parameters));
     }},
    {"service.run", false, nullptr, service_run},
    {"service.confirm", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       service::confirm_answer(run, named_service(run, parameters), parameters.at("answer"));
       return Json::object();
     }},
    {"service.rows", false, service_peek<service::peek_rows>},
    {"service.changes", false, service_peek<service::peek_changes>},
    {"service.refresh", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       const service::Refreshed refreshed = service::refresh_service(run, parameters.at("name"));
       return Json{{"name", parameters["name"]}, {"added", refreshed.added}, {"removed", refreshed.removed}};
     }},
    {"service.reset", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       service::reset_service(run, parameters.at("name"));
       return service_json(run, named_service(run, parameters));
     }},
    {"service.drop", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       service::drop_service(run, parameters.at("name"), parameters.value("force", false));
       return Json{{"name", parameters["name"]}, {"state", "dropped"}};
     }},
    {"object.rows", false, object_rows},
    {"connection.test", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       const Endpoint endpoint = run.endpoint(parameters.at("source"));
       can_be_source(endpoint) ? void(open_source(endpoint, run.cancellation())->objects("DD03L"))
                               : void(run.open_target(endpoint)->resolve({{}, "t"}));
       return Json{{"url", endpoint.location}, {"is_source", can_be_source(endpoint)}};
     }},
    {"job.list", false, jobs_json},
    {"token.create", true,
     [](Run& run, const Json& parameters, const OnEvent&) {
       const Strings services = parameters.value("service", Strings());
       return Json{
           {"token", create_token(run.catalog(), {.id = parameters.value("name", ""),
                                                  .scope = parameters.value(
                                                      "scope", parameters.contains("service") ? "service" : "admin"),
                                                  .services = services})}};
     }},
    {"token.list", false,
     [](Run& run, const Json&, const OnEvent&) { return list("tokens", run.catalog().select<Token>(), token_json); }},
    {"token.revoke", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       revoke_token(run.catalog(), parameters.at("name"));
       return Json{{"name", parameters["name"]}, {"state", "revoked"}};
     }},
    {"token.check", true,
     [](Run& run, const Json& parameters, const OnEvent&) {
       return find_token(run.catalog(), parameters.at("token")).transform(token_json).value_or(Json::object());
     }},
});

}  // namespace

std::span<const Operation> service_operations() { return on_services; }

}  // namespace spile::api
