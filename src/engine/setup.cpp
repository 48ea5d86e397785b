#include "engine/setup.h"

#include <algorithm>
#include <ranges>

#include "base/settings.h"
#include "engine/capture_options.h"
#include "engine/definer.h"
#include "engine/removal.h"
#include "engine/view/definition.h"
#include "target/append/append_target.h"

namespace spile {
namespace {

/// Throws unless the rows of the target table are this subscription's to replace.
void check_ownership(Job& job, const Endpoint& target) {
  Subscription& subscription = job.subscription;
  const TargetTable& table = job.target;
  if (subscription.may_overwrite || !table.has_rows) return;
  const auto refusal = [&](const char* whose) {
    return Error(fmt("the target table {} holds {}", table.name.display(), whose),
                 subscription.declaration
                     ? "empty it with TRUNCATE, or choose another TARGET TABLE"
                     : "replace them with --reload, empty the table with TRUNCATE, or choose another with --table");
  };
  if (table.position && table.position->subscription_id != subscription.id)
    throw refusal("the rows of another subscription or workspace");
  // A RESET leaves the position. In a database, rows in a table that Spile left empty are someone else's.
  subscription.may_overwrite =
      subscription.needs_load && table.position && (table.rows > 0 || is_appended_to(target)) && !table.disturbed;
  if (table.is_replaced || (subscription.needs_load && !subscription.may_overwrite))
    throw refusal("rows that this subscription did not write");
}

/// `plan` may refuse the job.
void add_job(Setup& setup, Subscription subscription, const std::function<void(Job&)>& plan) {
  Job job{std::move(subscription)};
  try {
    plan(job);
    setup.jobs.push_back(std::move(job));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed && error.kind() != ErrorKind::locked) throw;
    job.error = error;
    setup.refused.push_back(std::move(job));
  }
}

class RequestPlanner {
 public:
  RequestPlanner(SourceLink& source, TargetLink& target, const ReplicateRequest& request)
      : run_(source.run()),
        source_(source),
        target_(target),
        request_(request),
        definer_(source, target.endpoint().location, request) {}

  Setup plan() {
    std::vector<FoundObject> objects;
    for (const std::string& typed : request_.objects) {
      for (FoundObject& object : definer_.find(typed)) {
        if (!std::ranges::contains(objects, object)) objects.push_back(std::move(object));
      }
    }
    if (objects.size() > 1 && (request_.table || request_.name)) {
      throw usage_error("--table and --name are for one object", "run one command for each object");
    }
    std::vector<ObjectName> tables;
    Strings locks;
    for (const FoundObject& object : objects) {
      const ObjectName table = target_table(object.name);
      locks.push_back(table_lock(target_.endpoint().location, table));
      if (std::ranges::contains(tables, table)) {
        throw usage_error(fmt("two of the objects would be written to the table {}", table.name),
                          "replicate one of them alone, with --table");
      }
      tables.push_back(table);
    }

    Setup setup{run_.engine().lock(locks, run_.cancellation())};
    for (std::size_t index = 0; index < objects.size(); ++index) {
      Subscription subscription = subscription_for(objects[index].name, tables[index]);
      if (contains(request_.followed, subscription.name) && !run_.catalog().find<Subscription>(subscription.id))
        continue;
      add_job(setup, std::move(subscription), [&](Job& job) { plan_job(job, objects[index]); });
    }
    check_parameters(setup);
    setup.names = std::move(taken_names_);
    return setup;
  }

  void plan_job(Job& job, const FoundObject& object) {
    Subscription& subscription = job.subscription;
    inspect_target(job, target_.target());
    const Subscription old = subscription;
    const Table table = definer_.define(job, object);
    if (request_.reload) {
      subscription.needs_load = true;
      subscription.may_overwrite = true;
    } else if (old.committed || old.declaration) {
      definer_.check_unchanged(old, job, table);
    }
    check_ownership(job, target_.endpoint());
    job.plan = make_plan(table, subscription, job.target, target_.target());
    if (subscription.needs_load && !subscription.definition.polling.is_on()) {
      for (const Table& captured : captured_tables(job)) check_capture(captured);
    }
    subscription.reads = column_names(job.plan.reads);
    if (!request_.target.empty()) subscription.sealed_target = run_.seal(request_.target, subscription.sealed_target);
  }

 private:
  void check_capture(const Table& table) {
    Capturer& capturer = source_.source().capturer();
    if (!capturer.has_triggers(source_.planned_home(table.name.schema), source_.queue_id(table)))
      capturer.check_rights(table);
    capturer.check(table);
  }

  std::vector<Subscription> named(const std::string& name) {
    return run_.catalog().select<Subscription>([&](const Subscription& each) { return same_name(each.name, name); });
  }

  /// One command may give the parameters of several views.
  void check_parameters(const Setup& setup) const {
    if (!setup.refused.empty()) return;
    for (const std::string& name : std::views::keys(request_.parameters)) {
      const auto has_it = [&](const Job& job) {
        return job.view && std::ranges::any_of(job.view->plan.parameters,
                                               [&](const std::string& each) { return same_name(each, name); });
      };
      if (std::ranges::none_of(setup.jobs, has_it))
        throw usage_error("no view of this command has a parameter " + name,
                          "check its spelling against the view's text");
    }
  }

  ObjectName target_table(const ObjectName& object) {
    if (request_.table) {
      const std::size_t dot = request_.table->find('.');
      const ObjectName table = dot == std::string::npos
                                   ? ObjectName{{}, *request_.table}
                                   : ObjectName{request_.table->substr(0, dot), request_.table->substr(dot + 1)};
      if (table.name.empty() || table.name.starts_with("_spile_"))
        throw usage_error("--table needs a name that does not start with _spile_", "write NAME or SCHEMA.NAME");
      return target_.target().resolve(table);
    }
    for (const Subscription& stored : named(request_.name.value_or(""))) {
      if (stored.object == object && stored.target_location == target_.endpoint().location) return stored.target_table;
    }
    return target_.target().resolve({{}, object.name});
  }

  Subscription subscription_for(const ObjectName& object, const ObjectName& table) {
    const std::string& location = target_.endpoint().location;
    const bool any_case = target_.endpoint().system == Endpoint::System::duckdb;
    auto stored = run_.catalog().select<Subscription>([&](const Subscription& each) {
      return each.target_location == location &&
             (any_case ? same_name(each.target_table.quoted(), table.quoted()) : each.target_table == table);
    });
    if (!stored.empty() && stored[0].dropping) {
      undo_setup(run_, stored[0]);
      return subscription_for(object, table);
    }
    if (!stored.empty() && request_.first_definition && stored[0].name != request_.name) {
      throw usage_error(fmt("the subscription {} writes {} in {} already", stored[0].name, table.name, location),
                        "choose another --table");
    }
    Subscription subscription = stored.empty()
                                    ? Subscription{.id = random_hex(12),
                                                   .object = object,
                                                   .definition = request_.first_definition.value_or(
                                                       default_definition(run_.stored_connection(request_.source))),
                                                   .target_location = location,
                                                   .current_at = wall_clock_seconds()}
                                    : stored[0];
    subscription.target_table = table;
    if (request_.name) {
      const auto others = named(*request_.name);
      if (request_.name->empty()) throw usage_error("--name is empty", "give a name, or leave the option out");
      if (!others.empty() && others[0].id != subscription.id) {
        throw usage_error(fmt("the name {} belongs to the subscription that writes {} in {}", others[0].name,
                              others[0].target_table.name, others[0].target_location),
                          "choose another --name");
      }
      if (others.empty() && !taken_names_.emplace_back(run_.engine().try_lock({name_lock(*request_.name)})))
        throw usage_error(fmt("another command is making a subscription named {}", *request_.name),
                          "choose another --name");
      subscription.name = *request_.name;
    }
    if (subscription.name.empty()) subscription.name = claim_free_name(run_, object.name, taken_names_);
    return subscription;
  }

  Run& run_;
  SourceLink& source_;
  TargetLink& target_;
  const ReplicateRequest& request_;
  Definer definer_;
  std::vector<Engine::Claim> taken_names_;
};

}  // namespace

std::string claim_free_name(Run& run, const std::string& wanted, std::vector<Engine::Claim>& claims) {
  for (int number = 1;; ++number) {
    std::string name = number == 1 ? wanted : fmt("{}_{}", wanted, number);
    Engine::Claim claim = run.engine().try_lock({name_lock(name)});
    const auto has_it = [&](const Subscription& each) { return same_name(each.name, name); };
    if (!claim || !run.catalog().select<Subscription>(has_it).empty()) continue;
    claims.push_back(std::move(claim));
    return name;
  }
}

Setup plan_request(SourceLink& source, TargetLink& target, const ReplicateRequest& request) {
  return RequestPlanner(source, target, request).plan();
}

void plan_subscription(SourceLink& source, TargetLink& target, Job& job, bool reload) {
  const ReplicateRequest request{.reload = reload};
  RequestPlanner(source, target, request).plan_job(job, {job.subscription.object, job.subscription.is_of_view});
}

Setup plan_stored(SourceLink& source, TargetLink& target, const std::vector<Subscription>& subscriptions,
                  bool reads_definitions) {
  Run& run = source.run();
  Strings locks;
  for (const Subscription& subscription : subscriptions) locks.push_back(table_lock(subscription));
  Setup setup{run.engine().lock(locks, run.cancellation())};
  const ReplicateRequest request;
  RequestPlanner planner(source, target, request);
  for (const Subscription& wanted : subscriptions) {
    auto stored = run.catalog().find<Subscription>(wanted.id);
    if (!stored || stored->dropping || stored->is_only_declared() != wanted.is_only_declared()) continue;
    add_job(setup, std::move(*stored), [&](Job& job) {
      if (!reads_definitions) {
        inspect_target(job, target.target());
        check_ownership(job, target.endpoint());
        return;
      }
      try {
        planner.plan_job(job, {job.subscription.object, job.subscription.is_of_view});
      } catch (const Error& error) {
        // Nobody has typed anything now.
        if (error.kind() != ErrorKind::usage) throw;
        throw Error(error.what(), fmt("ALTER REMOTE SUBSCRIPTION {} REFRESH DEFINITION accepts its object as it is now",
                                      quote_name(wanted.name)));
      }
    });
  }
  return setup;
}

std::vector<Table> captured_tables(const Job& job) {
  return job.view ? job.view->source_tables : std::vector{job.plan.table};
}

void record_jobs(SourceLink& source, std::list<Job>& jobs) {
  if (jobs.empty()) return;
  Catalog& catalog = source.run().catalog();
  const auto lock = source.lock();
  source.check_marker();
  catalog.together([&] {
    source.record_source(captured_tables(jobs.front()).front().name.schema);
    for (Job& job : jobs) {
      Subscription& subscription = job.subscription;
      const std::string queue_id = job.view ? record_view(source, *job.view)
                                            : source.record_queue(job.plan.table, subscription.definition.polling);
      if (subscription.is_only_declared()) subscription.queued_at = subscription.current_at = wall_clock_seconds();
      // A view whose tables have other types is another view, and its queue knows nothing of what the target has.
      if (subscription.committed && subscription.queue_id != queue_id) subscription.needs_repair = true;
      subscription.source_id = source.id();
      subscription.queue_id = queue_id;
      store_job(catalog, job);
    }
  });
}

}  // namespace spile
