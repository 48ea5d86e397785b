#pragma once

#include <string_view>

namespace spile {

/// Marks a step between two durable writes. It does nothing unless the environment has SPILE_FAULT=NAME:ACTION[:N];
/// then, the Nth time, `kill` ends the process, `fail` throws, and `pause` makes the file SPILE_FAULT_FILE and waits
/// until it is gone.
void crash_point(std::string_view name);

}  // namespace spile
