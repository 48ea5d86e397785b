#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>

namespace spile {

/// A shared request to stop. Copies see the same request; any thread may call any method.
class Cancellation {
 public:
  /// A cancellation that follows this one, and can also be requested alone.
  [[nodiscard]] Cancellation child() const;

  /// Safe in a signal handler.
  void request() const { state_->requested = true; }
  [[nodiscard]] bool requested() const;

  /// Throws an Error of the kind `cancelled` once requested.
  void check() const;

  /// Waits for `duration`, or throws as check() does.
  void sleep(std::chrono::duration<double> duration) const;

 private:
  struct State {
    std::atomic<bool> requested = false;
    std::shared_ptr<State> parent;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Repeats `attempt`, with growing pauses, while it throws an Error of the kind `locked`, for as long as the lock wait
/// setting allows.
void retry_while_locked(const Cancellation& cancellation, const std::function<void()>& attempt);

/// Runs `work` on `count` threads, this one included. The first exception cancels the others and is rethrown.
void run_in_parallel(int count, const Cancellation& cancellation,
                     const std::function<void(int, const Cancellation&)>& work);

}  // namespace spile
