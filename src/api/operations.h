#pragma once

#include <string>
#include <string_view>

#include "api/session.h"
#include "engine/run.h"
#include "engine/sql/user_session.h"

namespace spile::api {

/// One thing that users can ask for, whatever the front end. Parameters and result are JSON objects.
struct Operation {
  std::string_view name;
  bool makes_workspace;  ///< If there is none yet.
  Json (*run)(Run& run, const Json& parameters, const OnEvent& on_event);
  /// Instead of `run`, for one that needs the caller's SQL session.
  Json (*run_in_session)(Run& run, UserSession& session, const Json& parameters, const OnEvent& on_event) = nullptr;
};

const Operation& find_operation(const std::string& name);

}  // namespace spile::api
