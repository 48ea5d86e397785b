#include "engine/source_link.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/settings.h"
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

void count_gaps(Catalog& catalog, const std::string& source_id) {
  for (const Queue& queue : queues_of(catalog, source_id))
    catalog.update<Queue>(queue.id, [](Queue& each) { ++each.epoch; });
}

}  // namespace

SourceLink::SourceLink(Run& run, std::string connection)
    : run_(run),
      connection_(std::move(connection)),
      endpoint_(run.endpoint(connection_)),
      log_schema_(run.stored_connection(connection_).log_schema),
      polls_accepted_since_(wall_clock_seconds()) {}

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
                     : SourceLink(run, run.catalog().get<SourceRecord>(subscription.source_id))) {
  if (subscription.declaration && !subscription.declaration->log_schema.empty())
    log_schema_ = subscription.declaration->log_schema;
}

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

const std::optional<SourceLink::Found>& SourceLink::find_home(bool wait_for_writer) {
  found_.reset();
  if (!source().is_database()) return found_;
  for (Home& home : source().capturer().homes()) {
    if (home.workspace_id == run_.catalog().workspace_id())
      found_ = {home, source().capturer().marker(home, wait_for_writer)};
  }
  has_looked_ = true;
  return found_;
}

std::string SourceLink::planned_id() {
  if (std::string known = id(); !known.empty()) return known;
  if (const auto& found = last_found()) return found->marker.source_id;
  // Not random, so that a script names its objects the same each time that it is printed.
  std::string planned = endpoint_.location;
  do {
    planned = digest(planned, 8);
  } while (run_.catalog().find<SourceRecord>(planned));
  return planned;
}

Home SourceLink::planned_home(const std::string& table_schema) {
  if (const auto& found = last_found()) return found->home;
  if (log_schema_.empty() && !id().empty()) return home();
  return {log_schema_.empty() ? table_schema : log_schema_, run_.catalog().workspace_id()};
}

void SourceLink::choose_log_schema(const std::string& schema) {
  if (!source().capturer().has_schemas())
    throw usage_error("this source is one schema, and its logs stay in it", "leave out --log-schema");
  if (const auto& found = last_found(); found && found->home.schema != schema) {
    throw usage_error(
        fmt("this workspace has its logs in the schema {}", found->home.schema),
        "to move them, run `spile capture remove SOURCE` and then `spile capture install SOURCE --log-schema NAME`");
  }
  log_schema_ = schema;
}

std::string SourceLink::queue_id(const Table& table, const Polling& polling) {
  std::string name = capture_name(run_.catalog().workspace_id(), planned_id(), table);
  if (!polling.is_on()) return name;
  return fmt("{}_{}", name, digest(fmt("{} {}", polling.by, polling.overlap_seconds.value_or(-1)), 6));
}

void SourceLink::record_source(const std::string& table_schema) {
  SourceRecord known = id().empty()
                           ? SourceRecord{.id = planned_id(), .location = endpoint_.location, .token = random_hex(16)}
                           : record();
  known.home_schema = planned_home(table_schema).schema;
  known.sealed_connection = run_.seal(connection_, known.sealed_connection);
  known.workspace_path = run_.workspace().folder();
  known.workspace_inode = run_.workspace().inode();
  run_.catalog().put(known);
}

std::string SourceLink::record_queue(const Table& table, const Polling& polling) {
  Catalog& catalog = run_.catalog();
  std::string name = queue_id(table, polling);
  if (!catalog.find<Queue>(name)) catalog.put(Queue{.id = name, .source_id = id(), .table = table, .polling = polling});
  update_table(catalog, name, table);

  return name;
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
void SourceLink::settle(const std::optional<Found>& found) {
  const SourceRecord known = record();
  if (found && found->marker.token == known.attempt_token) {
    // A drain lists its version before the source commits. A catalog without it was copied or cut off in between.
    const std::vector<Queue> queues = queues_of(run_.catalog(), known.id);
    const auto lacks_it = [&](const Queue& queue) {
      return run_.catalog().versions(queue.id, known.version, known.attempt_version).empty();
    };
    if (std::ranges::all_of(queues, lacks_it)) count_gaps(run_.catalog(), known.id);
    confirm_version();
  } else {
    for (const Queue& queue : queues_of(run_.catalog(), known.id)) discard_versions(run_, queue.id, known.version);
    run_.catalog().update<SourceRecord>(known.id, [](SourceRecord& record) { record.attempt_token.clear(); });
  }
  crash_point("drain.recovered");
}

void SourceLink::claim(const Found& found) {
  Catalog& catalog = run_.catalog();
  catalog.together([&] {
    // The new triggers may have the fingerprint of earlier ones.
    for (const Queue& queue : queues_of(catalog, id())) {
      if (queue.polling.is_on() || catalog.find<View>(queue.id)) continue;
      catalog.update<Queue>(queue.id, [](Queue& each) {
        each.fingerprint.clear();
        each.installed_here = false;
      });
    }
    catalog.update<SourceRecord>(id(), [&](SourceRecord& record) {
      record.home_schema = found.home.schema;
      record.token = found.marker.token;
      record.has_marker = true;
    });
  });
}

std::optional<Error> SourceLink::mismatch() {
  const bool cut_off = !id().empty() && !record().attempt_token.empty();
  const std::optional<Found> home = find_home(cut_off);
  const auto found = home.transform([](const Found& each) { return each.marker; });
  const bool is_unclaimed = found && found->token == Marker::unclaimed;
  if (id().empty()) {
    const bool is_news = found && (!is_unclaimed || run_.catalog().find<SourceRecord>(found->source_id));
    return is_news ? std::optional(stranger(*found)) : std::nullopt;
  }
  if (cut_off) settle(home);
  if (home && is_unclaimed && !record().has_marker) claim(*home);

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
  if (is_unclaimed && found->token != known.token) {
    return Error(
        fmt("the captures in {} are new, and have not seen the changes since the last drain: they were installed "
            "again, or the source was restored from a backup",
            known.location),
        "to go on with the source as it is now, run `spile capture install SOURCE`, which repairs the targets");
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

void SourceLink::accept_new_home() {
  if (const auto& found = find_home(); id().empty() || (found && found->marker.token != Marker::unclaimed)) return;
  const std::string schema = planned_home({}).schema;
  run_.catalog().update<SourceRecord>(id(), [&](SourceRecord& record) {
    record.has_marker = false;
    record.home_schema = schema;
  });
}

void SourceLink::adopt() {
  const std::optional<Found> found_home = find_home(true);
  const auto found = found_home.transform([](const Found& each) { return each.marker; });
  const std::string source_id = id().empty() && found ? found->source_id : id();
  Catalog& catalog = run_.catalog();
  if (!catalog.find<SourceRecord>(source_id)) {
    throw Error(fmt("this workspace has no subscription on {}", endpoint_.location),
                "`spile capture list SOURCE` shows what the source holds, and `spile capture remove SOURCE` clears it");
  }
  if (!id().empty() && !record().attempt_token.empty()) settle(found_home);
  catalog.together([&] {
    count_gaps(catalog, source_id);
    catalog.update<SourceRecord>(source_id, [&](SourceRecord& record) {
      record.location = endpoint_.location;
      record.has_marker = found.has_value();

      if (found) record.token = found->token;
      if (found) record.version = std::max(record.version, found->version);
    });
    record_source({});
    // A schedule that has stopped at the mismatch then goes on at once.
    for (const auto& each : catalog.select<Subscription>([&](const auto& one) { return one.source_id == source_id; }))
      catalog.update<Subscription>(each.id, [](Subscription& subscription) { subscription.last_error.clear(); });
  });
  if (!found) return;
  // A new token stops any copy of this workspace.
  const Marker from = marker();
  source().capturer().move_marker(home(), from, begin_version());
  confirm_version();
  for (const InstalledCapture& capture : source().capturer().installed(home())) {
    if (!catalog.find<Queue>(capture.name)) best_effort([&] { source().capturer().remove(home(), capture.name); });
  }
}

}  // namespace spile
