#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/cancellation.h"
#include "protocol/channel.h"

namespace spile::api {

/// Something that an operation tells while it runs: {message}, {progress, rows, expected}, {columns, last} or {rows}.
using OnEvent = std::function<void(const Json&)>;

/// A front end's way to the operations of one workspace.
///
/// If no other process owns the workspace, the first call makes this one its owner until the session ends, and it then
/// also serves the calls of others. Otherwise calls go to the owner, with this process's folder and environment.
class Session {
 public:
  /// `on_event` is called by one thread at a time.
  Session(const std::filesystem::path& workspace, std::map<std::string, std::string> environment,
          Cancellation cancellation, OnEvent on_event);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Waits for the calls of others.
  ~Session();

  /// Runs an operation of operations.cpp. Throws only Error.
  Json call(const std::string& operation, const Json& parameters);

 private:
  class Owner;

  std::optional<Json> call_owner(const Json& request);

  std::filesystem::path workspace_;
  std::filesystem::path folder_;
  std::map<std::string, std::string> environment_;
  Cancellation cancellation_;
  OnEvent on_event_;
  std::unique_ptr<Owner> owner_;
};

}  // namespace spile::api
