#include "api/session.h"

#include <atomic>
#include <future>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "api/operations.h"

namespace spile::api {
namespace {

using Clock = std::chrono::steady_clock;

/// A short command that took on a long one's work could not end before it. So others wait this long for it to leave.
constexpr std::chrono::milliseconds serve_after(300);
constexpr std::chrono::milliseconds progress_interval(100);

/// Turns what a library threw into an Error.
template <typename Work>
auto with_errors(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(error.what());
  }
}

Json run_request(Engine& engine, const Json& request, const Cancellation& cancellation, const OnEvent& on_event) {
  if (request.at("protocol") != protocol_version) {
    throw Error("another version of Spile owns the workspace", "use that version, or stop it first");
  }
  std::mutex mutex;
  Clock::time_point last_progress;
  const OnEvent emit = [&](const Json& event) {
    const std::scoped_lock lock(mutex);
    if (event.contains("progress") && Clock::now() < last_progress + progress_interval) return;
    last_progress = Clock::now();
    on_event(event);
  };
  Run run(engine, {{request.at("folder").get<std::string>(), request.at("environment")},
                   cancellation,
                   [&](const std::string& message) { emit({{"message", message}}); },
                   [&](const std::string& label, std::int64_t rows, std::int64_t expected) {
                     emit({{"progress", label}, {"rows", rows}, {"expected", expected}});
                   }});
  return find_operation(request.at("operation")).run(run, request.at("parameters"), emit);
}

void serve_client(Engine& engine, FileDescriptor socket) {
  Channel channel(std::move(socket));
  const std::optional<Json> request = channel.receive();
  if (!request || !channel.send({{"accepted", true}})) return;
  const Cancellation cancellation;
  const std::jthread watcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && !channel.is_readable()) {
    }
    cancellation.request();
  });
  try {
    const auto forward = [&](const Json& event) { channel.send({{"event", event}}); };
    channel.send({{"result", with_errors([&] { return run_request(engine, *request, cancellation, forward); })}});
  } catch (const Error& error) {
    channel.send({{"error", error_to_json(error)}});
  }
}

}  // namespace

class Session::Owner {
 public:
  explicit Owner(std::unique_ptr<Workspace> workspace)
      : workspace_(std::move(workspace)),
        engine_(*workspace_),
        listener_(workspace_->folder()),
        server_([this] { serve(); }) {}

  Engine& engine() { return engine_; }

  /// Returns when no client remains; `on_wait` is called if there is one.
  void stop(const std::function<void()>& on_wait) {
    {
      const std::scoped_lock lock(mutex_);
      stopping_.set_value();
      clients_.empty() ? listener_.interrupt() : on_wait();
    }
    server_.join();
  }

 private:
  void serve() {
    const auto is_done = [](const auto& future) {
      return future.wait_for(Clock::duration::zero()) == std::future_status::ready;
    };
    if (stopped_.wait_for(serve_after) == std::future_status::ready) return;
    while (true) {
      FileDescriptor socket = listener_.accept();
      const std::scoped_lock lock(mutex_);
      clients_.remove_if(is_done);
      if (clients_.empty() && is_done(stopped_)) return;
      if (socket.is_open())
        clients_.push_back(std::async(std::launch::async, serve_client, std::ref(engine_), std::move(socket)));
    }
  }

  std::unique_ptr<Workspace> workspace_;
  Engine engine_;
  Listener listener_;
  std::mutex mutex_;
  std::promise<void> stopping_;
  std::future<void> stopped_ = stopping_.get_future();
  std::list<std::future<void>> clients_;
  std::thread server_;
};

Session::Session(const std::filesystem::path& workspace, std::map<std::string, std::string> environment,
                 Cancellation cancellation, OnEvent on_event)
    : workspace_((std::filesystem::weakly_canonical(std::filesystem::absolute(workspace)) / "").parent_path()),
      folder_(std::filesystem::current_path()),
      environment_(std::move(environment)),
      cancellation_(std::move(cancellation)),
      on_event_(std::move(on_event)) {}

Session::~Session() {
  if (!owner_) return;
  best_effort([&] {
    owner_->stop([&] { on_event_({{"message", "done; waiting for the other commands that this process serves"}}); });
  });
}

std::optional<Json> Session::call_owner(const Json& request) {
  Channel channel(Channel::connect(workspace_));
  if (!channel.send(request)) return std::nullopt;
  for (bool accepted = false;;) {
    if (cancellation_.requested()) channel.stop_sending();
    if (!accepted) cancellation_.check();
    if (!channel.is_readable()) continue;
    std::optional<Json> message = channel.receive();
    if (!message && !accepted) return std::nullopt;
    if (!message)
      throw Error("the process that owned the workspace has ended", "run the command again; nothing is lost",
                  ErrorKind::passing);
    if (message->contains("result")) return std::move(message->at("result"));
    if (message->contains("error")) throw error_from_json(message->at("error"));
    if (message->contains("event")) on_event_(message->at("event"));
    accepted = true;
  }
}

Json Session::call(const std::string& operation, const Json& parameters) {
  return with_errors([&] {
    const Json request = {{"protocol", protocol_version},
                          {"operation", operation},
                          {"parameters", parameters},
                          {"folder", folder_.native()},
                          {"environment", environment_}};
    if (!find_operation(operation).makes_workspace && !Workspace::exists(workspace_)) {
      // Looking at things leaves no folder behind.
      const std::filesystem::path folder = std::filesystem::temp_directory_path() / ("spile-" + random_hex(16));
      const std::shared_ptr<void> remove(nullptr,
                                         [&](void*) { best_effort([&] { std::filesystem::remove_all(folder); }); });
      const auto workspace = Workspace::try_own(folder);
      Engine engine(*workspace);
      return run_request(engine, request, cancellation_, on_event_);
    }
    while (!owner_) {
      if (auto workspace = Workspace::try_own(workspace_)) {
        owner_ = std::make_unique<Owner>(std::move(workspace));
      } else if (auto result = call_owner(request)) {
        return std::move(*result);
      } else {
        cancellation_.sleep(std::chrono::milliseconds(10));
      }
    }
    return run_request(owner_->engine(), request, cancellation_, on_event_);
  });
}

}  // namespace spile::api
