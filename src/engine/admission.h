#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "base/cancellation.h"
#include "engine/workload.h"

namespace spile {

/// Thrown for a job that the load does not allow.
class Rejection : public Error {
 public:
  explicit Rejection(const std::string& message)
      : Error(message, "a scheduled job runs again at its next interval", ErrorKind::passing) {}
};

/// Decides when jobs start. Any thread may call it.
class Admission {
 public:
  /// Gives the job's place back when the last copy is dropped.
  using Place = std::shared_ptr<void>;

  /// Waits until the job may start. A scheduled one also needs a place in the pool, where higher priorities and then
  /// earlier jobs come first.
  /// `workload` is asked again while it waits.
  Place admit(const std::function<Workload()>& workload_now, int threads, bool is_scheduled,
              const Cancellation& cancellation);

  void set_pool_size(int jobs);

  /// What the running jobs may take together.
  std::int64_t memory_limit_mb();

 private:
  struct Request {
    Workload workload;
    int threads = 0;
    bool is_scheduled = false;
    bool is_held = true;  ///< By the load.
    bool is_running = false;
  };

  [[nodiscard]] bool fits(const Request& request) const;
  [[nodiscard]] const Request* next_to_start() const;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Request> requests_;
  int pool_size_ = 1;
};

}  // namespace spile
