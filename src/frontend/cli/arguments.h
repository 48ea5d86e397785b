#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "protocol/channel.h"

namespace spile::cli {

struct Invocation {
  std::string command;               ///< Such as "replicate" or "capture.list".
  Json parameters = Json::object();  ///< The arguments and options that were given, with _ for -.
  std::string workspace;
  bool json = false;
};

/// Empty if it printed the help or the version. Throws a usage error.
std::optional<Invocation> parse_arguments(int argument_count, char** arguments);

}  // namespace spile::cli
