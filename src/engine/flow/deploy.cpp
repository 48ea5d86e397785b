#include "engine/flow/deploy.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/crash_point.h"
#include "base/settings.h"
#include "engine/flow/connections.h"
#include "engine/flow/control.h"
#include "engine/flow/keyed_hash.h"
#include "engine/flow/objects.h"
#include "engine/flow/timetable.h"
#include "engine/setup.h"
#include "target/append/append_target.h"

namespace spile::flow {
namespace {

constexpr std::size_t max_shown_mistakes = 20;

Strings differences_of(const std::map<std::string, std::string>& old, const std::map<std::string, std::string>& now) {
  const auto shown = [](const std::string& value) { return value.empty() ? "not set" : value; };
  Strings differences;
  for (const auto& [name, value] : now) {
    const std::string was = old.contains(name) ? old.at(name) : "";
    if (was != value) differences.push_back(fmt("{}: was {}, is now {}", name, shown(was), shown(value)));
  }
  return differences;
}

std::map<std::string, std::string> own_settings(const Flow& flow) {
  const Json document = Json::parse(flow.document);
  std::map<std::string, std::string> settings;
  for (const char* name : {"source", "target", "interval", "cron", "threads", "max_rows_per_second", "description"}) {
    const Json value = document.value(name, Json(""));
    settings[name] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return settings;
}

void take_timing(const Entry& file, Flow& flow) {
  const Entry* cron = file.find("cron");
  const Entry* interval = file.find("interval");
  flow.cron = file.text_of("cron").value_or("");
  flow.interval_seconds = cron != nullptr ? 0 : interval_seconds("1h");
  if (cron != nullptr) cron->blame([&] { next_cron_time(cron->text, wall_clock_seconds()); });
  if (interval != nullptr) interval->blame([&] { flow.interval_seconds = interval_seconds(interval->text); });
  flow.threads = static_cast<int>(to_integer(file.text_of("threads").value_or("0")));
  flow.max_rows_per_second = to_integer(file.text_of("max_rows_per_second").value_or("0"));
}

class Deployer {
 public:
  Deployer(Run& run, const DeployRequest& request, const Entry& file)
      : run_(run),
        catalog_(run.catalog()),
        request_(request),
        file_(file),
        old_(catalog_.find<Flow>(lower(file.at("name").text)).value_or(Flow{lower(file.at("name").text)})),
        result_{old_} {}

  Deployment deploy() {
    Flow& flow = result_.flow;
    flow.name = file_.at("name").text;
    flow.objects.clear();
    take_timing(file_, flow);
    take_hash_key(run_, file_, flow);
    connect();
    flow.document = without_secrets(run_, file_, flow).dump();
    if (!old_.document.empty()) result_.differences = differences_of(own_settings(old_), own_settings(flow));
    plan_objects();
    if (!request_.dry_run) store();
    return std::move(result_);
  }

 private:
  void connect() {
    Flow& flow = result_.flow;
    file_.at("source").blame([&] {
      const std::string connection = connection_of(run_, file_, "source", request_.folder, old_.sealed_source);
      source_ = std::make_unique<SourceLink>(run_, connection);
      source_->source();
      flow.sealed_source = run_.workspace().secrets().seal(connection);
      flow.source_location = source_->endpoint().location;
    });
    if (const Entry* schema = file_.find("log_schema"))
      schema->blame([&] { source_->choose_log_schema(schema->text); });
    target_entry().blame([&] {
      const std::string connection = connection_of(run_, file_, "target", request_.folder, old_.sealed_target);
      Endpoint endpoint = connection.empty() ? run_.workspace().local_target() : run_.endpoint(connection);
      if (request_.dry_run) stand_in_ = use_stand_in(run_, endpoint);
      target_ = std::make_unique<TargetLink>(run_, endpoint);
      target_->target();
      flow.sealed_target = connection.empty() ? "" : run_.workspace().secrets().seal(connection);
      flow.target_location = endpoint.location;
    });
  }

  [[nodiscard]] const Entry& target_entry() const {
    return file_.find("target") != nullptr ? file_.at("target") : file_;
  }

  void plan_objects() {
    catalog_.for_each<Subscription>([&](const Subscription& each) {
      if (std::ranges::contains(old_.objects, each.id, &FlowObject::subscription_id)) {
        own_tables_[table_lock(each)] = each.id;
      } else {
        other_tables_[table_lock(each)] = each.name;
      }
    });
    ObjectReader reader(file_, result_.flow, request_.folder, *source_, *target_);
    std::vector<Error> mistakes;
    for (const Entry& entry : file_.items_of("objects")) {
      const auto mistake = own_failure([&] {
        for (WantedObject& wanted : reader.read(entry)) plan_step(reader, std::move(wanted));
      });
      if (mistake) mistakes.push_back(*mistake);
    }
    if (mistakes.size() == 1) throw usage_error(mistakes[0].what(), mistakes[0].hint());
    if (!mistakes.empty()) {
      const auto shown = [](const Error& each) { return fmt("\n{}\n    {}", each.what(), each.hint()); };
      throw usage_error(fmt("{} objects have mistakes{}", mistakes.size(),
                            join(std::views::take(mistakes, max_shown_mistakes), "", shown)),
                        "nothing was changed");
    }
    for (const FlowObject& object : old_.objects) {
      if (std::ranges::contains(result_.flow.objects, object.subscription_id, &FlowObject::subscription_id)) continue;
      removed_.push_back(object);
      result_.steps.push_back({object, "remove"});
    }
  }

  /// Two objects clash if a view of one has the name of the other's table, too.
  void claim_names(const WantedObject& wanted) {
    const Subscription& subscription = wanted.job.subscription;
    const ObjectName& table = subscription.target_table;
    if (const auto other = other_tables_.find(table_lock(subscription)); other != other_tables_.end()) {
      throw wanted.entry->mistake(fmt("the subscription {} writes the table {} already", other->second, table.name),
                                  "drop that one, or give the object another `target:`");
    }
    const std::string& view = subscription.definition.tracking.view;
    for (const std::string& name : {lower(wanted.object.name), lower(table.quoted()),
                                    view.empty() ? "" : lower(ObjectName{table.schema, view}.quoted())}) {
      if (const auto [first, is_new] = places_.emplace(name, wanted.entry->place); !is_new && !name.empty())
        throw wanted.entry->mistake(fmt("the object at {} is written to {} too", first->second, wanted.object.name),
                                    "give one of them another `target:`");
    }
  }

  /// An object is the one that wrote its table before.
  void plan_step(ObjectReader& reader, WantedObject wanted) {
    claim_names(wanted);
    FlowObject& object = wanted.object;
    Subscription& subscription = wanted.job.subscription;
    const auto stored = catalog_.find<Subscription>(own_tables_[table_lock(subscription)]);
    subscription.id = object.subscription_id = stored ? stored->id : random_hex(12);
    subscription.name = stored ? stored->name : claim_free_name(run_, object.name, subscription_names_);
    object.is_paused = !old_.objects.empty() && std::ranges::all_of(old_.objects, &FlowObject::is_paused);
    Step step{.action = "add"};
    if (stored) {
      const FlowObject& old = *std::ranges::find(old_.objects, stored->id, &FlowObject::subscription_id);
      step.differences = differences_of(old.settings, object.settings);
      step.action = step.differences.empty() ? "keep" : "change";
      object.is_paused = old.is_paused;
      object.starts_over = old.starts_over && !stored->committed;
      if (step.differences.empty()) object.error = old.error;
    }
    if (step.action != "keep" || stored->is_only_declared()) {
      reader.plan(wanted);
      const TargetTable& table = wanted.job.target;
      const bool is_its_table = table.position && table.position->subscription_id == subscription.id &&
                                !table.disturbed && !table.is_replaced;
      if (table.has_rows && !is_its_table && !object.starts_over)
        step.differences.push_back(fmt("the table {} holds rows that this flow did not write", table.name.display()));
      if (!step.differences.empty() && (table.has_rows || (stored && !stored->is_only_declared())))
        step.action = "reload";
      object.starts_over = object.starts_over || step.action == "reload";
    }
    if (step.action != "keep" && wanted.job.subscription.definition.is_delta_only &&
        wanted.job.plan.layout.filter_reads_values && is_appended_to(target_->endpoint())) {
      throw wanted.entry->mistake("without a load, nothing tells whether a deleted row was in the filter",
                                  "filter only on the key, or use initial_and_delta");
    }
    if (step.action != "keep") step.columns = wanted.job.plan.layout.columns;
    step.object = object;
    result_.flow.objects.push_back(object);
    result_.steps.push_back(std::move(step));
    wanted_.push_back(std::move(wanted));
  }

  void refuse_unasked_reloads() const {
    std::string reasons;
    for (const auto& [step, wanted] : std::views::zip(result_.steps, wanted_)) {
      if (step.action == "reload")
        reasons += fmt("\n{}: {}\n    {}", wanted.entry->place, step.object.name, join(step.differences, "\n    "));
    }
    if (reasons.empty() || request_.reload) return;
    throw usage_error("the flow would replace the rows of these objects:" + reasons,
                      "--reload accepts that and leaves the other objects alone; nothing was changed");
  }

  void check_target_is_writable(const Layout& layout) {
    const std::string stage = random_hex(12);
    target_entry().blame([&] { target_->target().create_stage(layout, stage); });
    target_->target().drop_stage(layout.table, stage);
  }

  void store() {
    refuse_unasked_reloads();
    Flow& flow = result_.flow;
    std::vector<FlowObject> changed;
    for (const auto& [step, wanted] : std::views::zip(result_.steps, wanted_)) {
      if (step.action == "keep") continue;
      // In a lake or a cluster, each object has a place of its own.
      const bool is_like_the_first = !is_appended_to(target_->endpoint()) &&
                                     target_->endpoint().system != Endpoint::System::delta && !wanted.job.target.exists;
      if (changed.empty() || !is_like_the_first) check_target_is_writable(wanted.job.plan.layout);
      changed.push_back(step.object);
    }
    // The old password may no longer work.
    if (const std::string id = source_->id(); !id.empty()) {
      catalog_.update<SourceRecord>(id, [&](SourceRecord& record) {
        record.sealed_connection =
            run_.seal(run_.workspace().secrets().open(flow.sealed_source), record.sealed_connection);
      });
    }
    tear_down_objects(run_, changed, Teardown::unload);
    tear_down_objects(run_, removed_, Teardown::remove);
    crash_point("deploy.torn_down");
    flow.deployed_at = wall_clock_seconds();
    catalog_.together([&] {
      for (const auto& [step, wanted] : std::views::zip(result_.steps, wanted_)) {
        const Subscription& subscription = wanted.job.subscription;
        if (step.action != "keep") catalog_.put(subscription);
        catalog_.update<Subscription>(subscription.id, [&](Subscription& each) {
          each.declaration = subscription.declaration;
          each.sealed_target = subscription.sealed_target;
          each.definition.cds_paths = subscription.definition.cds_paths;
        });
      }
      catalog_.put(flow);
      apply_schedule(catalog_, flow.id);
    });
    if (file_.find("hash_key") != nullptr)
      add_hash_key(flow.hash_key_id, run_.workspace().secrets().open(flow.sealed_hash_key));
  }

  Run& run_;
  Catalog& catalog_;
  const DeployRequest& request_;
  const Entry& file_;
  Flow old_;
  Deployment result_;
  std::shared_ptr<void> stand_in_;
  std::unique_ptr<SourceLink> source_;
  std::unique_ptr<TargetLink> target_;

  std::map<std::string, std::string> own_tables_;    ///< By their locks, the ids of the flow's subscriptions,
  std::map<std::string, std::string> other_tables_;  ///< and the names of all others.
  std::vector<Engine::Claim> subscription_names_;
  std::map<std::string, std::string> places_;  ///< Of the objects that have taken names in the target.
  std::vector<WantedObject> wanted_;           ///< In the order of the steps.
  std::vector<FlowObject> removed_;
};

}  // namespace

Deployment deploy(Run& run, const DeployRequest& request) {
  const Entry file = read_flow(request.text, request.origin);
  auto lock = lock_flow(run, file.at("name").text);
  Deployment deployment = Deployer(run, request, file).deploy();
  lock.reset();
  if (request.dry_run || deployment.flow.state != Flow::State::active) return deployment;
  std::vector<FlowObject> unloaded;
  for (const Step& step : deployment.steps) {
    const auto subscription = run.catalog().find<Subscription>(step.object.subscription_id);
    if (subscription && subscription->is_only_declared() && !step.object.is_paused) unloaded.push_back(step.object);
  }
  deployment.outcomes = run_objects(run, deployment.flow, unloaded);
  return deployment;
}

}  // namespace spile::flow
