#include "engine/removal.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/settings.h"
#include "engine/poll.h"
#include "engine/queue.h"
#include "engine/rejected_values.h"
#include "engine/source_link.h"
#include "engine/view/definition.h"
#include "engine/view/mirrors.h"
#include "target/append/ledger.h"

namespace spile {
namespace {

std::vector<Queue> unused_queues(Catalog& catalog, const std::string& source_id) {
  std::set<std::string> used;
  for (const auto& subscription : catalog.select<Subscription>([](const auto& each) { return !each.dropping; }))
    used.insert(subscription.queue_id);
  return catalog.select<Queue>(
      [&](const Queue& queue) { return queue.source_id == source_id && !used.contains(queue.id); });
}

bool has_queues(Catalog& catalog, const std::string& source_id) {
  return !catalog.select<Queue>([&](const Queue& queue) { return queue.source_id == source_id; }).empty();
}

void remove_capture(SourceLink& link, const Queue& queue) {
  Capturer& capturer = link.source().capturer();
  if (queue.installed_here || !capturer.has_triggers(link.home(), queue.id) || capturer.may_change(queue.table))
    return capturer.remove(link.home(), queue.id);
  link.run().context().notify(
      fmt("the capture of {0} stays, and its log grows, until an administrator runs what `spile capture script SOURCE "
          "{0} --key {1} --part remove` prints",
          queue.table.name.display(), join(queue.table.key, ",")));
}

/// The captures that an administrator has installed keep their home, for a later subscription.
void leave_home(SourceLink& link) {
  if (!link.source().is_database()) return;
  Capturer& capturer = link.source().capturer();
  if (capturer.installed(link.home()).empty()) return capturer.remove_home(link.home());
  capturer.move_marker(link.home(), link.marker(), {link.id(), 0, Marker::unclaimed, link.marker().workspace_path});
}

/// Removes the source's queues that nothing uses, and with the last its record. `link` is null to leave the source
/// alone. `asked`: by the user, now.
void forget_unused(Run& run, const std::string& source_id, SourceLink* link, bool asked = false) {
  Catalog& catalog = run.catalog();
  release_views(run, source_id);
  for (const Queue& queue : unused_queues(catalog, source_id)) {
    if (link != nullptr && !queue.polling.is_on()) remove_capture(*link, queue);
    if (Provider* provider = link == nullptr ? nullptr : link->source().provider(queue.table))
      provider->release(queue.table, provider_cursor(catalog, queue.id), asked);
    erase_queue(run, queue.id);
  }
  if (has_queues(catalog, source_id)) return;
  catalog.update<SourceRecord>(source_id, [](SourceRecord& record) { record.has_marker = false; });
  if (link != nullptr) leave_home(*link);
  catalog.erase<SourceRecord>(source_id);
}

void release_captures(Run& run, const std::string& source_id, bool asked = false) {
  const auto record = run.catalog().find<SourceRecord>(source_id);
  const bool all_used =
      unused_queues(run.catalog(), source_id).empty() && unused_mirrors(run.catalog(), source_id).empty();
  if (!record || (has_queues(run.catalog(), source_id) && all_used)) return;
  SourceLink link(run, *record);
  const auto lock = link.lock();
  if (link.id().empty()) return;
  // They may now be those of the workspace that this one is a copy of.
  const auto mismatch = link.mismatch();
  if (mismatch)
    run.context().notify(
        fmt("left the source as it is, since {}; `spile capture list` shows what it holds", mismatch->what()));
  forget_unused(run, source_id, mismatch ? nullptr : &link, asked);
}

Subscription as_declared(const Subscription& loaded) {
  return {.id = loaded.id,
          .name = loaded.name,
          .object = loaded.object,
          .is_of_view = loaded.is_of_view,
          .definition = loaded.definition,
          .sealed_target = loaded.sealed_target,
          .target_location = loaded.target_location,
          .target_table = loaded.target_table,

          .declaration = loaded.declaration,
          .schedule = {.interval_seconds = loaded.schedule.interval_seconds}};
}

void tear_down(Run& run, const std::string& id, bool keeps_declaration, bool force, bool asked = true) {
  const auto stored = run.catalog().update<Subscription>(id, [&](Subscription& each) {
    each.dropping = true;
    each.resetting = keeps_declaration;
  });
  crash_point("drop.recorded");
  try {
    release_captures(run, stored.source_id, asked);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled) throw;
    if (!force) {
      throw Error(fmt("cannot remove the capture of {}: {}", stored.name, error.what()),
                  "it is no longer replicated; try again when the source can be reached, as `spile serve` does; `spile "
                  "drop --force` forgets the subscription and leaves "
                  "the triggers");
    }
    forget_unused(run, stored.source_id, nullptr);
  }
  crash_point("drop.removed");
  const bool cleaned = best_effort([&] {
    const Endpoint endpoint = run.target_endpoint(stored);
    if (endpoint.system == Endpoint::System::duckdb && !std::filesystem::exists(endpoint.address)) return;
    const auto target = run.open_target(endpoint);
    // This refuses a newer format.
    std::ignore = target->inspect(stored.target_table);
    if (stored.load) target->drop_stage(stored.target_table, stored.load->stage);
    if (!keeps_declaration) target->forget(stored.target_table, stored.id);
  });
  if (!cleaned && stored.committed)
    run.context().notify(fmt("could not remove the position of {} from {}", stored.name, stored.target_location));
  Ledger(run.duckdb(), stored.id).drop();
  keep_rejected_values(run.duckdb(), stored.id, "none");
  run.catalog().erase<LoadReport>(id);
  if (stored.has_outbox()) run.catalog().erase<Cursor>(stored.target_table.name);
  keeps_declaration ? run.catalog().put(as_declared(stored)) : run.catalog().erase<Subscription>(id);
}

}  // namespace

std::vector<Subscription> find_subscriptions(Catalog& catalog, const Strings& names) {
  std::vector<Subscription> all =
      catalog.select<Subscription>([](const Subscription& each) { return !each.is_mirror; });
  std::ranges::sort(all, {}, &Subscription::name);
  if (names.empty()) return all;
  std::vector<Subscription> found;
  for (const std::string& name : names) {
    const auto match = std::ranges::find_if(all, [&](const Subscription& each) { return same_name(each.name, name); });
    if (match == all.end()) {
      Strings known;
      for (const Subscription& each : all) known.push_back(each.name);
      const auto suggestion = nearest(name, known);
      throw usage_error(fmt("there is no subscription {}", name),
                        suggestion ? fmt("did you mean {}?", *suggestion) : "`spile status` lists them");
    }
    if (!std::ranges::contains(found, match->id, &Subscription::id)) found.push_back(*match);
  }
  return found;
}

void remove_subscription(Run& run, const Subscription& subscription, bool force) {
  tear_down(run, subscription.id, false, force);
}

void unload_subscription(Run& run, const Subscription& subscription) {
  run.catalog().update<Subscription>(subscription.id, [&](Subscription& each) {
    if (!each.declaration) each.declaration = {run.catalog().get<SourceRecord>(each.source_id).sealed_connection};
  });
  tear_down(run, subscription.id, true, false);
}

void undo_setup(Run& run, const Subscription& subscription) {
  tear_down(run, subscription.id, subscription.dropping ? subscription.resetting : subscription.declaration.has_value(),
            false, false);
}

void remove_leftovers(Run& run) {
  const auto is_leftover = [&](const Subscription& each) {
    if (each.is_mirror || each.dropping || each.is_only_declared()) return each.dropping;
    return !each.committed && !each.attempt && (!each.load || each.load->ranges.empty()) &&
           largest_mirror_rows(run.catalog(), each.queue_id) <= settings().chunk_rows;
  };
  for (const Subscription& subscription : run.catalog().select<Subscription>(is_leftover)) {
    // A set-up that is still running holds its lock.
    const auto table = run.engine().try_lock({table_lock(subscription)});
    const auto current = run.catalog().find<Subscription>(subscription.id);
    if (table && current && is_leftover(*current)) best_effort([&] { undo_setup(run, *current); });
  }
  for (const SourceRecord& source : run.catalog().select<SourceRecord>())
    best_effort([&] { release_captures(run, source.id); });
}

}  // namespace spile
