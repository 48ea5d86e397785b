#pragma once

#include <chrono>
#include <mutex>
#include <optional>

#include "frontend/http/exchange.h"

namespace spile::web {

/// What the server answers. Any thread may call it.
class Application {
 public:
  explicit Application(Backend backend) : backend_(std::move(backend)) {}

  Reply answer(const Request& request);

  /// Can be exchanged once, and only soon, for an administrator's token. So it does no harm in a log.
  std::string new_sign_in_code();

 private:
  using Clock = std::chrono::steady_clock;
  using Expiries = std::map<std::string, Clock::time_point>;  ///< By a secret's hash.

  /// Sets `caller` as soon as the token is known.
  Reply route(const Request& request, Caller& caller);
  Reply run_service(const Caller& caller, const Json& parameters);
  Reply sign_in(const std::string& code);
  Caller identify(const std::string& token);
  /// Asking each source for each client that polls would slow the jobs.
  Json recent_status();

  Backend backend_;
  std::mutex secrets_mutex_;
  Expiries codes_;
  Expiries console_tokens_;
  std::mutex status_mutex_;
  Json status_;
  Clock::time_point status_expiry_;
};

}  // namespace spile::web
