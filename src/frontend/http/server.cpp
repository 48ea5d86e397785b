#include "frontend/http/server.h"

// With the library's 5, the kernel ignores the rest of a burst of clients, who try again seconds later.
#define CPPHTTPLIB_LISTEN_BACKLOG 256
#include <httplib.h>
#include <sys/stat.h>

#include <thread>

#include "base/settings.h"
#include "frontend/http/application.h"
#include "frontend/http/console_files.h"
#include "frontend/http/delivery.h"
#include "frontend/http/tls_files.h"

namespace spile::web {
namespace {

constexpr std::size_t max_body_bytes = std::size_t{8} << 20U;
constexpr std::size_t max_connections = 256;
constexpr std::size_t max_waiting_connections = 64;
constexpr std::size_t piece_bytes = std::size_t{256} << 10U;
constexpr int keep_alive_seconds = 5;

/// The library shows a connection's two ends, and not its socket. -1 if the client has reset the connection.
int socket_of(const httplib::Request& request) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const auto descriptor = static_cast<int>(parse_integer(entry.path().filename().string()).value_or(-1));
    std::pair<std::string, int> remote;
    std::pair<std::string, int> local;
    httplib::detail::get_remote_ip_and_port(descriptor, remote.first, remote.second);
    httplib::detail::get_local_ip_and_port(descriptor, local.first, local.second);
    if (remote == std::pair(request.remote_addr, request.remote_port) &&
        local == std::pair(request.local_addr, request.local_port))
      return descriptor;
  }
  return -1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::string without_port(const std::string& authority) {
  const std::size_t colon = authority.rfind(':');
  return lower(colon == std::string::npos || authority.ends_with(']') ? authority : authority.substr(0, colon));
}

Request request_of(const httplib::Request& request) {
  const std::string authorization = request.get_header_value("Authorization");
  const bool is_bearer = lower(authorization).starts_with("bearer ");
  // The library's own list also has the body, if that is labelled as a form, as curl does by default.
  httplib::Params query;
  if (request.target.contains('?'))
    httplib::detail::parse_query_text(request.target.substr(request.target.find('?') + 1), query);
  return {request.method,
          request.path,
          {query.begin(), query.end()},
          request.body,
          is_bearer ? std::string(trim(authorization.substr(7))) : ""};
}

}  // namespace

class Server::Running {
 public:
  Running(Listening listening, Backend backend)
      : listening_(std::move(listening)),
        cancellation_(backend.cancellation.child()),
        application_({std::move(backend.workspace), std::move(backend.environment), cancellation_}),
        host_(without_port(listening_.address)) {
    const auto port = parse_integer(listening_.address.substr(std::min(host_.size() + 1, listening_.address.size())));
    if (host_.empty() || !port || *port < 0 || *port > 65'535)
      throw usage_error("--listen is not an address with a port", "write 127.0.0.1:8065, or none");
    if (!is_loopback(host_) && !has_tls() && !listening_.is_behind_proxy) {
      throw usage_error(fmt("on {}, others could read the tokens and the data", host_),
                        "give --tls-certificate and --tls-key, or say with --behind-proxy that a proxy does the TLS");
    }
    if (has_tls()) check_tls_files(listening_.certificate_file, listening_.key_file);
    server_ = has_tls() ? std::make_unique<httplib::SSLServer>(listening_.certificate_file.c_str(),
                                                               listening_.key_file.c_str())
                        : std::make_unique<httplib::Server>();
    if (!server_->is_valid())
      throw Error("cannot use the certificate and its key", "both are PEM files, and the key has no password");
    configure();
    const std::string bare = host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
    port_ = *port == 0 ? server_->bind_to_any_port(bare)
                       : (server_->bind_to_port(bare, static_cast<int>(*port)) ? static_cast<int>(*port) : -1);
    if (port_ < 0)
      throw Error(fmt("cannot listen on {}", listening_.address),
                  "another program may have that port; choose one with --listen, or write --listen none");
    thread_ = std::jthread([this] { server_->listen_after_bind(); });
    server_->wait_until_ready();
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    cancellation_.request();
    server_->stop();
  }

  [[nodiscard]] std::string url() const {
    const bool is_any = host_ == "0.0.0.0" || host_ == "[::]";
    return fmt("{}://{}:{}", has_tls() ? "https" : "http",
               !is_any ? host_ : (listening_.hosts.empty() ? "localhost" : listening_.hosts[0]), port_);
  }
  Application& application() { return application_; }

 private:
  [[nodiscard]] bool has_tls() const { return !listening_.certificate_file.empty(); }
  [[nodiscard]] static std::chrono::seconds patience() { return std::chrono::seconds(settings().http_idle_seconds); }

  void configure() {
    // The library's default would let a second server share the port.
    server_->set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    server_->new_task_queue = [] { return new httplib::ThreadPool(4, max_connections, max_waiting_connections); };
    server_->set_payload_max_length(max_body_bytes)
        .set_keep_alive_timeout(keep_alive_seconds)
        .set_read_timeout(patience())
        .set_write_timeout(patience())
        .set_tcp_nodelay(true);
    server_->set_default_headers({{"Cache-Control", "no-store"},
                                  {"X-Content-Type-Options", "nosniff"},
                                  {"Referrer-Policy", "no-referrer"},
                                  {"Content-Security-Policy",
                                   "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
                                   "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"}});
    const auto handle = [this](const httplib::Request& request, httplib::Response& response) {
      // The library would take the connection's next request for the body of this one.
      if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
        const_cast<httplib::Request&>(request).body_consumed_ = true;
      send(reply_to(request), request, response);
    };
    server_->Get(".*", handle)
        .Post(".*", handle)
        .Patch(".*", handle)
        .Put(".*", handle)
        .Delete(".*", handle)
        .Options(".*", handle);
  }

  /// A page of another site can make a browser send requests here, also under a name of its own that it has pointed at
  /// this address.
  [[nodiscard]] std::optional<Refusal> refuse_stranger(const httplib::Request& request) const {
    const std::string authority = request.get_header_value("Host");
    const auto is_named = [&](const std::string& host) {
      return std::ranges::any_of(listening_.hosts, [&](const std::string& each) { return same_name(each, host); });
    };
    const std::string host = without_port(authority);
    if (!is_loopback(host) && host != host_ && host != request.local_addr && !is_named(host) &&
        request.path != "/healthz")
      return Refusal(403, "the request's Host is not this server's",
                     "start it with --host NAME for each name that it has");
    const std::string origin = request.get_header_value("Origin");
    const std::string site = origin.contains("://") ? origin.substr(origin.find("://") + 3) : "";
    if (request.has_header("Origin") && !same_name(site, authority) && !is_named(without_port(site)))
      return Refusal(403, "the request comes from a page of another site",
                     "only Spile's own console may use it from a browser");
    return std::nullopt;
  }

  Reply reply_to(const httplib::Request& request) {
    if (const auto refusal = refuse_stranger(request)) return error_reply(*refusal);
    // A part of an answer must not count as its delivery.
    if (request.has_header("Range"))
      return error_reply(Refusal(416, "this server sends no ranges", "ask again without Range"));
    if (auto file = request.method == "GET" || request.method == "HEAD" ? console_file(request.path) : std::nullopt)
      return std::move(*file);
    return application_.answer(request_of(request));
  }

  void send(Reply reply, const httplib::Request& request, httplib::Response& response) const {
    const_cast<httplib::Request&>(request).ranges.clear();
    response.status = reply.status;
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    if (!reply.file) return response.set_content(std::move(reply.body), reply.content_type);

    struct stat status{};
    fstat(reply.file->get(), &status);
    const auto size = static_cast<std::size_t>(status.st_size);
    // This makes the library close the connection, and say so.
    if (reply.on_delivered) const_cast<httplib::Request&>(request).set_header("Connection", "close");
    const auto write_piece = [file = reply.file](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
      std::string piece(std::min(length, piece_bytes), '\0');
      return pread(file->get(), piece.data(), piece.size(), static_cast<off_t>(offset)) == std::ssize(piece) &&
             sink.write(piece.data(), piece.size());
    };
    const auto finish = [on_delivered = reply.on_delivered, socket = reply.on_delivered ? socket_of(request) : -1,
                         cancellation = cancellation_](bool was_written) {
      if (on_delivered && was_written && was_read_whole(socket, patience(), cancellation)) best_effort(on_delivered);
    };
    if (size == 0) {
      // The library has no provider of nothing, but calls this all the same once it has written the headers.
      response.content_provider_resource_releaser_ = [finish](bool /*was_written*/) { finish(true); };
      return response.set_content("", reply.content_type);
    }
    response.set_content_provider(size, reply.content_type, write_piece, finish);
  }

  Listening listening_;
  Cancellation cancellation_;
  Application application_;
  std::string host_;
  int port_ = 0;
  std::unique_ptr<httplib::Server> server_;
  std::jthread thread_;
};

Server::Server(const Listening& listening, Backend backend)
    : running_(std::make_unique<Running>(listening, std::move(backend))) {}
Server::~Server() = default;

std::string Server::url() const { return running_->url(); }
std::string Server::sign_in_link() { return fmt("{}/#sign-in={}", url(), running_->application().new_sign_in_code()); }

}  // namespace spile::web
