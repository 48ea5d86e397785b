#include "engine/source_link.h"

#include <algorithm>

#include "base/crash_point.h"
#include "engine/drain.h"
#include "engine/queue.h"

namespace spile {
namespace {

constexpr const char* adopt_hint =
    "if this workspace is to go on with the source as it is now, run `spile capture adopt SOURCE`; the next run then "
    "repairs the targets";

std::vector<Queue> queues_of(Catalog& catalog, const std::string& source_id) {
  return catalog.select<Queue>([&](const Queue& queue) { return queue.source_id == source_id; });
}

}  // namespace

SourceLink::SourceLink(Run& run, std::string connection)
    : run_(run), connection_(std::move(connection)), endpoint_(run.endpoint(connection_)) {}

SourceLink::SourceLink(Run& run, const SourceRecord& record)
    : SourceLink(run, run.workspace().secrets().open(record.sealed_connection)) {
  if (endpoint_.location != record.location) {
    throw Error(fmt("the connection to the source {} now leads to {}", record.location, endpoint_.location),
                "set the stored connection and its environment variables as they were; if the source has moved, run "
                "`spile capture adopt SOURCE`");
  }
}

SourceLink::SourceLink(Run& run, const Subscription& subscription)
    : SourceLink(subscription.is_only_declared()
                     ? SourceLink(run, run.workspace().secrets().open(
                                           subscription.declaration.value_or(Declaration()).sealed_source))
                     : SourceLink(run, run.catalog().get<SourceRecord>(subscription.source_id))) {}

Source& SourceLink::source() {
  if (!source_) source_ = open_source(endpoint_, run_.cancellation());
  return *source_;
}

std::string SourceLink::id() {
  const auto known =
      run_.catalog().select<SourceRecord>([&](const auto& each) { return each.location == endpoint_.location; });
  return known.empty() ? "" : known[0].id;
}

Home SourceLink::home() { return {record().home_schema, run_.catalog().workspace_id()}; }

Marker SourceLink::marker() {
  const SourceRecord known = record();
  return {known.id, known.version, known.token, run_.workspace().folder()};
}

std::optional<Home> SourceLink::find_home() {
  for (Home& home : source().capturer().homes()) {
    if (home.workspace_id == run_.catalog().workspace_id()) return home;
  }
  return std::nullopt;
}

void SourceLink::record_source(const std::string& schema) {
  SourceRecord known = id().empty() ? SourceRecord{.id = random_hex(8),
                                                   .location = endpoint_.location,
                                                   .home_schema = schema,
                                                   .token = random_hex(16)}
                                    : record();
  known.sealed_connection = run_.seal(connection_, known.sealed_connection);
  known.workspace_path = run_.workspace().folder();
  known.workspace_inode = run_.workspace().inode();
  run_.catalog().put(known);
}

std::string SourceLink::record_queue(const Table& table) {
  Catalog& catalog = run_.catalog();
  std::string queue_id = capture_name(catalog.workspace_id(), id(), table);
  if (!catalog.find<Queue>(queue_id)) catalog.put(Queue{queue_id, id(), table});
  update_table(catalog, queue_id, table);
  catalog.update<Queue>(queue_id, [](Queue& queue) { queue.removed = false; });
  return queue_id;
}

Error SourceLink::stranger(const Marker& found) {
  if (const auto other = run_.catalog().find<SourceRecord>(found.source_id)) {
    return Error(
        fmt("{} holds the triggers that this workspace made in {}: it is that source under another address, or a copy "
            "of it",
            endpoint_.location, other->location),
        "use the first address; if the source has moved, run `spile capture adopt SOURCE`; if this is a copy, clear it "
        "with `spile capture remove SOURCE`");
  }
  return Error(fmt("{} holds captures of this workspace that the workspace does not know: one of them was restored "
                   "from a backup or copied",
                   endpoint_.location),
               "clear them with `spile capture remove SOURCE`");
}

/// A drain writes the queue before the source commits the removal of its log rows. If the source did not commit, those
/// rows will be read again, so the version must go, or its records would be there twice.
void SourceLink::settle(const std::optional<Marker>& found) {
  const SourceRecord known = record();
  if (found && found->token == known.attempt_token) {
    confirm_version();
  } else {
    for (const Queue& queue : queues_of(run_.catalog(), known.id)) discard_versions(run_, queue.id, known.version);
    run_.catalog().update<SourceRecord>(known.id, [](SourceRecord& record) { record.attempt_token.clear(); });
  }
  crash_point("drain.recovered");
}

std::optional<Error> SourceLink::mismatch() {
  const std::optional<Home> found_home = find_home();
  const bool cut_off = !id().empty() && !record().attempt_token.empty();
  const auto found = found_home ? std::optional(source().capturer().marker(*found_home, cut_off)) : std::nullopt;
  if (id().empty()) return found ? std::optional(stranger(*found)) : std::nullopt;
  if (cut_off) settle(found);

  const SourceRecord known = record();
  if (known.workspace_path != run_.workspace().folder() && known.workspace_inode != run_.workspace().inode()) {
    return Error(fmt("this workspace is a copy of {}, and both would take the same changes from {}",
                     known.workspace_path, known.location),
                 adopt_hint);
  }
  if (!found) {
    if (!known.has_marker) return std::nullopt;
    const bool others = !source().capturer().homes().empty();
    return Error(
        fmt("{} no longer has this workspace's marker{}: it was restored from a backup or replaced by a copy of "
            "another "
            "system, or Spile's objects were dropped",
            known.location, others ? ", but has the triggers of another workspace" : ""),
        std::string(adopt_hint) +
            (others ? ". `spile capture list` shows the others, and `spile capture remove --owner` clears them" : ""));
  }
  if (found->token != known.token) {
    const char* cause = found->version < known.version && found->workspace_path == known.workspace_path
                            ? "the source was restored from a backup"
                            : "the workspace was restored from a backup, or a copy of it has drained the source";
    return Error(fmt("{} is at version {} and the workspace at version {}, with different tokens: {}", known.location,
                     found->version, known.version, cause),
                 adopt_hint);
  }
  if (!known.has_marker)
    run_.catalog().update<SourceRecord>(known.id, [](SourceRecord& record) { record.has_marker = true; });
  return std::nullopt;
}

void SourceLink::check_marker() {
  if (const auto error = mismatch()) throw Error(*error);
}

Marker SourceLink::begin_version() {
  const auto known = run_.catalog().update<SourceRecord>(id(), [](SourceRecord& record) {
    record.attempt_version = record.version + 1;
    record.attempt_token = random_hex(16);
  });
  return {known.id, known.attempt_version, known.attempt_token, run_.workspace().folder()};
}

void SourceLink::confirm_version() {
  run_.catalog().update<SourceRecord>(id(), [](SourceRecord& record) {
    record.version = record.attempt_version;
    record.token = std::exchange(record.attempt_token, {});
  });
}

void SourceLink::adopt() {
  const std::optional<Home> found_home = find_home();
  const auto found = found_home ? std::optional(source().capturer().marker(*found_home, true)) : std::nullopt;
  const std::string source_id = id().empty() && found ? found->source_id : id();
  Catalog& catalog = run_.catalog();
  if (!catalog.find<SourceRecord>(source_id)) {
    throw Error(fmt("this workspace has no subscription on {}", endpoint_.location),
                "`spile capture list SOURCE` shows what the source holds, and `spile capture remove SOURCE` clears it");
  }
  if (!id().empty() && !record().attempt_token.empty()) settle(found);
  catalog.together([&] {
    for (const Queue& queue : queues_of(catalog, source_id))
      catalog.update<Queue>(queue.id, [](Queue& each) { ++each.epoch; });
    catalog.update<SourceRecord>(source_id, [&](SourceRecord& record) {
      record.location = endpoint_.location;
      record.has_marker = found.has_value();
      if (found_home) record.home_schema = found_home->schema;
      if (found) record.token = found->token;
      if (found) record.version = std::max(record.version, found->version);
    });
    record_source({});
  });
  if (!found) return;
  // A new token stops any copy of this workspace.
  const Marker from = marker();
  source().capturer().move_marker(home(), from, begin_version());
  confirm_version();
  for (const InstalledCapture& capture : source().capturer().installed(home())) {
    if (!catalog.find<Queue>(capture.name)) source().capturer().remove(home(), capture.name);
  }
}

}  // namespace spile
