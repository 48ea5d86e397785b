#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/run.h"

/// Stored connections. Their names ignore letter case.
namespace spile {

std::optional<StoredConnection> find_connection(Catalog& catalog, const std::string& name);
StoredConnection require_connection(Catalog& catalog, const std::string& name);
/// The stored connection that it writes through; empty if it has a URL of its own, or writes local.duckdb.
std::string target_connection(Run& run, const Subscription& subscription);

/// `url` as a stored connection holds it. Throws if it cannot be read.
std::string seal_url(Run& run, const std::string& url);

/// Replaces the URL and the credential of one of that name. Connects to nothing.
void add_connection(Run& run, const std::string& name, const std::string& url);
/// Throws if a subscription or a virtual table uses it.
void remove_connection(Run& run, const std::string& name);
/// Names and URLs, without users and secrets.
std::map<std::string, std::string> list_connections(Run& run);

}  // namespace spile
