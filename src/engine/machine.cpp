#include "engine/machine.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <thread>

#include "base/settings.h"
#include "base/text.h"

namespace spile {
namespace {

constexpr std::chrono::milliseconds shortest_sample(250);
constexpr std::chrono::seconds longest_sample(3);

struct Simulation {
  double time = 0;
  MachineLoad load;
};

std::optional<Simulation> simulation() {
  static const char* const path = std::getenv("SPILE_SIMULATION");
  if (path == nullptr) return std::nullopt;
  Simulation simulated;
  std::ifstream(path) >> simulated.time >> simulated.load.cpu >> simulated.load.memory;
  return simulated;
}

/// The number after the word `label`, or the first one; 0 if there is none, as where a limit is "max".
double number_in(const std::filesystem::path& file, std::string_view label = {}) {
  std::ifstream stream(file);
  for (std::string word; !label.empty() && stream >> word && word != label;) {
  }
  double number = 0;
  stream >> number;
  return number;
}

/// This process's control group and those above it, each of which may have limits.
std::vector<std::filesystem::path> control_groups() {
  std::vector<std::filesystem::path> groups = {"/sys/fs/cgroup"};
  std::ifstream stream("/proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const auto& part : std::filesystem::path(line.substr(4))) groups.push_back(groups.back() / part);
  }
  return groups;
}

/// Two counters in one unit: how much CPU time was used, and how much there was.
struct CpuTime {
  double used = 0;
  double available = 0;
};

/// The machine's, then each control group's.
std::vector<CpuTime> cpu_times() {
  constexpr int columns = 8;  // user, nice, system, idle, iowait, irq, softirq, steal
  std::vector<CpuTime> times(1);
  std::ifstream machine("/proc/stat");
  std::string label;
  machine >> label;
  double ticks = 0;
  for (int column = 0; column < columns && machine >> ticks; ++column) {
    times[0].available += ticks;
    if (column != 3 && column != 4) times[0].used += ticks;
  }
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now().time_since_epoch();
  for (const std::filesystem::path& group : control_groups()) {
    double quota = 0;
    double period = 1;
    std::ifstream(group / "cpu.max") >> quota >> period;
    times.push_back({number_in(group / "cpu.stat", "usage_usec"), elapsed.count() * quota / period});
  }
  return times;
}

double percent(double part, double whole) { return whole > 0 ? std::clamp(100 * part / whole, 0.0, 100.0) : 0; }

double cpu_load() {
  static std::mutex mutex;
  static std::vector<CpuTime> last_times;
  static std::chrono::steady_clock::time_point last_sample;
  static double load = 0;
  const std::scoped_lock lock(mutex);
  const auto age = std::chrono::steady_clock::now() - last_sample;
  if (age < shortest_sample) return load;
  if (age > longest_sample) {
    last_times = cpu_times();
    std::this_thread::sleep_for(shortest_sample);
  }
  const std::vector<CpuTime> times = cpu_times();
  load = 0;
  for (std::size_t index = 0; index < std::min(times.size(), last_times.size()); ++index) {
    load = std::max(load, percent(times[index].used - last_times[index].used,
                                  times[index].available - last_times[index].available));
  }
  last_times = times;
  last_sample = std::chrono::steady_clock::now();
  return load;
}

double memory_load() {
  const double total = number_in("/proc/meminfo", "MemTotal:");
  double load = percent(total - number_in("/proc/meminfo", "MemAvailable:"), total);
  for (const std::filesystem::path& group : control_groups()) {
    // Cached files give way when the memory is needed.
    const double cached =
        number_in(group / "memory.stat", "inactive_file") + number_in(group / "memory.stat", "active_file");
    load = std::max(load, percent(number_in(group / "memory.current") - cached, number_in(group / "memory.max")));
  }
  return load;
}

}  // namespace

double schedule_time() {
  const auto simulated = simulation();
  return simulated ? simulated->time : wall_clock_seconds();
}

MachineLoad machine_load() {
  const auto simulated = simulation();
  return simulated ? simulated->load : MachineLoad{cpu_load(), memory_load()};
}

}  // namespace spile
