#include "frontend/cli/serve_command.h"

#include <csignal>
#include <iostream>

#include "frontend/cli/console.h"
#include "frontend/http/server.h"

namespace spile::cli {

void serve(const Invocation& invocation, const std::filesystem::path& workspace, const Cancellation& interruption) {
  const Json& parameters = invocation.parameters;
  const std::string webhook = parameters.value("webhook", "");
  if (parameters.contains("webhook") &&
      (!(webhook.starts_with("http://") || webhook.starts_with("https://")) || split(webhook + '/', '/')[2].empty()))
    throw usage_error("the webhook is no HTTP URL", "write https://HOST/PATH");
  if (parameters.contains("tls_certificate") && parameters.value("tls_certificate", "").empty())
    throw usage_error("--tls-certificate is empty", "name a PEM file, or leave out both options of TLS");
  std::optional<web::Server> server;
  if (parameters.value("listen", "") != "none") {
    std::signal(SIGPIPE, SIG_IGN);
    server.emplace(web::Listening{parameters.value("listen", web::Listening().address),
                                  parameters.value("tls_certificate", ""), parameters.value("tls_key", ""),
                                  parameters.value("behind_proxy", false), parameters.value("host", Strings())},
                   web::Backend{workspace, environment(), interruption});
    if (invocation.json) {
      print_json({{"url", server->url()}, {"console", server->sign_in_link()}});
    } else {
      print_line(
          fmt("Serving {}. This link signs in to the console, once:\n{}", server->url(), server->sign_in_link()));
    }
    std::cout.flush();
  }
  // The schedules run in the process that owns the workspace. When that one ends, this one takes over.
  while (!interruption.requested()) {
    try {
      Console(workspace, interruption).call("serve", parameters);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::passing && error.kind() != ErrorKind::cancelled) throw;
    }
    best_effort([&] { interruption.sleep(std::chrono::milliseconds(200)); });
  }
}

}  // namespace spile::cli
