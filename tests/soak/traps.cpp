// Preloaded into Spile by the soak. It springs traps at the Nth write or send, and shifts the wall clock, for those
// processes alone. traps.py sets both through the file $SOAK_TRAPS, and reads there what has struck.

#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

using Number = std::atomic<std::int64_t>;

enum Action : std::uint8_t { kill_process, fill_disk, lose_request, lose_reply, hold, refuse_one_write };

struct Trap {
  Number countdown;
  Number action;
  Number port;  ///< Of either end of a connection; 0 for writes to files.
  Number only_commits;
  Number victim;  ///< The process that sprang it. A disk stays full, and a thread held, until this is 0 again.
};

struct Board {
  Number clock_shift_seconds;
  Number shifted_readings;
  std::array<Trap, 4> traps;
};

Board& board() {
  static auto* const shared = static_cast<Board*>(
      mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, open(std::getenv("SOAK_TRAPS"), O_RDWR), 0));
  return *shared;
}

/// The C library's own function of that name.
template <auto& function>
auto original(const char* name) {
  static const auto found = reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, name));
  return found;
}

bool springs(Trap& trap) {
  if (trap.countdown-- != 1) return false;
  trap.victim = getpid();
  if (trap.action == kill_process) std::raise(SIGKILL);
  while (trap.action == hold && trap.victim != 0) usleep(2000);
  return true;
}

/// As on a full disk, bytes that a file has already can still be overwritten. `offset` is -1 for the file's position.
bool lacks_room(int file, std::size_t bytes, off_t offset) {
  bool lacks = false;
  for (Trap& trap : board().traps) {
    struct stat status{};
    if (trap.port != 0 || (trap.countdown <= 0 && trap.victim == 0)) continue;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    if (trap.action != fill_disk) {
      lacks = (springs(trap) && trap.action == refuse_one_write) || lacks;
    } else if ((offset < 0 ? status.st_size : offset) + static_cast<off_t>(bytes) > status.st_size) {
      lacks = lacks || trap.victim != 0 || springs(trap);
    }
  }
  if (lacks) errno = ENOSPC;
  return lacks;
}

bool has_port(int socket, std::int64_t port) {
  for (const auto name_of : {getpeername, getsockname}) {
    sockaddr_in address{};
    socklen_t size = sizeof(address);
    if (name_of(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 && address.sin_family == AF_INET &&
        ntohs(address.sin_port) == port)
      return true;
  }
  return false;
}

template <typename Send>
ssize_t send_past_traps(int socket, std::string_view bytes, const Send& send) {
  bool loses_reply = false;
  for (Trap& trap : board().traps) {
    if (trap.countdown <= 0 || trap.port == 0 || !has_port(socket, trap.port)) continue;
    if ((trap.only_commits != 0 && !bytes.substr(0, 16).contains("COMMIT")) || !springs(trap)) continue;
    if (trap.action == lose_request) shutdown(socket, SHUT_RDWR);
    loses_reply = loses_reply || trap.action == lose_reply;
  }
  const ssize_t sent = send();
  if (loses_reply) {
    // After shutdown() a quick answer could still be read, so a socket without a peer takes this one's place.
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    dup2(ends[0], socket);
    for (const int end : ends) close(end);
  }
  return sent;
}

thread_local std::int64_t last_shift_seconds = 0;

std::int64_t shift_seconds() {
  last_shift_seconds = board().clock_shift_seconds;
  if (last_shift_seconds != 0) ++board().shifted_readings;
  return last_shift_seconds;
}

/// The kernel's clock is not shifted, so a deadline that a thread took from the wall clock is shifted back.
timespec unshifted(timespec deadline) {
  constexpr time_t above_any_uptime = 1'000'000'000;
  if (deadline.tv_sec > above_any_uptime) deadline.tv_sec -= last_shift_seconds;
  return deadline;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.
extern "C" {

ssize_t write(int file, const void* data, std::size_t bytes) {
  return lacks_room(file, bytes, -1) ? -1 : original<write>("write")(file, data, bytes);
}

ssize_t pwrite(int file, const void* data, std::size_t bytes, off_t offset) {
  return lacks_room(file, bytes, offset) ? -1 : original<pwrite>("pwrite")(file, data, bytes, offset);
}

ssize_t pwrite64(int file, const void* data, std::size_t bytes, off_t offset) {
  return pwrite(file, data, bytes, offset);
}

ssize_t send(int socket, const void* data, std::size_t bytes, int flags) {
  return send_past_traps(socket, {static_cast<const char*>(data), bytes},
                         [&] { return original<send>("send")(socket, data, bytes, flags); });
}

ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  return send_past_traps(socket, {}, [&] { return original<sendmsg>("sendmsg")(socket, message, flags); });
}

int clock_gettime(clockid_t clock, timespec* now) noexcept {
  const int result = original<clock_gettime>("clock_gettime")(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += shift_seconds();
  return result;
}

int gettimeofday(timeval* now, void* /*zone*/) noexcept {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  *now = {exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

time_t time(time_t* result) noexcept {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  if (result != nullptr) *result = exact.tv_sec;
  return exact.tv_sec;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  // dlsym() may find an older function of this name, for another layout of the condition.
  static const auto wait =
      reinterpret_cast<decltype(&pthread_cond_timedwait)>(dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2"));
  const timespec real = unshifted(*deadline);
  return wait(condition, mutex, &real);
}

int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  const timespec real = unshifted(*deadline);
  return original<sem_timedwait>("sem_timedwait")(semaphore, &real);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
