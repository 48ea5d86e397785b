#include "engine/admission.h"

#include <algorithm>

#include "base/settings.h"
#include "engine/machine.h"

namespace spile {
namespace {

constexpr double max_queued_seconds = 600;
constexpr double megabytes_per_gigabyte = 1024;
constexpr std::chrono::milliseconds load_check_interval(50);

/// Says which of the thresholds is met, if one is.
std::optional<std::string> met_threshold(const Thresholds& thresholds) {
  if (thresholds.cpu == 100 && thresholds.memory == 100) return std::nullopt;
  const MachineLoad load = machine_load();
  if (thresholds.cpu < 100 && load.cpu >= thresholds.cpu)
    return fmt("the CPU load is {:.0f}%, and its threshold {}", load.cpu, thresholds.cpu);
  if (thresholds.memory < 100 && load.memory >= thresholds.memory)
    return fmt("the memory load is {:.0f}%, and its threshold {}", load.memory, thresholds.memory);
  return std::nullopt;
}

double memory_gb(const Workload& workload) {
  if (workload.memory_gb > 0) return workload.memory_gb;
  const double usual = static_cast<double>(settings().memory_limit_mb) / megabytes_per_gigabyte;
  return workload.total_memory_gb > 0 ? std::min(usual, workload.total_memory_gb) : usual;
}

}  // namespace

bool Admission::fits(const Request& request) const {
  const Workload& workload = request.workload;
  int scheduled = 0;
  int of_class = 0;
  int threads = request.threads;
  double memory = memory_gb(workload);
  for (const Request& other : requests_) {
    if (!other.is_running) continue;
    scheduled += other.is_scheduled ? 1 : 0;
    if (other.workload.class_name != workload.class_name) continue;
    ++of_class;
    threads += other.threads;
    memory += memory_gb(other.workload);
  }
  if (request.is_scheduled && scheduled >= pool_size_) return false;
  return of_class == 0 || ((workload.total_threads == 0 || threads <= workload.total_threads) &&
                           (workload.total_memory_gb == 0 || memory <= workload.total_memory_gb));
}

const Admission::Request* Admission::next_to_start() const {
  const Request* next = nullptr;
  for (const Request& request : requests_) {
    if (request.is_running || request.is_held || !fits(request)) continue;
    if (next == nullptr || request.workload.priority > next->workload.priority) next = &request;
  }
  return next;
}

Admission::Place Admission::admit(const std::function<Workload()>& workload_now, int threads, bool is_scheduled,
                                  const Cancellation& cancellation) {
  Workload workload = workload_now();
  const auto rejection = [&](const std::string& why) {
    return Rejection(fmt("the workload class {} rejected the job: {}", workload.class_name, why));
  };
  if (const auto why = met_threshold(workload.reject)) throw rejection(*why);

  std::unique_lock lock(mutex_);
  const auto request = requests_.insert(requests_.end(), {workload, threads, is_scheduled});
  lock.unlock();
  Place place(this, [this, request](void*) {
    const std::scoped_lock leaving(mutex_);
    requests_.erase(request);
    changed_.notify_all();
  });
  for (const double began = schedule_time();;) {
    cancellation.check();
    workload = workload_now();
    const auto why = met_threshold(workload.queue);
    if (why && schedule_time() - began >= max_queued_seconds)
      throw rejection(fmt("after {} seconds in the queue {}", max_queued_seconds, *why));
    std::unique_lock deciding(mutex_);
    request->workload = workload;
    request->is_held = why.has_value();
    if (next_to_start() == &*request) {
      request->is_running = true;
      changed_.notify_all();
      return place;
    }
    changed_.wait_for(deciding, load_check_interval);
  }
}

void Admission::set_pool_size(int jobs) {
  const std::scoped_lock lock(mutex_);
  pool_size_ = jobs;
}

std::int64_t Admission::memory_limit_mb() {
  const std::scoped_lock lock(mutex_);
  std::int64_t limited = 0;
  bool any_unlimited = false;
  for (const Request& request : requests_) {
    if (!request.is_running) continue;
    if (request.workload.memory_gb == 0 && request.workload.total_memory_gb == 0) {
      any_unlimited = true;
    } else {
      limited +=
          std::max<std::int64_t>(static_cast<std::int64_t>(memory_gb(request.workload) * megabytes_per_gigabyte), 1);
    }
  }
  return limited + (any_unlimited || limited == 0 ? settings().memory_limit_mb : 0);
}

}  // namespace spile
