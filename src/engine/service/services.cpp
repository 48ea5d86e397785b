#include "engine/service/services.h"

#include <algorithm>

#include "engine/capture_options.h"
#include "engine/cursor.h"
#include "engine/definer.h"
#include "engine/life_cycle.h"
#include "engine/queue.h"

namespace spile::service {
namespace {

constexpr std::size_t max_name_length = 48;
constexpr int max_flushes = 20;

std::string subscription_name(const Service& service) { return "service/" + service.name; }

Engine::Claim lock_service(Run& run, const std::string& name) {
  return run.engine().lock({"service " + lower(name)}, run.cancellation());
}

void take_settings(Service& service, const Settings& settings) {
  service.description = settings.description.value_or(service.description);
  service.has_initial_load = settings.has_initial_load.value_or(service.has_initial_load);
  service.allows_mcp = settings.allows_mcp.value_or(service.allows_mcp);
  service.mcp_description = settings.mcp_description.value_or(service.mcp_description);
  if (settings.drops_target) service.sealed_target = service.target_table = "";
}

/// Lays the request over the service's definition, and returns its object as it is now.
Table define(Run& run, Service& service, const ReplicateRequest& request) {
  SourceLink source(run, run.workspace().secrets().open(service.sealed_source));
  Definer definer(source, {}, request);
  FoundObject object{service.object, service.is_of_view};
  if (!request.objects.empty()) {
    const std::vector<FoundObject> found = definer.find(request.objects[0]);
    if (found.size() > 1)
      throw usage_error(fmt("{} matches {} objects", request.objects[0], found.size()), "a service has one");
    object = found[0];
  }
  Job job{{.definition = service.definition}};
  Table table = definer.define(job, object);
  service.object = object.name;
  service.is_of_view = object.is_view;
  service.definition = job.subscription.definition;
  bound_filter(table, {}, service.definition.where);
  if (service.definition.tracking.mode != Tracking::Mode::none && service.sealed_target.empty())
    throw usage_error("an answer has no rows that could stay",
                      "leave out --archived; an archived row comes with the operation M");
  return table;
}

void take_request(Run& run, Service& service, const ReplicateRequest& request) {
  if (!request.source.empty()) service.sealed_source = run.seal(request.source, service.sealed_source);
  if (!request.target.empty()) {
    std::ignore = run.endpoint(request.target);
    service.sealed_target = run.seal(request.target, service.sealed_target);
  }
  service.target_table = request.table.value_or(service.target_table);
  define(run, service, request);
}

bool has_same_rows(const Service& left, const Service& right) {
  const auto rows = [](const Service& each) {
    const Definition& definition = each.definition;
    return std::tie(each.sealed_source, each.sealed_target, each.target_table, each.object, definition.client,
                    definition.columns, definition.where, definition.key, definition.stored_types,
                    definition.parameters, definition.session, definition.row_images, definition.polling,
                    definition.archiving_users, definition.tracking.mode, definition.cds_paths);
  };
  return rows(left) == rows(right);
}

void remove_subscription_of(Run& run, const Service& service, bool force) {
  const CursorTurn turn(run, cursor_id(service));
  for (const Subscription& each : run.catalog().select<Subscription>(
           [&](const Subscription& one) { return one.name == subscription_name(service); }))
    drop_subscription(run, each.name, force);
}

/// The queue's records lack a new column, so they must all be in the outbox when the queue is widened.
void change_columns(Run& run, const Service& service, const Table& table, const Strings& kept, const Strings& added) {
  Catalog& catalog = run.catalog();
  CursorTurn turn(run, cursor_id(service));
  const std::string id = subscription_of(catalog, service).value().id;
  catalog.update<Subscription>(id, [&](Subscription& each) { each.definition.columns = kept; });
  for (int flush = 0;; ++flush) {
    if (flush == max_flushes) throw Error("other jobs keep bringing changes", "try again", ErrorKind::locked);
    try {
      turn.fetch(run, request_of(run, service), {});
    } catch (const Error& error) {
      if (!error.hint().contains("--reload")) throw;
      throw Error(error.what(), "`spile service reset` starts over with the columns as they are now", error.kind());
    }
    if (added.empty()) return;
    const auto subscription = catalog.get<Subscription>(id);
    const auto lock = SourceLink(run, subscription).lock();
    if (!catalog.versions(subscription.queue_id, subscription.held_version(), last_version).empty()) continue;
    catalog.update<Subscription>(id, [&](Subscription& each) {
      each.definition.columns = column_names(table.columns);
      each.reads = each.definition.columns;
    });
    return;
  }
}

}  // namespace

Service find_service(Catalog& catalog, const std::string& name) {
  auto found = catalog.find<Service>(lower(name));
  if (!found) throw usage_error("there is no service " + name, "`spile service list` shows them");
  return std::move(*found);
}

std::string cursor_id(const Service& service) { return digest("service " + service.id, 20); }

std::optional<Subscription> subscription_of(Catalog& catalog, const Service& service) {
  auto found = catalog.select<Subscription>(
      [&](const Subscription& each) { return each.name == subscription_name(service) && !each.dropping; });
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

ReplicateRequest request_of(Run& run, const Service& service) {
  Secrets& secrets = run.workspace().secrets();
  const Definition& definition = service.definition;
  ReplicateRequest request{.source = secrets.open(service.sealed_source),
                           .objects = {service.object.display()},
                           .target = service.sealed_target.empty() ? "" : secrets.open(service.sealed_target),
                           .name = subscription_name(service)};
  if (!service.target_table.empty()) request.table = service.target_table;
  if (subscription_of(run.catalog(), service)) return request;
  request.first_definition = definition;
  // A consumer must get no delete outside its filter, and only a load tells which rows are in it.
  request.first_definition->is_delta_only =
      !service.has_initial_load && (definition.where.empty() || !service.sealed_target.empty());
  if (definition.columns.empty() && service.sealed_target.empty()) {
    Service described = service;
    request.first_definition->columns = column_names(define(run, described, {}).columns);
  }
  if (service.is_of_view) request.cds_paths = definition.cds_paths;
  return request;
}

Service add_service(Run& run, const std::string& name, const Settings& settings, const ReplicateRequest& request) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (name.empty() || name.size() > max_name_length || !std::ranges::all_of(name, is_plain))
    throw usage_error("a service's name has up to 48 letters, digits, _ and -", "choose another");
  const auto lock = lock_service(run, name);
  if (run.catalog().find<Service>(lower(name)))
    throw usage_error(fmt("there is a service {} already", name), "edit it, or choose another name");
  Service service{
      .id = lower(name), .name = name, .definition = default_definition(run.stored_connection(request.source))};
  take_settings(service, settings);
  take_request(run, service, request);
  run.catalog().put(service);
  return service;
}

Service edit_service(Run& run, const std::string& name, const Settings& settings, const ReplicateRequest& request) {
  const auto lock = lock_service(run, name);
  const Service old = find_service(run.catalog(), name);
  Service service = old;
  take_settings(service, settings);
  take_request(run, service, request);
  if (subscription_of(run.catalog(), old) && (request.reload || !has_same_rows(old, service))) {
    if (!request.reload)
      throw usage_error(fmt("the service {} has run, and this changes its rows, columns or capture", old.name),
                        "--reload accepts that; its next run is then a first one");
    remove_subscription_of(run, old, false);
  }
  run.catalog().put(service);
  return service;
}

void reset_service(Run& run, const std::string& name, bool force) {
  const auto lock = lock_service(run, name);
  remove_subscription_of(run, find_service(run.catalog(), name), force);
}

void drop_service(Run& run, const std::string& name, bool force) {
  reset_service(run, name, force);
  Catalog& catalog = run.catalog();
  // A later service of that name is not the one that a token was made for.
  catalog.together([&] {
    catalog.erase<Service>(lower(name));
    for (const Token& token :
         catalog.select<Token>([&](const Token& each) { return contains(each.services, lower(name)); }))
      catalog.update<Token>(token.id, [&](Token& each) { std::erase(each.services, lower(name)); });
  });
}

Refreshed refresh_service(Run& run, const std::string& name) {
  const auto lock = lock_service(run, name);
  Service service = find_service(run.catalog(), name);
  Service whole = service;
  whole.definition.columns.clear();
  const Table table = define(run, whole, {});
  const auto subscription = subscription_of(run.catalog(), service);
  Strings kept = subscription && !subscription->definition.columns.empty() ? subscription->definition.columns
                                                                           : service.definition.columns;
  const auto is_gone = [&](const std::string& column) { return find_column(table.columns, column) == nullptr; };
  Refreshed result;
  std::ranges::copy_if(kept, std::back_inserter(result.removed), is_gone);
  std::erase_if(kept, is_gone);
  if (kept.empty() && !result.removed.empty()) kept = table.key;
  if (service.definition.columns.empty() && !kept.empty())
    std::ranges::copy_if(column_names(table.columns), std::back_inserter(result.added),
                         [&](const std::string& column) { return !contains(kept, column); });

  if (subscription && subscription->has_outbox()) {
    change_columns(run, service, table, kept, result.added);
  } else if (subscription) {
    run.catalog().update<Subscription>(subscription->id, [&](Subscription& each) { each.definition.columns = kept; });
  }
  if (!service.definition.columns.empty())
    run.catalog().update<Service>(service.id, [&](Service& each) { each.definition.columns = kept; });
  return result;
}

}  // namespace spile::service
