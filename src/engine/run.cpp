#include "engine/run.h"

#include <algorithm>
#include <limits>

#include "abap/cds_functions.h"
#include "abap/conversion.h"
#include "engine/compaction.h"
#include "engine/connections.h"
#include "engine/flow/keyed_hash.h"
#include "engine/rejected_values.h"
#include "target/stream/outbox.h"

namespace spile {

Engine::Claim Engine::try_lock(const Strings& names) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::any_of(names, [&](const std::string& name) { return locked_.contains(name); })) return nullptr;
  locked_.insert(names.begin(), names.end());
  return {this, [this, names](void*) {
            const std::scoped_lock releasing(mutex_);
            for (const std::string& name : names) locked_.erase(name);
            released_.notify_all();
          }};
}

Engine::Claim Engine::lock(const Strings& names, const Cancellation& cancellation) {
  while (true) {
    if (Claim claim = try_lock(names)) return claim;
    cancellation.check();
    std::unique_lock lock(mutex_);
    released_.wait_for(lock, std::chrono::milliseconds(20));
  }
}

bool Engine::is_locked(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return locked_.contains(name);
}

Engine::Claim Engine::hold(const std::string& queue_id, std::int64_t version) {
  const std::scoped_lock lock(mutex_);
  return {this, [this, entry = holds_.emplace(queue_id, version)](void*) {
            const std::scoped_lock releasing(mutex_);
            holds_.erase(entry);
          }};
}

std::optional<std::int64_t> Engine::oldest_hold(const std::string& queue_id) {
  const std::scoped_lock lock(mutex_);
  const auto oldest = holds_.lower_bound({queue_id, std::numeric_limits<std::int64_t>::min()});
  return oldest != holds_.end() && oldest->first == queue_id ? std::optional(oldest->second) : std::nullopt;
}

duck::Database& Run::database() {
  if (!lease_) {
    compact_if_due(*this);
    lease_ = std::make_unique<Workspace::Lease>(workspace(), cancellation(), [this](duck::Connection& connection) {
      abap::register_functions(connection);
      abap::register_cds_functions(connection);
      flow::register_keyed_hash(connection, workspace());
      create_rejected_values_table(connection);
    });
  }
  return lease_->database();
}

duck::Connection& Run::duckdb() {
  if (!connection_) connection_ = std::make_unique<duck::Connection>(database(), cancellation());
  return *connection_;
}

Endpoint Run::endpoint(const std::string& connection) const {
  std::string url = connection;
  if (!is_url(connection)) {
    const auto stored = find_connection(catalog(), connection);
    if (!stored) {
      // It may be a connection string of another kind, with a password in it.
      const bool shown = !connection.contains('=') && !connection.contains('@');
      throw usage_error(fmt("{} is neither a URL nor a stored connection", shown ? connection : "the connection"),
                        "write sqlite:PATH, duckdb:PATH or postgresql://USER@HOST/DATABASE, or store one with `spile "
                        "connection add`");
    }
    url = workspace().secrets().open(stored->sealed_url);
    if (!stored->sealed_credential.empty())
      url = with_credential(url, workspace().secrets().open(stored->sealed_credential), context_.caller);
  }
  Endpoint resolved = resolve_url(url, context_.caller);
  if (resolved.address == workspace().store_target().address)
    throw usage_error("store.duckdb is Spile's own", "choose another file");
  const Endpoint local = workspace().local_target();
  return resolved.system == local.system && resolved.address == local.address ? local : resolved;
}

StoredConnection Run::stored_connection(const std::string& connection) const {
  return find_connection(catalog(), connection).value_or(StoredConnection());
}

std::string Run::seal(const std::string& connection, const std::string& sealed) const {
  const std::string text = is_url(connection) ? anchor_url(connection, context_.caller) : connection;
  std::string stored;
  const bool readable = !sealed.empty() && best_effort([&] { stored = workspace().secrets().open(sealed); });
  bool is_same = readable && stored == text;
  // Other subscriptions count on a stored connection's credentials.
  if (readable && !is_url(stored) && is_url(text))
    best_effort([&] { is_same = endpoint(stored).location == endpoint(text).location; });
  return is_same ? sealed : workspace().secrets().seal(text);
}

Endpoint Run::target_endpoint(const Subscription& subscription) const {
  if (subscription.is_mirror) return workspace().store_target();
  if (subscription.has_outbox()) return outbox_endpoint();
  if (subscription.target_location == workspace().local_target().location) return workspace().local_target();
  Endpoint found = endpoint(workspace().secrets().open(subscription.sealed_target));
  if (found.location != subscription.target_location) {
    throw Error(fmt("the connection of {} now leads to {}, not to its target {}", subscription.name, found.location,
                    subscription.target_location),
                "set the stored connection and its environment variables as they were");
  }
  return found;
}

std::unique_ptr<Target> Run::open_target(const Endpoint& endpoint) {
  return spile::open_target(endpoint, database(), cancellation(),
                            [&](const std::string& message) { context_.notify(message); });
}

std::string table_lock(const std::string& target_location, const ObjectName& table) {
  return target_location + " " + lower(table.quoted());
}

}  // namespace spile
