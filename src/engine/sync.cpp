#include "engine/sync.h"

#include <algorithm>

#include "base/crash_point.h"
#include "engine/commit.h"
#include "engine/compare.h"
#include "engine/load.h"
#include "engine/queue.h"
#include "engine/transform.h"
#include "engine/view/stored_rows.h"
#include "engine/view/upkeep.h"
#include "target/sql_target.h"
#include "target/stream/outbox.h"

namespace spile {
namespace {

/// How often a load or a repair starts again because of a gap in the middle of it.
constexpr int max_restarts = 4;

/// A polled table is loaded from the store too. A row that the source changed and changed back between two polls
/// would otherwise stay as the load had seen it.
std::string stored_rows_of(const Subscription& subscription) {
  const std::string table = store_table(subscription.queue_id);
  if (subscription.is_of_view) return without_problems(table);
  if (!subscription.definition.polling.is_on()) return "";
  // Keeping the order of a wide table takes DuckDB so much memory that it writes on one thread. A join has no order.
  return fmt("(FROM {} SEMI JOIN (SELECT 0 AS zero) ON rowid & 0 = zero)", table);
}

class Synchronizer {
 public:
  Synchronizer(SourceLink& source, TargetLink& target, std::list<Job>& jobs, const Limits& limits)
      : run_(source.run()), source_(source), target_(target), jobs_(jobs), limits_(limits) {}

  void synchronize() {
    // A stage shows that the target can be written, before anything is made in the source.
    for_each_job([&](Job& job) { prepare(job); });
    Drained drained;
    // Each load or comparison is followed by a drain, which brings what changed while it ran.
    for (bool worked = true; worked && !live_jobs().empty();) {
      Strings queues;
      for (const Job* job : live_jobs()) queues.push_back(job->subscription.queue_id);
      drained = drain_with_views(source_, queues, limits_);
      worked = false;
      for_each_job([&](Job& job) { worked = advance(job, drained) || worked; });
    }
    commit(run_, live_jobs(), drained, target_);
  }

 private:
  std::vector<Job*> live_jobs() {
    std::vector<Job*> live;
    for (Job& job : jobs_) {
      if (!job.error && !job.has_stopped) live.push_back(&job);
    }
    return live;
  }

  void for_each_job(const std::function<void(Job&)>& work) {
    for (Job* job : live_jobs()) {
      if (const auto error = own_failure([&] { work(*job); })) {
        job->error = error;
        source_.disconnect();
        target_.disconnect();
      }
    }
  }

  /// A restored workspace may be behind its targets, whose tracking columns show versions that must not go back.
  void overtake_target(const Job& job) {
    const std::optional<Position>& position = job.target.position;
    if (!job.subscription.needs_repair || !position || position->subscription_id != job.subscription.id ||
        position == job.subscription.committed.value_or(Commit()).position)
      return;
    const auto lock = source_.lock();
    if (source_.mismatch()) return;
    run_.catalog().update<SourceRecord>(
        source_.id(), [&](SourceRecord& record) { record.version = std::max(record.version, position->version + 1); });
  }

  /// Plans the job for the table as its queue has it, and makes the queue carry the columns that it needs.
  void prepare(Job& job) {
    overtake_target(job);
    const auto queue = run_.catalog().get<Queue>(job.subscription.queue_id);
    // A load would wipe out the deletes and earlier states that the target shows.
    const bool keeps_rows = job.subscription.needs_load && !job.subscription.starts_over &&
                            !job.subscription.definition.is_delta_only && job.target.has_rows &&
                            match_column(job.target.columns, job.subscription.definition.tracking.type) != nullptr;
    if (keeps_rows) {
      job.update(run_.catalog(), [](Subscription& subscription) {
        subscription.needs_load = false;
        subscription.needs_repair = true;
      });
    }
    if (keeps_rows || job.plan.table != queue.table)
      job.plan = make_plan(queue.table, job.subscription, job.target, target_.target());
    job.update(run_.catalog(), [&](Subscription& subscription) { subscription.reads = column_names(job.plan.reads); });
    const Subscription& subscription = job.subscription;
    job.from_version.reset();
    job.repair.reset();
    if (subscription.needs_load) {
      if (subscription.committed && !subscription.may_overwrite) refuse_started_consumer(subscription);
      job.outcome.phase = "initial";
      if (!job.plan.unwritten.empty()) {
        run_.context().notify(
            fmt("{}: the target table has no column for {}", subscription.name, join(job.plan.unwritten, ", ")));
      }
      prepare_stage(run_, job, target_.target());
    } else if (subscription.committed && !subscription.needs_repair && !job.plan.gains_columns) {
      job.from_version = subscription.committed->position.version;
      job.epoch = subscription.committed->epoch;
    }
  }

  /// Does what the job needs before it can take the rest from the queue. Returns whether that was anything.
  bool advance(Job& job, const Drained& drained) {
    const std::string queue_id = job.subscription.queue_id;
    if (const auto failure = drained.failures.find(queue_id); failure != drained.failures.end())
      throw Error(failure->second);
    Queue queue = drained.queues.at(queue_id);
    const std::optional<Load>& staged = job.subscription.load;
    const auto from = !job.from_version && staged && !staged->ranges.empty() ? staged->pin : job.from_version;
    if (from >= queue.floor &&
        !QueueRange(run_.catalog(), queue_id, from.value_or(0), drained.version).is_whole(run_.duckdb())) {
      const auto lock = source_.lock();
      raise_floor(run_, queue_id, drained.version);
      queue.floor = drained.version;
    }
    const bool same_table = queue.table == job.plan.table;
    if (same_table && job.from_version >= queue.floor && job.epoch == queue.epoch) return false;

    if (++job.restarts > max_restarts) {
      throw Error("the table was truncated, rewritten or altered again and again while it was being read",
                  "run the command again when that has ended", ErrorKind::locked);
    }
    refuse_own_table(job);
    const bool loads_nothing = job.subscription.needs_load && job.subscription.definition.is_delta_only;
    Scanner scanner(source_, limits_, loads_nothing ? null_rows(job.plan, 0) : stored_rows_of(job.subscription));
    if (!same_table) {
      prepare(job);
    } else if (job.subscription.needs_load) {
      scanner.show_as_load(job.subscription.id);
      load(run_, job, queue, drained.version, scanner, target_);
    } else if (job.subscription.has_outbox()) {
      refuse_started_consumer(job.subscription);
      job.update(run_.catalog(),
                 [](Subscription& subscription) { subscription.needs_load = subscription.may_overwrite = true; });
      job.plan = make_plan(queue.table, job.subscription, job.target, target_.target());
      prepare(job);
    } else {
      save_history(job, queue, drained);
      compare(job, queue, drained.version, scanner);
    }
    return true;
  }

  /// An outbox cannot be compared, and a consumer who has had a snapshot would take another for a delta.
  void refuse_started_consumer(const Subscription& subscription) {
    if (subscription.has_outbox() && run_.catalog().get<Cursor>(subscription.target_table.name).confirmed > 0)
      throw stream_fell_behind();
  }

  /// One server has many addresses, so only the trigger or the stage that was just made tells for sure.
  void refuse_own_table(const Job& job) {
    if (!job.target.exists || (job.subscription.committed && !job.subscription.may_overwrite)) return;
    const Strings triggers = target_.target().inspect(job.target.name).triggers;
    const Strings captures = feeding_queues(run_.catalog(), job.subscription.queue_id);
    const auto is_its_name = [&](const std::string& id) {
      return run_.catalog().get<Queue>(id).table.name == job.target.name;
    };
    const auto has_stage = [&] {
      const std::optional<Load>& load = job.subscription.load;
      return load && !own_failure([&] { source_.source().describe(stage_table(job.target.name, load->stage)); });
    };
    const bool is_it = std::ranges::any_of(captures, is_its_name) &&
                       (target_.endpoint().location == source_.endpoint().location || has_stage());
    if (!is_it && std::ranges::find_first_of(triggers, captures) == triggers.end()) return;
    throw Error(fmt("the target table {} is the source table itself", job.target.name.display()),
                "choose another with --to or --table");
  }

  /// A comparison finds only each row's last state, and takes an archived row for a deleted one. So a table that shows
  /// changes first gets those that the queue has.
  void save_history(Job& job, const Queue& queue, const Drained& drained) {
    const std::optional<Commit> last = job.subscription.committed;
    const Tracking::Mode mode = job.subscription.definition.tracking.mode;
    const QueueRange pending(run_.catalog(), queue.id, last.value_or(Commit()).position.version, drained.version);
    if (mode == Tracking::Mode::none || !last || (job.subscription.may_overwrite && mode == Tracking::Mode::history) ||
        job.target.position != last->position || last->position.version < queue.floor || pending.records() == 0 ||
        (mode != Tracking::Mode::history && !pending.has_archived(run_.duckdb()))) {
      return;
    }
    job.update(run_.catalog(), [](Subscription& subscription) { subscription.needs_repair = true; });
    job.plan = plan_as_written(queue.table, job, target_.target());
    job.from_version = last->position.version;
    job.epoch = last->epoch;
    job.repair.reset();
    commit(run_, {&job}, drained, target_);
    if (job.error) throw Error(*job.error);
    inspect_target(job, target_.target());
    job.plan = make_plan(queue.table, job.subscription, job.target, target_.target());
  }

  void compare(Job& job, const Queue& queue, std::int64_t version, Scanner& scanner) {
    job.outcome.phase = "repair";
    Comparison comparison(run_, job, target_.target());
    comparison.read_source(scanner, true);
    job.repair = comparison.make_repair(scanner);
    job.from_version = version;
    job.epoch = queue.epoch;
    crash_point("repair.compared");
  }

  Run& run_;
  SourceLink& source_;
  TargetLink& target_;
  std::list<Job>& jobs_;
  Limits limits_;
};

}  // namespace

void synchronize(SourceLink& source, TargetLink& target, std::list<Job>& jobs, const Limits& limits) {
  Synchronizer(source, target, jobs, limits).synchronize();
}

}  // namespace spile
