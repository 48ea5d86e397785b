#include "base/cancellation.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/settings.h"

namespace spile {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

Cancellation Cancellation::child() const {
  Cancellation result;
  result.state_->parent = state_;
  return result;
}

bool Cancellation::requested() const {
  for (const State* state = state_.get(); state != nullptr; state = state->parent.get()) {
    if (state->requested) return true;
  }
  return false;
}

void Cancellation::check() const {
  if (requested()) throw Error("cancelled", "run the command again to go on", ErrorKind::cancelled);
}

void Cancellation::sleep(Seconds duration) const {
  const auto end = Clock::now() + duration;
  for (check(); Clock::now() < end; check()) {
    std::this_thread::sleep_for(std::min<Seconds>(end - Clock::now(), Seconds(0.05)));
  }
}

void retry_while_locked(const Cancellation& cancellation, const std::function<void()>& attempt) {
  const auto end = Clock::now() + std::chrono::seconds(settings().lock_wait_seconds);
  for (Seconds pause(0.05);; pause = std::min(pause * 2, Seconds(1))) {
    try {
      attempt();
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::locked || Clock::now() >= end) throw;
    }
    cancellation.sleep(pause);
  }
}

void run_in_parallel(int count, const Cancellation& cancellation,
                     const std::function<void(int, const Cancellation&)>& work) {
  const Cancellation siblings = cancellation.child();
  std::once_flag first;
  std::exception_ptr failure;
  const auto run = [&](int index) {
    try {
      work(index, siblings);
    } catch (...) {
      std::call_once(first, [&] { failure = std::current_exception(); });
      siblings.request();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int index = 1; index < count; ++index) threads.emplace_back(run, index);
    if (count > 0) run(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace spile
