#include "base/crash_point.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "base/text.h"

namespace spile {

void crash_point(std::string_view name) {
  static const char* const setting = std::getenv("SPILE_FAULT");
  if (setting == nullptr) return;
  static const Strings parts = split(setting, ':');
  static std::atomic<std::int64_t> passes = 0;
  if (parts.size() < 2 || parts[0] != name) return;
  if (++passes != (parts.size() > 2 ? to_integer(parts[2]) : 1)) return;

  if (parts[1] == "kill") std::raise(SIGKILL);
  if (parts[1] == "fail") throw Error(fmt("injected fault at {}", name), "unset SPILE_FAULT", ErrorKind::passing);
  if (const char* path = std::getenv("SPILE_FAULT_FILE")) {
    std::ofstream(path).close();
    while (std::filesystem::exists(path)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace spile
