#include "frontend/cli/cli.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <set>
#include <span>

#include "api/restore.h"
#include "base/installation.h"
#include "base/settings.h"
#include "frontend/cli/console.h"
#include "frontend/cli/demo.h"
#include "frontend/cli/reports.h"
#include "frontend/cli/serve_command.h"
#include "frontend/cli/sql_command.h"

namespace spile::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;
constexpr double longest_retry_seconds = 60;
/// A poll reads the whole table, or all its keys.
constexpr double default_poll_seconds = 60;

/// Requested by the first Ctrl-C or SIGTERM. The second ends the process, which loses nothing either.
const Cancellation& interruption() {
  static const Cancellation cancellation;
  static const bool installed = [] {
    struct sigaction action{};
    action.sa_handler = [](int) { cancellation.request(); };
    action.sa_flags = SA_RESETHAND;
    return sigaction(SIGINT, &action, nullptr) == 0 && sigaction(SIGTERM, &action, nullptr) == 0;
  }();
  std::ignore = installed;
  return cancellation;
}

std::filesystem::path workspace_of(const Invocation& invocation) {
  if (!invocation.workspace.empty()) return invocation.workspace;
  // Workers that shared a workspace would all run in its owner's process, and end with it.
  if (invocation.command == "load.execute") return std::filesystem::temp_directory_path() / random_hex(16);
  return default_workspace();
}

bool has_findings(const Invocation& invocation, const Json& result) {
  if (invocation.command == "doctor")
    return std::ranges::any_of(result["checks"], [](const Json& each) { return each["ok"] == false; });
  if (invocation.command == "cds.check") return !result["mistakes"].empty();
  return std::ranges::any_of(result.value("subscriptions", Json::array()), [&](const Json& each) {
    if (invocation.command == "verify") return !each["samples"].empty() && each["repaired"] == false;
    return invocation.parameters.contains("max_lag") && each["lag_seconds"] > invocation.parameters["max_lag"];
  });
}

int show(const Invocation& invocation, const std::string& operation, const Json& result) {
  invocation.json ? print_json(result) : print_report(operation, result);
  return print_failures(result) || has_findings(invocation, result) ? exit_failed : 0;
}

/// A first run that fails as a whole ends the command. Later failures are shown once and tried again, ever more slowly.
int follow(Invocation invocation) {
  Console console(workspace_of(invocation), interruption());
  double interval = invocation.parameters.value("interval", 1.0);
  std::set<std::string> followed;
  std::string last_failures;
  double pause = interval;
  for (bool first = true; !interruption().requested(); first = false) {
    std::string failures;
    bool all_failed = true;
    Json versions;
    bool had_changes = false;
    try {
      Json result = console.call("replicate", invocation.parameters);
      invocation.parameters.erase("reload");
      if (result["objects"].empty()) break;
      Json news = Json::array();
      for (const Json& object : result["objects"]) {
        const std::string error = object.value("error", "");
        failures += error;
        if (error.empty()) followed.insert(object["subscription"].get<std::string>());
        versions[object["subscription"].get<std::string>()] = object["version"];
        if (object["polled"] == true) interval = invocation.parameters.value("interval", default_poll_seconds);
        had_changes = had_changes || object["read"] != 0;
        all_failed = all_failed && !error.empty();
        if (first ||
            (error.empty() ? object["phase"] != "delta" || object["read"] != 0 : !last_failures.contains(error)))
          news.push_back(object);
      }
      if (!news.empty()) show(invocation, "replicate", {{"objects", news}});
      if (first && all_failed) return exit_failed;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled) break;
      if (first || error.kind() == ErrorKind::usage) throw;
      failures = error.what();
      if (failures != last_failures)
        print_error(Error(failures, error.kind() == ErrorKind::passing ? "Spile keeps trying" : error.hint()));
    }
    invocation.parameters["followed"] = followed;
    last_failures = failures;
    pause = all_failed ? std::max(interval, std::min(pause * 2, longest_retry_seconds)) : interval;
    best_effort([&] {
      // After changes there are likely more.
      if (!failures.empty() || had_changes) return interruption().sleep(std::chrono::duration<double>(pause));
      console.call("replicate.wait", {{"versions", versions}, {"interval", interval}});
    });
  }
  return 0;
}

void print_answer(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::filesystem::remove(path);
  if (file.peek() != EOF) std::cout << file.rdbuf();
  if (!file.is_open() || !std::cout.flush() || file.peek() != EOF)
    throw Error("cannot write the answer", "run the service again; its position has not moved");
}

int dispatch(Invocation invocation) {
  Json& parameters = invocation.parameters;
  std::string operation = invocation.command;
  if (operation == "sql") {
    run_sql(invocation, workspace_of(invocation), interruption());
    return 0;
  }
  if (operation == "attend") {
    std::ignore = environment();
    api::attend(workspace_of(invocation), interruption());
    return 0;
  }
  if (operation == "serve") {
    serve(invocation, workspace_of(invocation), interruption());
    return 0;
  }
  if (operation == "restore") {
    const std::string backup = parameters["folder"];
    return show(invocation, operation, api::restore(workspace_of(invocation), backup, interruption()));
  }
  if (parameters.contains("follow")) return follow(invocation);
  if (parameters.contains("dry_run")) operation += ".preview";
  if (operation == "flow.status" && !parameters.contains("name")) operation = "flow.list";
  if (operation == "demo" && !parameters.contains("into")) {
    run_demo(invocation, interruption());
    return 0;
  }
  if (operation == "demo") {
    operation = "sample.generate";
    parameters = {{"source", parameters["into"]}, {"items", parameters.value("items", default_demo_items)}};
  }
  // A check in the wrong folder must not pass.
  if ((operation == "verify" || parameters.contains("max_lag")) && !std::filesystem::exists(workspace_of(invocation))) {
    throw Error(fmt("there is no workspace {}", workspace_of(invocation).native()), "name it with --workspace");
  }
  Console console(workspace_of(invocation), interruption());
  const Json result = console.call(operation, parameters, {.more = operation == "service.run"});
  if (operation != "service.run" || !result.contains("file")) return show(invocation, operation, result);
  print_answer(result["file"]);
  console.call("function.confirm", Json::object());
  return 0;
}

int fail(const Error& error, bool json) {
  print_error(error);
  if (json) print_json({{"error", error.what()}, {"hint", error.hint()}});
  return error.kind() == ErrorKind::usage ? exit_usage : exit_failed;
}

}  // namespace

int run(int argument_count, char** arguments) {
  // A file that cannot grow is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const bool json = std::ranges::contains(std::span(arguments, argument_count), std::string_view("--json"));
  try {
    locate_library_files();
    const auto invocation = parse_arguments(argument_count, arguments);
    std::ignore = settings();
    return invocation ? dispatch(*invocation) : 0;
  } catch (const Error& error) {
    return fail(error, json);
  } catch (const std::exception& error) {
    return fail(Error(error.what()), json);
  }
}

}  // namespace spile::cli
