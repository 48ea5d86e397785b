#include "frontend/http/exchange.h"

namespace spile::web {

std::string json_text(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Reply json_reply(const Json& json, int status) { return {.status = status, .body = json_text(json)}; }

Reply error_reply(const Error& error) {
  static const std::map<ErrorKind, int> statuses = {{ErrorKind::usage, 400},
                                                    {ErrorKind::locked, 409},
                                                    {ErrorKind::failed, 422},
                                                    {ErrorKind::passing, 503},
                                                    {ErrorKind::cancelled, 503}};
  const auto* refusal = dynamic_cast<const Refusal*>(&error);
  const bool is_missing =
      error.kind() == ErrorKind::usage && (std::string_view(error.what()).starts_with("there is no service") ||
                                           std::string_view(error.what()).starts_with("there is no flow"));
  Reply reply = json_reply({{"error", error.what()}, {"hint", error.hint()}},
                           refusal != nullptr ? refusal->status() : (is_missing ? 404 : statuses.at(error.kind())));
  if (reply.status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  return reply;
}

bool Caller::may(api::Access access, const std::string& service) const {
  using enum api::Access;
  if (scope == "admin") return true;
  if (scope == "read") return access == read || access == look;
  return (access == look || access == consume) && contains(services, lower(service));
}

std::string Caller::shown(const std::string& message) const {
  if (may(api::Access::admin)) return message;
  // What follows a place is often its driver's own text, with hosts and users.
  for (std::size_t start = 0; start < message.size();) {
    const std::string word = message.substr(start, message.find_first_of(" \"'(", start) - start);
    // SAP's /NAMESPACE/NAMES have no small letters.
    const bool is_path = word.contains('/') && word != upper(word) && !word.starts_with("service/");
    const bool is_address = word.find(':') < word.size() - 1 && word != upper(word);
    if (is_path || is_address || (start > 3 && word.contains(':') && message.substr(start - 4, 4) == " at "))
      return message.substr(0, start) + hidden;
    start += word.size() + 1;
  }
  return message;
}

std::shared_ptr<api::Session> Backend::session(const Caller& caller, api::OnEvent on_event) const {
  auto variables = environment;
  variables[api::actor_variable] = "token " + caller.name;
  return std::make_shared<api::Session>(workspace, std::move(variables), cancellation, std::move(on_event));
}

}  // namespace spile::web
