#include "protocol/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace spile {
namespace {

constexpr const char* socket_name = "socket";
constexpr int moment_milliseconds = 50;
constexpr std::uint32_t max_message_bytes = 1U << 30U;

/// Calls `attach`, which is bind or connect. A socket's path may have 107 bytes and a workspace's any number, so the
/// address goes through the open folder.
template <typename Attach>
FileDescriptor open_socket(const std::filesystem::path& folder, const Attach& attach) {
  const FileDescriptor directory(open(folder.c_str(), O_PATH | O_CLOEXEC));
  FileDescriptor result(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{AF_UNIX, {}};
  fmt("/proc/self/fd/{}/{}", directory.get(), socket_name).copy(address.sun_path, sizeof(address.sun_path) - 1);
  if (attach(result.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) return FileDescriptor();
  return result;
}

bool wait_readable(const FileDescriptor& socket) {
  pollfd entry{socket.get(), POLLIN, 0};
  return poll(&entry, 1, moment_milliseconds) > 0;
}

template <typename Transfer>
bool transfer_all(void* data, std::size_t size, const Transfer& transfer) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = transfer(static_cast<char*>(data) + done, size - done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

FileDescriptor Channel::connect(const std::filesystem::path& folder) { return open_socket(folder, ::connect); }

bool Channel::send(const Json& message) {
  std::vector<std::uint8_t> body = Json::to_cbor(message);
  if (body.size() > max_message_bytes)
    throw Error("a message to another Spile process is larger than 1 GiB", "select less");
  auto size = static_cast<std::uint32_t>(body.size());
  const auto write = [&](char* data, std::size_t count) { return ::send(socket_.get(), data, count, MSG_NOSIGNAL); };
  const std::scoped_lock lock(sending_);
  return transfer_all(&size, sizeof(size), write) && transfer_all(body.data(), size, write);
}

std::optional<Json> Channel::receive() {
  const auto read = [&](char* data, std::size_t count) { return recv(socket_.get(), data, count, 0); };
  std::uint32_t size = 0;
  if (!transfer_all(&size, sizeof(size), read) || size > max_message_bytes) return std::nullopt;
  std::vector<std::uint8_t> body(size);
  if (!transfer_all(body.data(), size, read)) return std::nullopt;
  return Json::from_cbor(body);
}

bool Channel::is_readable() const { return wait_readable(socket_); }

Listener::Listener(const std::filesystem::path& folder) : path_(folder / socket_name) {
  unlink(path_.c_str());
  socket_ = open_socket(folder, bind);
  if (listen(socket_.get(), SOMAXCONN) != 0) {
    throw Error(fmt("cannot make the socket {}", path_.native()), "keep the workspace on a local disk");
  }
}

Listener::~Listener() { unlink(path_.c_str()); }

FileDescriptor Listener::accept() {
  FileDescriptor client(wait_readable(socket_) ? accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC) : -1);
  ucred peer{};
  socklen_t size = sizeof(peer);
  const bool known = getsockopt(client.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return known && (peer.uid == geteuid() || peer.uid == 0) ? std::move(client) : FileDescriptor();
}

void Listener::interrupt() const { shutdown(socket_.get(), SHUT_RDWR); }

Json error_to_json(const Error& error) {
  return {{"message", error.what()}, {"hint", error.hint()}, {"kind", error.kind()}};
}

Error error_from_json(const Json& json) {
  return Error(json.at("message").get<std::string>(), json.at("hint"), json.at("kind").get<ErrorKind>());
}

}  // namespace spile
