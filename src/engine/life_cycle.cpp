#include "engine/life_cycle.h"

#include <algorithm>

#include "engine/expressions.h"
#include "engine/machine.h"
#include "engine/removal.h"
#include "engine/scheduler.h"
#include "engine/setup.h"
#include "engine/supervision.h"

namespace spile {
namespace {

constexpr double default_interval_seconds = 60;
constexpr double shortest_interval_seconds = 0.05;
constexpr double longest_interval_seconds = 366 * 86'400;

std::string statement(const Subscription& subscription, std::string_view action) {
  return fmt("ALTER REMOTE SUBSCRIPTION {} {}", quote_name(subscription.name), action);
}

Error wrong_state(const Subscription& subscription, std::string_view action, std::string_view meaning,
                  const std::string& hint) {
  return Error(fmt("{} is not possible: the subscription {} is in the state {}, {}", action, subscription.name,
                   state_name(subscription), meaning),
               hint);
}

/// Finishes a RESET that was cut off.
Subscription find_subscription(Run& run, const std::string& name) {
  Subscription subscription = find_subscriptions(run.catalog(), {name})[0];
  if (!subscription.dropping) return subscription;
  const auto lock = run.engine().lock({table_lock(subscription)}, run.cancellation());
  if (const auto stored = run.catalog().find<Subscription>(subscription.id); stored && stored->dropping)
    undo_setup(run, *stored);
  return find_subscriptions(run.catalog(), {name})[0];
}

Subscription loaded_subscription(Run& run, const std::string& name, std::string_view action) {
  Subscription subscription = find_subscription(run, name);
  if (subscription.committed || subscription.attempt) return subscription;
  throw wrong_state(subscription, action, "so its initial load has not finished",
                    "first run " + statement(subscription, "QUEUE"));
}

ObjectOutcome run_statement(Run& run, const Subscription& subscription, const OnPlanned& on_planned = {}) {
  const auto outcomes = supervise(run, {subscription}, Trigger::statement, {}, [&](const Limits& limits) {
    return replicate_stored(run, {subscription}, true, limits, on_planned);
  });
  if (outcomes.empty())
    throw Error(fmt("another session has queued, reset or dropped {} meanwhile", subscription.name),
                "M_REMOTE_SUBSCRIPTIONS shows its state");
  if (outcomes[0].error) throw Error(*outcomes[0].error);
  return outcomes[0];
}

void check_interval(double seconds) {
  if (seconds >= shortest_interval_seconds && seconds <= longest_interval_seconds) return;
  throw Error(fmt("the interval cannot be {} seconds", seconds),
              fmt("give from {} seconds to a year", shortest_interval_seconds));
}

void take_query(Run& run, Subscription& subscription, const SubscriptionQuery& query) {
  const auto connection = run.catalog().get<StoredConnection>(query.table.connection);
  subscription.object = query.table.object;
  subscription.is_of_view = query.table.is_view;
  subscription.declaration = {run.seal(connection.id), query.table.name, query.text};
  subscription.definition = {
      .client = connection.client,
      .row_images = subscription.definition.tracking.mode == Tracking::Mode::history && !query.table.is_view,
      .cds_paths = connection.cds_paths,
      .parameters = query.table.parameters,
      .session = query.table.session,
      .tracking = subscription.definition.tracking,
      .polling = connection.polling,
      .archiving_users = connection.archiving_users,
      .schema_changes = subscription.definition.schema_changes};
  SourceLink source(run, connection.id);
  interpret_query(source, subscription, query.outputs, query.where, {query.alias, query.table.name});
}

/// The queue may have lost columns meanwhile, so the next job compares.
void restore_definition(Run& run, const Subscription& old) {
  const auto lock = run.engine().lock({table_lock(old)}, run.cancellation());
  const auto failed = run.catalog().get<Subscription>(old.id);
  TargetLink target(run, run.target_endpoint(old));
  if (failed.load) target.target().drop_stage(old.target_table, failed.load->stage);
  SourceLink source(run, run.workspace().secrets().open(old.declaration.value_or(*failed.declaration).sealed_source));
  std::list<Job> jobs;
  Job& job = jobs.emplace_back(old);
  plan_subscription(source, target, job, true);
  job.subscription.needs_load = old.needs_load;
  job.subscription.may_overwrite = old.may_overwrite;
  job.subscription.needs_repair = true;
  record_jobs(source, jobs);
}

void make_empty_table(Job& job, Target& target) {
  const std::string stage = random_hex(12);
  target.create_stage(job.plan.layout, stage);
  const std::shared_ptr<void> drop_stage(
      nullptr, [&](void*) { best_effort([&] { target.drop_stage(job.plan.layout.table, stage); }); });
  if (job.target.exists) return;
  const auto writer = target.begin();
  writer->write({.layout = job.plan.layout,
                 .stage = stage,
                 .before = job.target,
                 .position = {job.subscription.id, 0, random_hex(16)}});
  writer->commit();
}

}  // namespace

void create_subscription(Run& run, const SubscriptionDeclaration& declaration) {
  TargetLink target(run,
                    declaration.target.empty() ? run.workspace().local_target() : run.endpoint(declaration.target));
  if (declaration.name.empty() || declaration.target_table.name.starts_with("_spile_")) {
    throw Error("a subscription needs a name, and a target table whose name does not start with _spile_",
                "choose other names");
  }
  Job job{{.id = random_hex(12),
           .name = declaration.name,
           .definition = {.tracking = declaration.tracking, .schema_changes = declaration.schema_changes},
           .sealed_target = declaration.target.empty() ? "" : run.seal(declaration.target),
           .target_location = target.endpoint().location,
           .target_table = target.target().resolve(declaration.target_table)}};
  Subscription& subscription = job.subscription;
  Tracking& tracking = subscription.definition.tracking;
  if (tracking.mode == Tracking::Mode::history && tracking.sequence.empty()) tracking.sequence = "CHANGE_SEQUENCE";
  const auto refuse_clash = [&] {
    run.catalog().for_each<Subscription>([&](const Subscription& other) {
      if (same_name(other.name, subscription.name))
        throw Error(fmt("there is a subscription {} already", other.name), "choose another name, or drop that one");
      if (table_lock(other) != table_lock(subscription)) return;
      throw Error(fmt("the subscription {} writes the table {} already", other.name, other.target_table.name),
                  "choose another TARGET TABLE");
    });
  };
  refuse_clash();
  const auto lock = run.engine().lock({table_lock(subscription), name_lock(subscription.name)}, run.cancellation());
  refuse_clash();

  take_query(run, subscription, declaration.query);
  SourceLink source(run, subscription);
  // Rows in the table stop only the QUEUE, so that it may be emptied in between.
  plan_subscription(source, target, job, true);
  subscription.may_overwrite = false;
  make_empty_table(job, target.target());
  run.catalog().put(subscription);
}

ObjectOutcome run_statement(Run& run, const std::string& name, const OnPlanned& on_planned) {
  return run_statement(run, find_subscription(run, name), on_planned);
}

ObjectOutcome queue_subscription(Run& run, const std::string& name) {
  const Subscription subscription = find_subscription(run, name);
  if (!subscription.needs_load && subscription.committed) {
    throw wrong_state(subscription, "QUEUE", "so it has had its initial load",
                      fmt("{} brings the changes; to load it again, first run {}",
                          statement(subscription, "DELTA LOAD"), statement(subscription, "RESET")));
  }
  return run_statement(run, subscription);
}

ObjectOutcome delta_load(Run& run, const std::string& name) {
  return run_statement(run, loaded_subscription(run, name, "DELTA LOAD"));
}

void distribute(Run& run, const std::string& name, std::optional<double> interval_seconds) {
  if (interval_seconds) check_interval(*interval_seconds);
  const bool is_served = run.engine().is_locked(scheduler_lock);
  const auto subscription =
      run.catalog().update<Subscription>(loaded_subscription(run, name, "DISTRIBUTE").id, [&](Subscription& each) {
        const double before = each.schedule.interval_seconds;
        const double interval = interval_seconds.value_or(before > 0 ? before : default_interval_seconds);
        each.schedule = {interval, true, schedule_time(), schedule_time()};
      });
  if (is_served) return;
  run.context().notify(fmt("nothing is running schedules: {} gets a job every {} seconds once `spile serve` runs",
                           subscription.name, subscription.schedule.interval_seconds));
  if (!is_suspended(run, subscription)) run_statement(run, subscription);
}

void set_interval(Run& run, const std::string& name, double interval_seconds) {
  check_interval(interval_seconds);
  run.catalog().update<Subscription>(find_subscription(run, name).id, [&](Subscription& each) {
    each.schedule.interval_seconds = interval_seconds;
    each.schedule.due_at = schedule_time() + interval_seconds;
  });
}

void reset_subscription(Run& run, const std::string& name) {
  const Subscription subscription = find_subscription(run, name);
  const auto lock = run.engine().lock({table_lock(subscription)}, run.cancellation());
  if (!run.catalog().get<Subscription>(subscription.id).is_only_declared()) unload_subscription(run, subscription);
}

std::optional<ObjectOutcome> refresh_definition(Run& run, const std::string& name,
                                                const std::optional<SubscriptionQuery>& query) {
  Subscription old = find_subscription(run, name);
  // The states that are on their way would be lost to a history. What stops this may be the reason for the refresh.
  if (old.committed && old.definition.tracking.mode == Tracking::Mode::history)
    best_effort([&] { run_statement(run, old); });
  {
    const auto lock = run.engine().lock({table_lock(old)}, run.cancellation());
    old = run.catalog().get<Subscription>(old.id);
    std::list<Job> jobs;
    Job& job = jobs.emplace_back(old);
    if (query) take_query(run, job.subscription, *query);
    SourceLink source = query ? SourceLink(run, query->table.connection) : SourceLink(run, old);
    TargetLink target(run, run.target_endpoint(old));
    plan_subscription(source, target, job, true);
    const bool is_its_table =
        job.target.position && job.target.position->subscription_id == old.id && !job.target.is_replaced;
    job.subscription.may_overwrite = old.committed && is_its_table;
    if (old.is_only_declared()) {
      store_job(run.catalog(), job);
      return std::nullopt;
    }
    record_jobs(source, jobs);
  }
  try {
    return run_statement(run, find_subscription(run, name));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::failed && query && old.committed) best_effort([&] { restore_definition(run, old); });
    throw;
  }
}

void drop_subscription(Run& run, const std::string& name, bool force) {
  const Subscription subscription = find_subscriptions(run.catalog(), {name})[0];
  const auto lock = run.engine().lock({table_lock(subscription)}, run.cancellation());
  remove_subscription(run, subscription, force);
}

std::string state_name(const Subscription& subscription) {
  if (subscription.dropping) return "DROPPING";
  if (subscription.is_only_declared()) return "CREATED";
  if (subscription.needs_load || !subscription.committed) return "MAT_START_BEG_MARKER";
  return subscription.schedule.is_on ? "APPLY_CHANGE_DATA" : "MAT_COMP_BEG_MARKER";
}

std::string source_connection(Run& run, const Subscription& subscription) {
  const std::string sealed =
      subscription.declaration
          ? subscription.declaration->sealed_source
          : run.catalog().find<SourceRecord>(subscription.source_id).value_or(SourceRecord()).sealed_connection;
  return sealed.empty() ? "" : run.stored_connection(run.workspace().secrets().open(sealed)).id;
}

bool is_suspended(Run& run, const Subscription& subscription) {
  const auto suspended =
      run.catalog().select<StoredConnection>([](const StoredConnection& each) { return each.suspended; });
  return std::ranges::any_of(suspended, [&](const StoredConnection& connection) {
    bool is_its_source = false;
    best_effort([&] { is_its_source = SourceLink(run, connection.id).id() == subscription.source_id; });
    return is_its_source;
  });
}

}  // namespace spile
