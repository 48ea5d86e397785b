#include "engine/supervision.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/settings.h"
#include "engine/machine.h"

namespace spile {
namespace {

/// HANA's numbers, which monitoring queries look for.
int error_number(const Error& error, const std::string& phase) {
  const std::string_view message = error.what();
  if (message.contains("cannot connect to") || message.contains("lost the connection") ||
      message.contains("no answer from"))
    return 5921;
  if (message.contains("no longer has the table")) return 4713;
  if (message.contains("could lose data") || message.contains("dropped or changed") || message.contains("CDS text of"))
    return 4706;
  if (message.contains("to the target table")) return 1957;
  if (error.kind() == ErrorKind::cancelled) return 1952;
  return phase == "initial" ? 1953 : 1954;
}

class Supervisor {
 public:
  Supervisor(Run& run, const std::vector<Subscription>& subscriptions, Trigger trigger)
      : run_(run),
        trigger_(trigger),
        skips_idle_(trigger == Trigger::command || !subscriptions[0].schedule.flow.empty()) {
    for (const Subscription& subscription : subscriptions) {
      entries_.push_back({.subscription_id = subscription.id,
                          .subscription_name = subscription.name,
                          .phase = subscription.needs_load ? "initial" : "delta",
                          .is_scheduled = trigger == Trigger::schedule,
                          .status = "QUEUED",
                          .started_at = schedule_time()});
    }
    const char* manual = subscriptions[0].needs_load ? initial_load_application : manual_application;
    workload_now_ = [this, first = subscriptions[0],
                     application = trigger == Trigger::schedule ? scheduled_application : manual] {
      return workload_ = workload_for(run_.catalog(), application, first);
    };
    workload_now_();
    id_ = run.engine().board().post(entries_, run.cancellation());
  }
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    place_.reset();
    if (has_memory_limit()) best_effort([&] { apply_memory_limit(); });
    run_.engine().board().remove(id_);
  }

  /// Waits for the job's turn, and returns what it may take.
  Limits start(Limits limits) {
    limits.threads = limits.threads_or_default();
    for (const int most : {workload_.threads, workload_.total_threads}) {
      if (most > 0) limits.threads = std::min(limits.threads, most);
    }
    Admission& admission = run_.engine().admission();
    place_ = admission.admit(workload_now_, limits.threads, trigger_ == Trigger::schedule, run_.cancellation());
    run_.engine().board().set_status(id_, "RUNNING");
    if (admission.memory_limit_mb() != settings().memory_limit_mb) apply_memory_limit();
    if (workload_.timeout_seconds > 0)
      watchdog_ = std::jthread([this, began = schedule_time()](const std::stop_token& stop) { watch(stop, began); });
    return limits;
  }

  void record(const std::vector<ObjectOutcome>& outcomes) {
    // A scheduled job takes quiet subscriptions along with those that have changes.
    const bool skips_idle =
        skips_idle_ || (trigger_ == Trigger::schedule &&
                        std::ranges::any_of(outcomes, [](const ObjectOutcome& each) { return each.job.read > 0; }));
    run_.catalog().together([&] {
      for (JobEntry entry : entries_) {
        const auto outcome = std::ranges::find(outcomes, entry.subscription_name, &ObjectOutcome::subscription);
        if (outcome == outcomes.end()) continue;
        if (skips_idle && !outcome->error && outcome->job.phase == "delta" && outcome->job.read == 0) continue;
        if (!outcome->error) entry.phase = outcome->job.phase;
        entry.read = outcome->job.read;
        entry.applied = outcome->job.applied;
        store(std::move(entry), outcome->error ? "FAILED" : "COMPLETED", outcome->error);
      }
    });
  }

  /// Returns the error as the user should see it.
  Error record_failure(const Error& thrown, std::string status) {
    Error error = thrown;
    if (error.kind() == ErrorKind::cancelled && timed_out_) {
      error = Error(fmt("the job ran longer than the {} seconds that the workload class {} allows",
                        workload_.timeout_seconds, workload_.class_name),
                    "raise its STATEMENT TIMEOUT", ErrorKind::passing);
    }
    if (error.kind() == ErrorKind::cancelled) status = "CANCELLED";
    best_effort([&] {
      run_.catalog().together([&] {
        for (const JobEntry& entry : entries_) store(entry, status, error);
      });
    });
    return error;
  }

 private:
  [[nodiscard]] bool has_memory_limit() const { return workload_.memory_gb > 0 || workload_.total_memory_gb > 0; }

  /// All jobs share one DuckDB instance, which has one limit.
  void apply_memory_limit() {
    duck::Connection(run_.database())
        .execute(fmt("SET memory_limit = '{}MiB'", run_.engine().admission().memory_limit_mb()));
  }

  void watch(const std::stop_token& stop, double began) {
    while (!stop.stop_requested() && schedule_time() - began < workload_.timeout_seconds)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (stop.stop_requested()) return;
    timed_out_ = true;
    run_.cancellation().request();
  }

  void store(JobEntry entry, const std::string& status, const std::optional<Error>& error) {
    entry.connection_id = id_;
    entry.status = status;
    entry.finished_at = schedule_time();
    if (error) {
      entry.error_number = error_number(*error, entry.phase);
      entry.error_message = error->what();
    }
    run_.catalog().add_job(entry);
  }

  Run& run_;
  Trigger trigger_;
  bool skips_idle_;
  std::vector<JobEntry> entries_;
  Workload workload_;
  std::function<Workload()> workload_now_;
  std::int64_t id_ = 0;
  Admission::Place place_;
  std::atomic<bool> timed_out_ = false;
  std::jthread watchdog_;
};

}  // namespace

std::vector<ObjectOutcome> supervise(Run& run, const std::vector<Subscription>& subscriptions, Trigger trigger,
                                     Limits limits,
                                     const std::function<std::vector<ObjectOutcome>(const Limits&)>& work) {
  if (subscriptions.empty()) return work(limits);
  Supervisor supervisor(run, subscriptions, trigger);
  try {
    std::vector<ObjectOutcome> outcomes = work(supervisor.start(limits));
    supervisor.record(outcomes);
    return outcomes;
  } catch (const Rejection& rejection) {
    supervisor.record_failure(rejection, "REJECTED");
    throw;
  } catch (const Error& error) {
    throw supervisor.record_failure(error, "FAILED");
  }
}

}  // namespace spile
