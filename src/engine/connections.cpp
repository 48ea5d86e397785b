#include "engine/connections.h"

#include <algorithm>
#include <cctype>

namespace spile {
namespace {

std::string stored_name(Catalog& catalog, const std::string& name) {
  const auto found =
      catalog.select<StoredConnection>([&](const StoredConnection& each) { return same_name(each.id, name); });
  return found.empty() ? "" : found[0].id;
}

}  // namespace

void add_connection(Run& run, const std::string& name, const std::string& url) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (name.empty() || !std::ranges::all_of(name, allowed)) {
    throw usage_error("a connection's name has only letters, digits, _, - and .",
                      "write `spile connection add NAME URL`");
  }
  // A variable need not be set until the connection is used.
  if (!url.contains("${")) std::ignore = resolve_url(url, run.context().caller);
  const std::string stored = stored_name(run.catalog(), name);
  run.catalog().put(StoredConnection{stored.empty() ? name : stored, run.seal(url)});
}

void remove_connection(Run& run, const std::string& name) {
  const std::string stored = stored_name(run.catalog(), name);
  if (stored.empty())
    throw usage_error("there is no stored connection of that name", "`spile connection list` shows them");
  const auto is_it = [&](const std::string& sealed) {
    return !sealed.empty() && same_name(run.workspace().secrets().open(sealed), name);
  };
  for (const Subscription& subscription : run.catalog().select<Subscription>()) {
    const auto source = run.catalog().find<SourceRecord>(subscription.source_id);
    if (is_it(subscription.sealed_target) || (source && is_it(source->sealed_connection))) {
      throw Error(fmt("the subscription {} uses the connection {}", subscription.name, stored),
                  "remove it first with `spile drop`");
    }
  }
  run.catalog().erase<StoredConnection>(stored);
}

std::map<std::string, std::string> list_connections(Run& run) {
  std::map<std::string, std::string> result;
  for (const StoredConnection& connection : run.catalog().select<StoredConnection>()) {
    try {
      result[connection.id] = run.endpoint(connection.id).location;
    } catch (const Error& error) {
      result[connection.id] = fmt("({})", error.what());
    }
  }
  return result;
}

}  // namespace spile
