#pragma once

#include "api/session.h"
#include "engine/sql/user_session.h"

namespace spile::api {

/// What the owner keeps for one Session, of its own process or of another. One thread at a time may call it.
class Client {
 public:
  explicit Client(Engine& engine) : engine_(engine) {}

  /// Runs a request of protocol/channel.h in a Run of its own, and returns the last message of the answer.
  Json answer(const Json& request, const Cancellation& cancellation, const OnEvent& on_event);

 private:
  Json run_request(const Json& request, const Cancellation& cancellation, const OnEvent& on_event);

  Engine& engine_;
  UserSession session_;
};

}  // namespace spile::api
