#include "engine/installation.h"

#include <algorithm>

#include "engine/capture_options.h"
#include "engine/definer.h"
#include "engine/drain.h"
#include "engine/setup.h"
#include "engine/supervision.h"
#include "engine/wanted.h"

namespace spile {
namespace {

std::vector<CaptureSpec> requested_captures(SourceLink& link, const ReplicateRequest& request) {
  Run& run = link.run();
  if (request.log_schema) link.choose_log_schema(*request.log_schema);
  std::map<std::string, Wanted> wanted = wanted_queues(run.catalog(), link.planned_id());
  Strings chosen;
  for (auto& [id, each] : wanted) {
    if (!request.objects.empty() || each.queue.polling.is_on()) continue;
    // A trigger that names a column which an upgrade has renamed would fail every write.
    Table& table = each.queue.table;
    table = dictionary::Dictionary(link.source()).describe(table.name, table.key);
    for (const std::string& name : table.key) {
      if (find_column(table.columns, name) != nullptr) continue;
      throw Error(fmt("the key column {} of {} was renamed or dropped", name, table.name.display()),
                  "name the table, and load it again with `spile replicate --reload`");
    }
    chosen.push_back(id);
  }
  Definer definer(link, {}, request);
  for (const std::string& typed : request.objects) {
    for (const FoundObject& object : definer.find(typed)) {
      Job job{{.definition = default_definition(run.stored_connection(request.source))}};
      job.subscription.definition.polling = {};
      job.plan.table = definer.define(job, object);
      for (const Table& table : captured_tables(job)) {
        link.source().capturer().check(table);
        const std::string id = link.queue_id(table);
        wanted[id].queue = {id, link.planned_id(), table};
        wanted[id].add(job.subscription.definition);
        if (!contains(chosen, id)) chosen.push_back(id);
      }
    }
  }
  if (chosen.empty())
    throw usage_error("no subscription of this workspace needs triggers in that source", "name the tables or views");
  std::vector<CaptureSpec> captures;
  for (const std::string& id : chosen) captures.push_back(wanted[id].capture());
  return captures;
}

Marker unclaimed_marker(SourceLink& link) {
  return {link.planned_id(), 0, Marker::unclaimed, link.run().workspace().folder()};
}

/// The captured tables, and the dictionary's tables beside them.
std::vector<ObjectName> tables_to_read(Source& source, const std::vector<CaptureSpec>& captures) {
  std::set<ObjectName> tables;
  for (const CaptureSpec& capture : captures) tables.insert(capture.table.name);
  for (const ObjectInfo& object : source.objects("DD*")) {
    const auto is_beside = [&](const CaptureSpec& each) { return each.table.name.schema == object.name.schema; };
    if (contains(dictionary::table_names(), upper(object.name.name)) && std::ranges::any_of(captures, is_beside))
      tables.insert(object.name);
  }
  return {std::from_range, tables};
}

/// Where DDL commits by itself, an install that fails has made a part of the capture.
void install_or_undo(SourceLink& link, const std::string& connection, const Home& home, const CaptureSpec& capture) {
  Capturer& capturer = link.source().capturer();
  const bool is_new = !std::ranges::contains(capturer.installed(home), capture.name, &InstalledCapture::name);
  try {
    capturer.install(home, unclaimed_marker(link), capture);
  } catch (const Error&) {
    if (!is_new) throw;
    const bool home_is_used = !link.id().empty();
    link.disconnect();
    best_effort([&] {
      Context context = link.run().context();
      context.cancellation = {};
      Run uncancelled(link.run().engine(), std::move(context));
      SourceLink again(uncancelled, connection);
      Capturer& undoing = again.source().capturer();
      undoing.remove(home, capture.name);
      if (!home_is_used && undoing.installed(home).empty()) undoing.remove_home(home);
    });
    throw;
  }
}

}  // namespace

CaptureScript capture_script(Run& run, const ReplicateRequest& request, std::string user) {
  SourceLink link(run, request.source);
  const std::vector<CaptureSpec> captures = requested_captures(link, request);
  Capturer& capturer = link.source().capturer();
  const Home home = link.planned_home(captures[0].table.name.schema);
  if (user.empty()) user = capturer.user();

  Strings grants;
  Strings install = capturer.home_statements(home, unclaimed_marker(link));
  Strings remove;
  for (const CaptureSpec& capture : captures) {
    add_missing(grants, capturer.grant_statements(home, capture.table.name, user));
    install.append_range(capturer.install_statements(home, capture));
    remove.append_range(capturer.remove_statements(home, capture));
  }
  install.append_range(capturer.use_statements(home, captures, tables_to_read(link.source(), captures), user));
  const auto is_chosen = [&](const InstalledCapture& each) {
    return std::ranges::contains(captures, each.name, &CaptureSpec::name);
  };
  if (std::ranges::all_of(capturer.installed(home), is_chosen))
    remove.append_range(capturer.remove_home_statements(home));
  // Those databases grant rights on a whole schema, which must not be SAP's.
  const auto is_at_home = [&](const CaptureSpec& each) { return each.table.name.schema == home.schema; };
  if (link.endpoint().system == Endpoint::System::odbc && capturer.has_schemas() &&
      std::ranges::any_of(captures, is_at_home))
    grants.clear();
  return {grants.empty() ? "" : capturer.script(grants), capturer.script(install), capturer.script(remove)};
}

Installed install_captures(Run& run, const ReplicateRequest& request) {
  SourceLink link(run, request.source);
  Catalog& catalog = run.catalog();
  const std::vector<CaptureSpec> captures = requested_captures(link, request);
  Installed result;
  {
    const auto lock = link.lock();
    link.accept_new_home();
    link.check_marker();
    Capturer& capturer = link.source().capturer();
    const Home home = link.planned_home(captures[0].table.name.schema);
    for (const CaptureSpec& capture : captures) {
      result.tables.push_back(capture.table.name);
      if (catalog.find<Queue>(capture.name)) {
        catalog.update<Queue>(capture.name, [](Queue& queue) { queue.removed = false; });
      } else {
        capturer.check_rights(capture.table);
        install_or_undo(link, request.source, home, capture);
      }
    }
    // With this command's connection, which may have more rights than that of the subscriptions.
    const Drained drained = link.id().empty() ? Drained() : drain(link);
    for (const CaptureSpec& capture : captures) {
      if (drained.failures.contains(capture.name)) throw Error(drained.failures.at(capture.name));
    }
  }

  std::map<std::string, std::vector<Subscription>> by_target;
  for (Subscription& each : catalog.select<Subscription>([](const Subscription& one) {
         return !one.is_mirror && !one.has_outbox() && !one.dropping && one.committed;
       })) {
    const Strings queues = feeding_queues(catalog, each.queue_id);
    if (std::ranges::any_of(captures, [&](const CaptureSpec& capture) { return contains(queues, capture.name); }))
      by_target[each.target_location].push_back(std::move(each));
  }
  for (const auto& [location, group] : by_target) {
    result.outcomes.append_range(supervise(run, group, Trigger::command, request.limits, [&](const Limits& limits) {
      return replicate_stored(run, group, true, limits);
    }));
  }
  return result;
}

}  // namespace spile
