#include "engine/alerts.h"

#include <deque>
#include <nlohmann/json.hpp>
#include <ranges>

#include "driver/http.h"
#include "engine/machine.h"
#include "engine/status.h"

namespace spile {
namespace {

constexpr double longest_pause_seconds = 10;
constexpr std::size_t max_waiting_alerts = 1000;
constexpr std::int64_t max_recent_jobs = 2048;
constexpr int longest_retry_seconds = 60;

http::Options transport_to(const std::string& webhook, const Caller& caller) {
  const auto variable = [&](const std::string& name) {
    for (const std::string& spelling : {name, upper(name)}) {
      if (caller.environment.contains(spelling)) return caller.environment.at(spelling);
    }
    return std::string();
  };
  return {.ca_file = variable("SSL_CERT_FILE"),
          .proxy = variable(webhook.starts_with("https") ? "https_proxy" : "http_proxy"),
          .no_proxy = variable("no_proxy"),
          .silence_timeout_seconds = 10};
}

/// Newest first, and maybe with some earlier ones.
std::vector<JobEntry> jobs_since(Catalog& catalog, double time) {
  for (std::int64_t most = 8;; most *= 4) {
    std::vector<JobEntry> jobs = catalog.jobs(most);
    if (std::ssize(jobs) < most || most >= max_recent_jobs || jobs.back().finished_at < time) return jobs;
  }
}

class Alerts {
 public:
  Alerts(Run& run, std::string webhook)
      : run_(run), webhook_(std::move(webhook)), client_(transport_to(webhook_, run.context().caller)) {}

  void look_at_jobs() {
    // A job is stored a moment after it has ended.
    const double since = std::exchange(looked_at_, schedule_time()) - 1;
    for (const JobEntry& job : jobs_since(run_.catalog(), since) | std::views::reverse) {
      if (job.status != "FAILED" || job.finished_at < since) continue;
      JobEntry& last = failures_[job.subscription_id];
      if (job.finished_at <= last.finished_at) continue;
      // The jobs cannot tell this, as one that finds no changes is not stored.
      const bool was_well =
          run_.catalog().find<Subscription>(job.subscription_id).value_or(Subscription()).current_at > last.finished_at;
      if (was_well || job.error_message != last.error_message)
        add("job_failed", job.subscription_name, job.error_message);
      last = job;
    }
  }

  void look_at_lag(double limit) {
    Strings warnings;
    for (const Status& each : status(run_, warnings)) {
      const std::string& name = each.subscription.name;
      if (each.lag_seconds <= limit) {
        lagging_.erase(name);
      } else if (lagging_.insert(name).second) {
        add("lag", name, fmt("it lags {:.0f} seconds, and the limit is {}", each.lag_seconds, limit));
      }
    }
    run_.release_database();
  }

  /// Is called once a second.
  void deliver() {
    seconds_to_retry_ = std::max(seconds_to_retry_ - 1, 0);
    if (seconds_to_retry_ > 0) return;
    try {
      for (; !waiting_.empty(); waiting_.pop_front()) {
        post_first();
        if (std::exchange(retry_seconds_, 0) > 0) run_.context().notify("the webhook takes alerts again");
      }
    } catch (const Error& error) {
      if (retry_seconds_ == 0 && error.kind() != ErrorKind::cancelled)
        run_.context().notify(fmt("the webhook does not take alerts: {}; Spile keeps trying", error.what()));
      seconds_to_retry_ = retry_seconds_ = std::clamp(2 * retry_seconds_, 1, longest_retry_seconds);
    }
  }

 private:
  void post_first() {
    const http::Response response = client_.send(
        {.method = "POST", .url = webhook_, .headers = {"Content-Type: application/json"}, .body = waiting_.front()},
        run_.cancellation());
    if (response.ok()) return;
    // These are about this alert, which must not hold up the others.
    if (response.status == 400 || response.status == 413 || response.status == 422)
      std::ranges::rotate(waiting_, waiting_.begin() + 1);
    throw Error(fmt("it answers with the status {}", response.status));
  }

  /// Chat services show `text`.
  void add(const char* event, const std::string& subscription, const std::string& message) {
    const nlohmann::json alert = {{"event", event},
                                  {"subscription", subscription},
                                  {"message", message},
                                  {"text", fmt("Spile, {}: {}", subscription, message)}};
    if (waiting_.size() == max_waiting_alerts) waiting_.pop_front();
    waiting_.push_back(alert.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  Run& run_;
  std::string webhook_;
  http::Client client_;
  double looked_at_ = schedule_time();
  std::map<std::string, JobEntry> failures_;  ///< The last one of each subscription.
  std::set<std::string> lagging_;
  std::deque<std::string> waiting_;
  int retry_seconds_ = 0;  ///< 0 while the webhook takes alerts.
  int seconds_to_retry_ = 0;
};

}  // namespace

void send_alerts(Run& run, const std::string& webhook, std::optional<double> max_lag_seconds) {
  Alerts alerts(run, webhook);
  const double lag_pause = std::clamp(max_lag_seconds.value_or(0) / 2, 1.0, longest_pause_seconds);
  for (std::int64_t second = 0; best_effort([&] { run.cancellation().sleep(std::chrono::seconds(1)); }); ++second) {
    best_effort([&] { alerts.look_at_jobs(); });
    if (max_lag_seconds && second % static_cast<std::int64_t>(lag_pause) == 0)
      best_effort([&] { alerts.look_at_lag(*max_lag_seconds); });
    best_effort([&] { alerts.deliver(); });
  }
}

}  // namespace spile
