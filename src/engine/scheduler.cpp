#include "engine/scheduler.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <list>

#include "engine/backup.h"
#include "engine/compaction.h"
#include "engine/flow/timetable.h"
#include "engine/life_cycle.h"
#include "engine/machine.h"
#include "engine/removal.h"
#include "engine/source_watch.h"
#include "engine/supervision.h"

namespace spile {
namespace {

constexpr double poll_seconds = 0.05;
/// Shorter intervals count from the full hour, so that subscriptions with the same one are due together.
constexpr double longest_aligned_seconds = 60;

/// DuckDB stays running for this long after a job, as starting and stopping it would take longer than a small one.
constexpr double warm_seconds = 10;
constexpr double removal_seconds = 60;

double next_due(const Schedule& schedule, double now) {
  if (!schedule.flow.empty()) return flow::next_due(schedule, now);
  const double interval = schedule.interval_seconds;
  return interval > longest_aligned_seconds ? now + interval : (std::floor((now / interval) + 1e-6) + 1) * interval;
}

/// What the scheduler remembers of a subscription between its turns.
struct Memory {
  bool is_busy = false;
  double distributed_at = 0;
  std::optional<SourceWatch::Mark> mark;  ///< Of its last job, if that succeeded.
  double reviewed_at = 0;
  bool had_changes = false;

  int failures = 0;
  double retry_at = 0;           ///< Until then its turns only drain the source.
  bool is_held = false;          ///< The same until the user asks for a job.
  bool failed_with_all = false;  ///< Its last failure was that of the whole job.
  std::string last_error;
};

struct Turn {
  Subscription subscription;
  Memory memory;
  bool is_suspended = false;
  bool has_run = false;
};

/// The turns of subscriptions that can be one job, on a thread of its own.
class Round {
 public:
  Round(Run& scheduler, SourceWatch& watch, std::vector<Turn> turns, double now)
      : scheduler_(scheduler), watch_(watch), turns_(std::move(turns)), now_(now) {}

  std::vector<Turn> play() {
    // Those that have failed together go on together, also if only some have lost their reason to wait.
    if (std::ranges::any_of(turns_, [&](const Turn& turn) { return may_run(turn); })) {
      for (Turn& turn : turns_) {
        if (turn.memory.failed_with_all) turn.memory.retry_at = 0;
      }
    }
    std::vector<Turn*> working;
    // After changes there are likely more, and the job drains anyway.
    const bool all_due = std::ranges::all_of(
        turns_, [&](const Turn& turn) { return may_run(turn) && turn.memory.mark && turn.memory.had_changes; });
    const std::optional<double> looked_at = all_due ? std::nullopt : watch_.look(now_);
    const auto has_work = [&](const Turn& turn) {
      return may_run(turn) && (needs_review(turn) ||
                               !watch_.is_quiet(turn.subscription, turn.memory.mark.value_or(SourceWatch::Mark())));
    };
    // The job drains again, and may find a header for a table that is quiet now along with another table's items.
    const bool all_work = !looked_at || std::ranges::any_of(turns_, has_work);
    for (Turn& turn : turns_) {
      if (!may_run(turn)) continue;
      if (all_work) {
        working.push_back(&turn);
      } else {
        turn.memory.had_changes = false;
        scheduler_.catalog().amend<Subscription>(turn.subscription.id,
                                                 [&](Subscription& each) { each.current_at = *looked_at; });
      }
    }
    if (!working.empty()) run_job(working);
    reschedule();
    return std::move(turns_);
  }

 private:
  [[nodiscard]] bool may_run(const Turn& turn) const {
    return !turn.is_suspended && !turn.memory.is_held &&
           (now_ >= turn.memory.retry_at || turn.memory.retry_at > now_ + review_seconds);
  }
  [[nodiscard]] bool needs_review(const Turn& turn) const {
    return !turn.memory.mark || std::abs(now_ - turn.memory.reviewed_at) >= review_seconds;
  }

  void run_job(const std::vector<Turn*>& turns) {
    Context context = scheduler_.context();
    context.cancellation = context.cancellation.child();
    context.progress = [](const std::string&, std::int64_t, std::int64_t) {};
    Run run(scheduler_.engine(), std::move(context));
    const bool reviews = std::ranges::any_of(turns, [&](const Turn* turn) { return needs_review(*turn); });
    std::vector<Subscription> subscriptions;
    for (Turn* turn : turns) {
      subscriptions.push_back(turn->subscription);
      turn->has_run = true;
      turn->memory.failed_with_all = false;
      turn->memory.mark = watch_.mark(turn->subscription);
    }
    const auto fail_all = [&](const Error& error) {
      for (Turn* turn : turns) {
        note_failure(*turn, error);
        turn->memory.failed_with_all = true;
      }
    };
    try {
      for (const ObjectOutcome& outcome :
           supervise(run, subscriptions, Trigger::schedule, {},
                     [&](const Limits& limits) { return replicate_stored(run, subscriptions, reviews, limits); })) {
        Turn& turn =
            **std::ranges::find(turns, outcome.subscription, [](const Turn* each) { return each->subscription.name; });
        outcome.error ? note_failure(turn, *outcome.error) : note_success(turn, outcome, reviews);
      }
    } catch (const Rejection& rejection) {
      fail_all(Error(rejection.what(), rejection.hint(), ErrorKind::cancelled));
      for (const Turn* turn : turns) {
        scheduler_.catalog().amend<Subscription>(turn->subscription.id,
                                                 [&](Subscription& each) { each.last_error = rejection.what(); });
      }
    } catch (const Error& error) {
      fail_all(error);
    } catch (const std::exception& error) {
      fail_all(Error(error.what()));
    }
  }

  void note_success(Turn& turn, const ObjectOutcome& outcome, bool has_reviewed) {
    Memory& memory = turn.memory;
    if (memory.mark) memory.mark->version = outcome.version;
    memory.had_changes = outcome.job.read > 0;
    memory.failures = 0;
    if (!std::exchange(memory.last_error, {}).empty())
      scheduler_.context().notify(turn.subscription.name + " is being replicated again");
    if (has_reviewed) memory.reviewed_at = now_;
  }

  void note_failure(Turn& turn, const Error& error) {
    Memory& memory = turn.memory;
    memory.mark.reset();
    if (scheduler_.cancellation().requested()) return;
    if (std::exchange(memory.last_error, error.what()) != error.what())
      scheduler_.context().notify(fmt("{}: {}", turn.subscription.name, error.what()));
    if (error.kind() == ErrorKind::cancelled) return;

    const bool will_pass = error.kind() == ErrorKind::passing || error.kind() == ErrorKind::locked;
    const double pause =
        will_pass ? std::min(std::ldexp(1.0, std::min(memory.failures++, 10)), review_seconds) : review_seconds;
    if (!failed_at_) failed_at_ = schedule_time();
    memory.retry_at = *failed_at_ + pause;
    memory.is_held = error.hint().contains(not_repeated);
    scheduler_.catalog().amend<Subscription>(turn.subscription.id, [&](Subscription& each) {
      each.last_error = error.what();
      each.schedule.is_parked = !will_pass;
    });
  }

  void reschedule() {
    Catalog& catalog = scheduler_.catalog();
    // A job that is cut off by the end of the process is due again at its next start.
    if (scheduler_.cancellation().requested()) return;
    for (const Turn& turn : turns_) {
      catalog.amend<Subscription>(turn.subscription.id, [&](Subscription& each) {
        Schedule& schedule = each.schedule;
        // A statement has set it meanwhile.
        if (schedule.due_at != turn.subscription.schedule.due_at ||
            schedule.distributed_at != turn.memory.distributed_at)
          return;
        schedule.due_at = next_due(schedule, now_);
        if (turn.memory.retry_at > now_ && !schedule.is_parked)
          schedule.due_at = std::min(schedule.due_at, turn.memory.retry_at);
      });
    }
    if (std::ranges::none_of(turns_, &Turn::has_run)) return;
    best_effort([&] {
      catalog.together([&] {
        for (const Turn& turn : turns_) {
          if (const auto stored = turn.has_run ? catalog.find<Subscription>(turn.subscription.id) : std::nullopt)
            catalog.put(*stored);
        }
      });
    });
  }

  Run& scheduler_;
  SourceWatch& watch_;
  std::vector<Turn> turns_;
  double now_;
  std::optional<double> failed_at_;  ///< One time for all, so that they are tried again as one job.
};

class Scheduler {
 public:
  explicit Scheduler(Run& run) : run_(run) {}

  /// Starts what is due, and returns how long nothing else will be.
  double tick() {
    const double now = schedule_time();
    const bool holds_back = run_.engine().is_locked(compaction_lock);
    collect_rounds(now, holds_back);
    tidy_up(now);
    if (holds_back) return poll_seconds;
    double pause = poll_seconds;
    Strings due;
    run_.catalog().for_each<Subscription>([&](const Subscription& each) {
      const Schedule& schedule = each.schedule;
      if (!schedule.is_on || each.dropping || each.is_only_declared() || memories_[each.id].is_busy) return;
      const double wait = schedule.due_at - now;
      // Further off than its interval, the clock has been set back.
      wait <= 0 || (schedule.cron.empty() && wait > 2 * schedule.interval_seconds)
          ? due.push_back(each.id)
          : void(pause = std::min(pause, wait));
    });

    std::map<std::string, std::vector<Turn>> groups;
    for (const std::string& id : due) {
      auto subscription = run_.catalog().find<Subscription>(id);
      if (!subscription || run_.engine().is_locked(table_lock(*subscription))) continue;
      const std::string group = group_of(*subscription);
      groups[group].push_back(begin_turn(std::move(*subscription)));
    }
    for (auto& [group, turns] : groups) {
      const std::string source_id = turns[0].subscription.source_id;
      SourceWatch& watch = watches_.try_emplace(source_id, run_, source_id).first->second;
      rounds_.push_back(std::async(std::launch::async, &Round::play, Round(run_, watch, std::move(turns), now)));
    }
    return rounds_.empty() ? pause : std::min(pause, poll_seconds / 5);
  }

 private:
  /// A load or a repair is a job of its own, as the others would have to wait for it.
  std::string group_of(const Subscription& subscription) {
    bool is_long = subscription.needs_load || subscription.needs_repair;
    run_.catalog().look_at<Queue>(subscription.queue_id, [&](const Queue& queue) {
      is_long = is_long || !subscription.committed || subscription.committed->epoch != queue.epoch ||
                subscription.held_version() < queue.floor;
    });
    if (is_long) return subscription.id;
    if (!subscription.schedule.flow.empty()) return "flow " + subscription.schedule.flow;
    return fmt("{} {} {} {}", subscription.source_id, quote_name(subscription.target_location),
               target_key(subscription), workload_for(run_.catalog(), scheduled_application, subscription).class_name);
  }

  /// Two connections to one target may be two users.
  std::string target_key(const Subscription& subscription) {
    std::string connection;
    if (!subscription.sealed_target.empty())
      best_effort([&] { connection = digest(run_.workspace().secrets().open(subscription.sealed_target), 16); });
    return connection;
  }

  Turn begin_turn(Subscription subscription) {
    Memory& memory = memories_[subscription.id];
    // DISTRIBUTE asks for a job at once, and so does a manual one that has got past the fault.
    if (memory.distributed_at != subscription.schedule.distributed_at ||
        (memory.retry_at > 0 && subscription.last_error.empty())) {
      memory = {.distributed_at = subscription.schedule.distributed_at, .last_error = memory.last_error};
    }
    Turn turn{.memory = memory, .is_suspended = subscription.schedule.is_paused || is_suspended(run_, subscription)};
    turn.subscription = std::move(subscription);
    memory.is_busy = true;
    return turn;
  }

  void tidy_up(double now) {
    const bool is_running = removal_.valid() && removal_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    if (is_running || std::abs(now - removal_began_at_) < removal_seconds) return;
    removal_began_at_ = now;
    removal_ = std::async(std::launch::async, [this] {
      Run run(run_.engine(), run_.context());
      make_room_for_compaction(run);
      // A subscription whose DROP could not reach its source has left triggers there.
      remove_leftovers(run);
    });
  }

  void collect_rounds(double now, bool releases_store) {
    bool any_failed = false;
    rounds_.remove_if([&](std::future<std::vector<Turn>>& round) {
      if (round.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      for (Turn& turn : round.get()) {
        if (turn.has_run && turn.memory.had_changes) warm_until_ = now + warm_seconds;
        any_failed = any_failed || (turn.has_run && !turn.memory.mark);
        memories_[turn.subscription.id] = std::move(turn.memory);
      }
      return true;
    });
    // A failed write may have made the instance unusable.
    if (any_failed || releases_store) warm_until_ = 0;
    if (now >= warm_until_ || !best_effort([&] { run_.database(); })) run_.release_database();
    if (rounds_.empty())
      std::erase_if(watches_, [&](const auto& each) { return !run_.catalog().find<SourceRecord>(each.first); });
  }

  Run& run_;
  std::map<std::string, Memory> memories_;
  std::map<std::string, SourceWatch> watches_;
  double warm_until_ = 0;
  double removal_began_at_ = 0;
  std::future<void> removal_;
  std::list<std::future<std::vector<Turn>>> rounds_;
};

}  // namespace

void run_schedules(Run& run, int pool_size) {
  const auto lock = run.engine().try_lock({scheduler_lock});
  if (!lock) throw Error("`spile serve` is running on this workspace already", "stop that one first");
  run.engine().admission().set_pool_size(pool_size);
  run.context().notify(fmt("running the schedules of {}; Ctrl-C stops", run.workspace().folder().native()));
  Scheduler scheduler(run);
  const std::shared_ptr<void> stop_jobs(nullptr, [&](void*) { run.cancellation().request(); });
  while (!run.cancellation().requested()) {
    if (restore_is_waiting(run.workspace().folder()))
      throw Error("the workspace is about to be restored", "run the command again", ErrorKind::passing);
    std::this_thread::sleep_for(std::chrono::duration<double>(scheduler.tick()));
  }
}

}  // namespace spile
