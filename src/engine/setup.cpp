#include "engine/setup.h"

#include <algorithm>
#include <ranges>

#include "base/settings.h"
#include "engine/expressions.h"
#include "engine/objects.h"
#include "engine/removal.h"
#include "engine/view/definition.h"

namespace spile {
namespace {

Strings exact_names(const Strings& typed, const Table& table) {
  Strings names;
  for (const std::string& name : typed) {
    const std::string& exact = require_column(table.columns, name, table.name.display()).name;
    if (!contains(names, exact)) names.push_back(exact);
  }
  return names;
}

bool same_names(const Strings& left, const Strings& right) {
  return std::ranges::is_permutation(left, right, same_name);
}

/// Two spellings of one filter are the same filter.
bool same_filter(const std::string& left, const std::string& right, const Table& table) {
  const auto sql = [&](const std::string& text) {
    return filter::to_sql(filter::bind(filter::parse(text), table.columns, table.name.display()), table.columns);
  };
  if (left == right) return true;
  const std::string wanted = sql(right);
  std::string stored;
  return best_effort([&] { stored = sql(left); }) && stored == wanted;
}

std::string assignments(const std::map<std::string, std::string>& values) {
  return join(values, ", ", [](const auto& each) { return each.first + "=" + each.second; });
}

/// Throws unless the rows of the target table are this subscription's to replace.
void check_ownership(Job& job) {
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
  // A RESET leaves the position.
  subscription.may_overwrite = subscription.needs_load && table.position && table.rows > 0 && !table.disturbed;
  if (table.is_replaced || (subscription.needs_load && !subscription.may_overwrite))
    throw refusal("rows that this subscription did not write");
}

/// Passing over --client would deliver the rows of all clients.
void refuse_unknown_client(const Table& table) {
  for (const char* name : {"MANDT", "CLIENT", "RCLNT"}) {
    const Column* column = table.client.empty() ? match_column(table.columns, name) : nullptr;
    if (column == nullptr || !column->abap_type.empty()) continue;
    throw Error(fmt("cannot tell whether {} is the client of {}, as it is not the first column of the key",
                    column->name, table.name.display()),
                fmt("put it first in --key, or filter on it with --where and give --client ''"));
  }
}

/// A misspelt name would leave the value that it was meant to replace.
void check_given_names(const View& view) {
  const Strings session_names = {"system_language", "system_date",  "user",      "user_date",
                                 "user_timezone",   "bs_system_id", "bs_zone_id"};
  for (const auto& [name, value] : view.options.session) {
    if (!contains(session_names, name))
      throw usage_error("there is no $session." + name, "--session takes " + join(session_names, ", "));
  }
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
      : run_(source.run()), source_(source), target_(target), request_(request), finder_(source.source()) {}

  Setup plan() {
    std::vector<FoundObject> objects;
    for (const std::string& typed : request_.objects) {
      for (FoundObject& object : finder_.find(typed, request_.cds_paths.value_or(stored_paths(typed)))) {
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
    return setup;
  }

  void plan_job(Job& job, const FoundObject& object) {
    Subscription& subscription = job.subscription;
    inspect_target(job, target_.target());
    const Subscription old = subscription;
    const Table table = define(job, object);
    if (request_.reload) {
      subscription.needs_load = true;
      subscription.may_overwrite = true;
    } else if (old.committed || old.declaration) {
      check_unchanged(old, job, table);
    }
    check_ownership(job);
    job.plan = make_plan(table, subscription, job.target, target_.target());
    if (subscription.needs_load) {
      for (const Table& captured : captured_tables(job)) source_.source().capturer().check(captured);
    }
    subscription.reads = column_names(job.plan.reads);
    if (!request_.target.empty()) subscription.sealed_target = run_.seal(request_.target, subscription.sealed_target);
  }

 private:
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

  /// The files that an earlier run read the view from, or else the connection's.
  Strings stored_paths(const std::string& typed) {
    Strings paths;
    run_.catalog().for_each<Subscription>([&](const Subscription& each) {
      if (!each.is_of_view || each.target_location != target_.endpoint().location || !paths.empty()) return;
      if (dictionary::matches(typed, each.object.name) || same_name(typed, each.object.display()))
        paths = each.definition.cds_paths;
    });
    return paths.empty() ? run_.stored_connection(request_.source).cds_paths : paths;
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
    Subscription subscription =
        stored.empty() ? Subscription{.id = random_hex(12),
                                      .object = object,
                                      .definition = {.client = run_.stored_connection(request_.source).client},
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
      subscription.name = *request_.name;
    }
    for (int number = 1; subscription.name.empty(); ++number) {
      const std::string name = number == 1 ? object.name : fmt("{}_{}", object.name, number);
      if (named(name).empty() && taken_names_.insert(upper(name)).second) subscription.name = name;
    }
    return subscription;
  }

  Table define_table(Definition& definition, const ObjectName& object) {
    dictionary::Dictionary& dictionary = finder_.dictionary();
    if (request_.key || request_.columns) {
      const Table table = dictionary.describe(object);
      if (request_.key) definition.key = exact_names(*request_.key, table);
      if (definition.key == table.primary_key) definition.key.clear();
      if (request_.columns && !same_names(*request_.columns, definition.columns)) {
        definition.columns = *request_.columns == Strings{"*"} ? Strings() : exact_names(*request_.columns, table);
      }
    }
    Table table = dictionary.describe(object, definition.key);
    if (table.key.empty()) {
      throw Error(fmt("cannot capture {}: it has no primary key", object.display()),
                  "name the columns that identify a row with --key");
    }
    definition.client = request_.client.value_or(definition.client);
    if (!definition.client.empty()) refuse_unknown_client(table);
    if (table.client.empty()) definition.client.clear();
    definition.row_images = request_.row_images.value_or(definition.row_images);
    return table;
  }

  Table define_view(Job& job, const ObjectName& object) {
    Definition& definition = job.subscription.definition;
    const auto by_lower_case = [](const std::map<std::string, std::string>& given,
                                  std::map<std::string, std::string>& values) {
      for (const auto& [name, value] : given) values[lower(name)] = value;
    };
    definition.cds_paths =
        request_.cds_paths.value_or(definition.cds_paths.empty() ? stored_paths(object.name) : definition.cds_paths);
    definition.client = request_.client.value_or(definition.client);
    definition.key = request_.key.value_or(definition.key);
    if (request_.columns && !same_names(*request_.columns, definition.columns)) {
      definition.columns = *request_.columns == Strings{"*"} ? Strings() : *request_.columns;
    }
    by_lower_case(request_.parameters, definition.parameters);
    by_lower_case(request_.session, definition.session);

    job.view = std::make_shared<ResolvedView>(
        resolve_view(finder_.library(definition.cds_paths, object.schema), object.name, definition));
    if (!definition.client.empty())
      std::ranges::for_each(job.view->source_tables, [&](const Table& read) {
        if (job.view->view.snapshot.tables.at(upper(read.name.name)).client.empty()) refuse_unknown_client(read);
      });
    check_given_names(job.view->view);
    const Table& table = job.view->table;
    if (table.key.empty())
      throw Error(fmt("the view {} has no key", object.name), "name the elements that identify a row with --key");
    definition.key = exact_names(definition.key, table);
    definition.columns = exact_names(definition.columns, table);
    return table;
  }

  /// Gives the job's definition what the request says, and returns the object that it selects.
  Table define(Job& job, const FoundObject& object) {
    Subscription& subscription = job.subscription;
    subscription.object = object.name;
    subscription.is_of_view = object.is_view;
    Definition& definition = subscription.definition;
    definition.where = trim(request_.where.value_or(definition.where));
    definition.stored_types = request_.stored_types.value_or(definition.stored_types);
    if (request_.columns && !same_names(*request_.columns, definition.columns)) definition.outputs.clear();
    if (request_.where) definition.condition = {};
    Table table = object.is_view ? define_view(job, object.name) : define_table(definition, object.name);
    if (!definition.outputs.empty() || !definition.condition.sql.empty())
      bind_expressions(run_.duckdb(), definition, table);
    return table;
  }

  /// Throws unless the subscription stays what it was.
  void check_unchanged(const Subscription& old, const Job& job, const Table& table) {
    const Subscription& now = job.subscription;
    Strings differences;
    const auto compare = [&](const char* what, bool same, const std::string& was, const std::string& is) {
      if (!same)
        differences.push_back(
            fmt("\n  {}: was {}, is now {}", what, was.empty() ? "not set" : was, is.empty() ? "not set" : is));
    };
    const Definition& was = old.definition;
    const Definition& is = now.definition;
    const std::string old_source = old.is_only_declared() ? SourceLink(run_, old).endpoint().location
                                                          : run_.catalog().get<SourceRecord>(old.source_id).location;
    const Strings old_key = old.is_only_declared() ? table.key : run_.catalog().get<Queue>(old.queue_id).table.key;
    const auto types = [](const Definition& definition) { return definition.stored_types ? "stored" : "converted"; };
    compare("source", old_source == source_.endpoint().location, old_source, source_.endpoint().location);
    compare("object", old.object == now.object, old.object.display(), now.object.display());
    compare("client", was.client == is.client, was.client, is.client);
    compare("columns", same_names(was.columns, is.columns), join(was.columns, ","), join(is.columns, ","));
    compare("filter", same_filter(was.where, is.where, table), was.where, is.where);
    compare("condition", was.condition.sql == is.condition.sql, was.condition.sql, is.condition.sql);
    compare("types", was.stored_types == is.stored_types, types(was), types(is));
    compare("parameters", was.parameters == is.parameters, assignments(was.parameters), assignments(is.parameters));
    compare("session values", was.session == is.session, assignments(was.session), assignments(is.session));
    if (old.is_of_view && job.view && !old.is_only_declared() && !is.schema_changes) {
      const auto old_view = run_.catalog().get<View>(old.queue_id);
      if (differences.empty() && old_view.text_digest != job.view->view.text_digest)
        differences = changed_texts(old_view, job.view->view);
    }
    // A key that the source changed is no mistake of the user's.
    const ErrorKind kind = differences.empty() && was.key == is.key ? ErrorKind::failed : ErrorKind::usage;
    compare("key", old_key == table.key, join(old_key, ","), join(table.key, ","));
    if (differences.empty()) return;
    throw Error(fmt("this differs from the subscription {}, which writes the table {}:{}", old.name,
                    old.target_table.name, join(differences, "")),
                "--reload accepts the change and loads the table again; --table makes another subscription", kind);
  }

  Run& run_;
  SourceLink& source_;
  TargetLink& target_;
  const ReplicateRequest& request_;
  ObjectFinder finder_;
  std::set<std::string> taken_names_;
};

}  // namespace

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
        check_ownership(job);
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
      const std::string queue_id = job.view ? record_view(source, *job.view) : source.record_queue(job.plan.table);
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
