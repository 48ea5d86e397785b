#include "frontend/http/application.h"

#include <fcntl.h>

#include "frontend/http/metrics.h"
#include "frontend/http/parameters.h"
#include "frontend/http/sql_request.h"
#include "frontend/mcp/mcp.h"

namespace spile::web {
namespace {

constexpr std::string_view api_root = "/api/v1";
constexpr std::chrono::minutes code_lifetime(15);
constexpr std::chrono::hours console_lifetime(12);
constexpr std::chrono::seconds status_lifetime(1);

std::string secret_hash(const std::string& secret) { return digest(secret, 64); }

void require(const Caller& caller, api::Access access, const std::string& service = {}) {
  if (!caller.may(access, service))
    throw Refusal(403, fmt("a token of the scope {} may not do this", caller.scope),
                  "`spile token create` makes one of another scope");
}

/// Where sources and targets are is for administrators. Under "rows" are users' own columns.
Json shown_to(const Caller& caller, Json json) {
  if (caller.may(api::Access::admin) || !json.is_structured()) return json;
  for (const auto& [name, value] : json.items()) {
    if (name == "rows") continue;
    if (!value.is_string()) {
      value = shown_to(caller, std::move(value));
    } else if (contains({"source", "target", "to"}, name)) {
      value = hidden;
    } else if (json.is_array() || contains({"error", "last_error", "hint", "message"}, name)) {
      value = caller.shown(value);
    }
  }
  return json;
}

}  // namespace

std::string Application::new_sign_in_code() {
  std::string code = random_hex(32);
  const std::scoped_lock lock(secrets_mutex_);
  codes_[secret_hash(code)] = Clock::now() + code_lifetime;
  return code;
}

Reply Application::sign_in(const std::string& code) {
  const std::scoped_lock lock(secrets_mutex_);
  const auto found = codes_.extract(secret_hash(code));
  if (found.empty() || found.mapped() < Clock::now())
    throw Refusal(401, "the link has been used, or is too old", "sign in with a token from `spile token create`");
  const std::string token = "console_" + random_hex(48);
  console_tokens_[secret_hash(token)] = Clock::now() + console_lifetime;
  return json_reply({{"token", token}});
}

Caller Application::identify(const std::string& token) {
  if (token.empty())
    throw Refusal(401, "the request has no token", "send Authorization: Bearer TOKEN; `spile token create` makes one");
  {
    const std::scoped_lock lock(secrets_mutex_);
    if (const auto found = console_tokens_.find(secret_hash(token));
        found != console_tokens_.end() && found->second > Clock::now())
      return {"console", "admin"};
  }
  const Json known = backend_.session({})->call("token.check", {{"token", token}});
  if (known.empty()) throw Refusal(401, "the token is unknown, or was revoked", "`spile token create` makes one");
  return {known["name"], known["scope"], known["services"]};
}

Json Application::recent_status() {
  const std::scoped_lock lock(status_mutex_);
  if (Clock::now() < status_expiry_) return status_;
  status_ = backend_.session({})->call("status", Json::object());
  status_expiry_ = Clock::now() + status_lifetime;
  return status_;
}

Reply Application::run_service(const Caller& caller, const Json& parameters) {
  const auto session = backend_.session(caller);
  const Json result = session->call("service.run", parameters, {.more = true});
  if (!result.contains("file")) return json_reply(shown_to(caller, result));
  const std::string path = result["file"];
  Reply reply{.content_type = api::answer_formats().at(parameters.value("format", "json")),
              .headers = {{"Spile-Rows", result["rows"].dump()}, {"Spile-Snapshot", result["snapshot"].dump()}},
              .file = std::make_shared<FileDescriptor>(open(path.c_str(), O_RDONLY | O_CLOEXEC))};
  unlink(path.c_str());
  if (!reply.file->is_open())
    throw Error("the answer was removed before it was sent", "run the service again", ErrorKind::passing);
  if (parameters.value("recover", false)) return reply;
  reply.headers["Spile-Answer"] = result["answer"];
  // The session holds the service's cursor until then.
  if (parameters.value("confirm", "") != "explicit")
    reply.on_delivered = [session] { session->call("function.confirm", Json::object()); };
  return reply;
}

Reply Application::route(const Request& request, Caller& caller) {
  if (request.path == "/healthz") return json_reply({{"status", "ok"}});
  if (request.path == "/api/v1/sign-in" && request.method == "POST") return sign_in(request.token);
  caller = identify(request.token);
  if (request.path == "/mcp")
    return answer_mcp(backend_, caller, request, [&] { return shown_to(caller, recent_status()); });
  if (request.path == "/api/v1/openapi.json") return json_reply(openapi_document());
  if (request.path == "/api/v1/token")
    return json_reply({{"name", caller.name}, {"scope", caller.scope}, {"services", caller.services}});
  if (request.path == "/metrics") {
    require(caller, api::Access::read);
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_text(recent_status())};
  }

  const Routed routed =
      find_route(request.method, request.path.starts_with(api_root) ? request.path.substr(api_root.size()) : "");
  const std::string& operation = routed.route.operation;
  require(caller, routed.route.access, routed.in_path.contains("name") ? routed.in_path.at("name") : "");
  const Json parameters = read_parameters(routed, request);
  if (operation == "status") return json_reply(shown_to(caller, recent_status()));
  if (operation == "sql") return json_reply(run_statements(backend_, caller, parameters));
  if (operation == "service.run" && request.method == "HEAD")
    return json_reply(shown_to(caller, backend_.session(caller)->call("service.show", parameters)));
  if (operation == "service.run") return run_service(caller, parameters);
  Json messages;
  Json result = backend_
                    .session(caller,
                             [&](const Json& event) {
                               if (event.contains("message")) messages.push_back(event["message"]);
                             })
                    ->call(operation, parameters);
  if (!messages.is_null()) result["messages"] = messages;
  return json_reply(operation == "flow.schema" ? result : shown_to(caller, result));
}

Reply Application::answer(const Request& request) {
  Caller caller;
  try {
    Reply reply = route(request, caller);
    if (request.method != "GET" && request.path != "/mcp") {
      // Whoever has changed something is to see it at once.
      const std::scoped_lock lock(status_mutex_);
      status_expiry_ = {};
    }
    return reply;
  } catch (const Refusal& refusal) {
    return error_reply(refusal);
  } catch (const Error& error) {
    return error_reply(Error(caller.shown(error.what()), caller.shown(error.hint()), error.kind()));
  } catch (const std::exception& error) {
    return error_reply(Refusal(500, caller.shown(error.what()), "this is a fault in Spile"));
  }
}

}  // namespace spile::web
