#include "frontend/mcp/mcp.h"

#include <algorithm>

#include "frontend/http/parameters.h"

namespace spile::web {
namespace {

constexpr const char* status_tool = "status";
constexpr std::string_view service_prefix = "service_";
constexpr std::size_t status_page = 100;

struct RpcError {
  int code;
  std::string message;
};

std::vector<api::Parameter> tool_parameters(bool is_of_service) {
  using enum api::Parameter::Kind;
  std::vector<api::Parameter> parameters = {{"offset", integer, false, "The next_offset of the page before"}};
  if (!is_of_service) return parameters;
  parameters.push_back({"limit", integer, false, "Rows in a page: 100 unless given, at most 1000"});
  parameters.push_back(
      {"where", text, false,
       "Only rows that meet this SQL condition, which compares columns with values, such as WERKS = '1000'"});
  parameters.push_back(
      {"changes", flag, false, "Instead of the current rows, show the changes that the service has not delivered yet"});
  return parameters;
}

Json tool_json(const std::string& name, const std::string& description) {
  return {{"name", name},
          {"description", description},
          {"inputSchema", object_schema(tool_parameters(name != status_tool))},
          {"annotations", {{"readOnlyHint", true}}}};
}

class Mcp {
 public:
  Mcp(const Backend& backend, const Caller& caller, const std::function<Json()>& status)
      : session_(backend.session(caller)), caller_(caller), status_(status) {}

  Json result_of(const std::string& method, const Json& parameters) {
    if (method == "ping") return Json::object();
    if (method == "tools/list") return {{"tools", tools()}};
    if (method == "tools/call")
      return call(parameters.value("name", ""), parameters.value("arguments", Json::object()));
    if (method != "initialize") throw RpcError{-32601, "there is no such method"};
    const Strings versions = {"2025-11-25", "2025-06-18", "2025-03-26"};
    const std::string asked = parameters.value("protocolVersion", "");
    Json result = {{"protocolVersion", contains(versions, asked) ? asked : versions[0]},
                   {"serverInfo", {{"name", "spile"}, {"version", SPILE_VERSION}}}};
    result["capabilities"]["tools"] = Json::object();
    return result;
  }

 private:
  Json tools() {
    Json tools = Json::array();
    if (caller_.may(api::Access::read))
      tools.push_back(tool_json(status_tool, "Each subscription's state, rows, lag, backlog and last error"));
    const Json services = session_->call("service.list", Json::object());
    for (const Json& service : services.at("services")) {
      const std::string name = service["name"];
      if (service["mcp"] == false || !caller_.may(api::Access::look, name)) continue;
      std::string description = service["mcp_description"];
      if (description.empty()) description = "The rows of " + service["object"].get<std::string>();
      tools.push_back(tool_json(std::string(service_prefix) + name, description));
    }
    return tools;
  }

  Json status_page_at(std::size_t offset) {
    const Json all = status_().at("subscriptions");
    Json page = {{"subscriptions", Json::array()},
                 {"next_offset", offset + status_page < all.size() ? Json(offset + status_page) : Json()}};
    for (std::size_t index = offset; index < std::min(all.size(), offset + status_page); ++index)
      page["subscriptions"].push_back(all[index]);
    return page;
  }

  Json call(const std::string& name, Json arguments) {
    if (std::ranges::none_of(tools(), [&](const Json& tool) { return tool["name"] == name; }))
      throw RpcError{-32602, "there is no such tool"};
    const auto content = [](const std::string& text) { return Json::array({Json{{"type", "text"}, {"text", text}}}); };
    try {
      check_parameters(tool_parameters(name != status_tool), arguments);
      if (name != status_tool) arguments["name"] = name.substr(service_prefix.size());
      const Json page =
          name == status_tool
              ? status_page_at(arguments.value("offset", std::size_t{0}))
              : session_->call(arguments.value("changes", false) ? "service.changes" : "service.rows", arguments);
      return {{"content", content(json_text(page))}, {"structuredContent", page}, {"isError", false}};
    } catch (const Error& error) {
      return {{"content", content(fmt("{}; {}", caller_.shown(error.what()), caller_.shown(error.hint())))},
              {"isError", true}};
    }
  }

  std::shared_ptr<api::Session> session_;
  const Caller& caller_;
  const std::function<Json()>& status_;
};

}  // namespace

Reply answer_mcp(const Backend& backend, const Caller& caller, const Request& request,
                 const std::function<Json()>& status) {
  if (request.method != "POST") throw Refusal(405, "this server sends no events and keeps no sessions", "use POST");
  const Json message = parse_body(request.body);
  const auto failure = [&](const Json& id, const RpcError& error, int http_status) {
    return json_reply({{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", error.code}, {"message", error.message}}}},
                      http_status);
  };
  if (!message.is_object())
    return failure(nullptr, {message.is_discarded() ? -32700 : -32600, "send one JSON-RPC message"}, 400);
  if (!message.contains("id") || !message.contains("method")) return {.status = 202};
  try {
    const Json result =
        Mcp(backend, caller, status).result_of(message["method"], message.value("params", Json::object()));
    return json_reply({{"jsonrpc", "2.0"}, {"id", message["id"]}, {"result", result}});
  } catch (const RpcError& error) {
    return failure(message["id"], error, 200);
  } catch (const Json::exception&) {
    return failure(message["id"], {-32602, "a member of the message has the wrong type"}, 200);
  }
}

}  // namespace spile::web
