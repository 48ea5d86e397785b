#pragma once

/// What schedules, admission and views that read the clock go by. To try them, set SPILE_SIMULATION to a file that
/// holds three numbers, which is read at each call: the time, the CPU load and the memory load.
namespace spile {

/// Seconds since 1970.
double schedule_time();

/// In percent of what Spile's machine has, or its container if that is fuller.
struct MachineLoad {
  double cpu = 0;
  double memory = 0;
};

/// The CPU load is that of the last moments; if nobody has asked for a while, measuring it takes a quarter of a second.
MachineLoad machine_load();

}  // namespace spile
