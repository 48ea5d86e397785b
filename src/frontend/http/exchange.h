#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "api/routes.h"
#include "api/session.h"
#include "base/text.h"

/// Requests and replies, apart from the library that carries them.
namespace spile::web {

struct Request {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::string body;
  std::string token;
};

struct Reply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::map<std::string, std::string> headers;

  /// If open, the body instead. `on_delivered` is called only if the client has taken all of it.
  std::shared_ptr<FileDescriptor> file;
  std::function<void()> on_delivered;
};

/// An Error that has a status of its own.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message, std::string hint)
      : Error(message, std::move(hint)), status_(status) {}
  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

std::string json_text(const Json& json);
Reply json_reply(const Json& json, int status = 200);
Reply error_reply(const Error& error);

inline constexpr const char* hidden = "(hidden)";

/// Whose token a request has.
struct Caller {
  std::string name;
  std::string scope;
  Strings services;

  /// `service` is the one that the request is about, if any.
  [[nodiscard]] bool may(api::Access access, const std::string& service = {}) const;
  /// `message`, which for others than administrators ends at its first path or address.
  [[nodiscard]] std::string shown(const std::string& message) const;
};

/// How the server reaches the workspace.
struct Backend {
  std::filesystem::path workspace;
  std::map<std::string, std::string> environment;
  Cancellation cancellation;

  [[nodiscard]] std::shared_ptr<api::Session> session(
      const Caller& caller, api::OnEvent on_event = [](const Json&) {}) const;
};

}  // namespace spile::web
