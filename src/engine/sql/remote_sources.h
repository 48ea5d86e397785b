#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/run.h"

/// The statements on remote sources, which are stored connections. None of them connects, and no error shows a part of
/// a configuration or a credential.
namespace spile {

/// What is left out stays as it is.
struct RemoteSourceRequest {
  std::string name;
  std::optional<std::string> adapter;
  std::optional<std::string> configuration;  ///< url=...;client=...;cds=...
  std::optional<std::string> credential;     ///< user=...;password=...; empty for none.
  std::optional<bool> suspended;
  bool has_configuration_file = false;
};

void create_remote_source(Run& run, const RemoteSourceRequest& request);
void alter_remote_source(Run& run, const RemoteSourceRequest& request);
/// Throws if subscriptions or virtual tables use it, unless `cascade` drops them too.
void drop_remote_source(Run& run, const std::string& name, bool cascade);

/// Drops the subscriptions that use `owner` if `cascade`, and otherwise throws if there are any.
void drop_dependents(Run& run, const std::string& owner, const std::vector<Subscription>& subscriptions, bool cascade);

/// The adapter for a connection's URL; empty if a variable hides its kind.
std::string adapter_of(const std::string& url);

}  // namespace spile
