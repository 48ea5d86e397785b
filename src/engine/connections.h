#pragma once

#include <map>
#include <string>

#include "engine/run.h"

/// Stored connections. Their names ignore letter case.
namespace spile {

/// Replaces one of that name. Connects to nothing.
void add_connection(Run& run, const std::string& name, const std::string& url);
/// Throws if a subscription uses it.
void remove_connection(Run& run, const std::string& name);
/// Names and URLs, without users and secrets.
std::map<std::string, std::string> list_connections(Run& run);

}  // namespace spile
