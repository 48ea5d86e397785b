#pragma once

#include <optional>
#include <string>

#include "engine/replicate.h"

/// Defining services. Their names ignore letter case.
namespace spile::service {

Service find_service(Catalog& catalog, const std::string& name);
/// The cursor through which a service without a target answers.
std::string cursor_id(const Service& service);
/// Empty before its first run.
std::optional<Subscription> subscription_of(Catalog& catalog, const Service& service);
/// What makes or runs its subscription.
ReplicateRequest request_of(Run& run, const Service& service);

/// What is left out stays as it is.
struct Settings {
  std::optional<std::string> description;
  std::optional<bool> has_initial_load;
  std::optional<bool> allows_mcp;
  std::optional<std::string> mcp_description;
  bool drops_target = false;  ///< It is to answer its callers from now on.
};

/// Checks the service against its source and target, and stores it. Makes nothing in either.
Service add_service(Run& run, const std::string& name, const Settings& settings, const ReplicateRequest& request);
/// Once the service has run, other rows or columns need `request.reload`, which makes it start over.
Service edit_service(Run& run, const std::string& name, const Settings& settings, const ReplicateRequest& request);
/// Removes its subscription, so that its next run is a first one.
void reset_service(Run& run, const std::string& name, bool force = false);
void drop_service(Run& run, const std::string& name, bool force);

struct Refreshed {
  Strings added;
  Strings removed;
};

/// Takes up the object's columns as they are now. No change that is on its way is lost.
Refreshed refresh_service(Run& run, const std::string& name);

}  // namespace spile::service
