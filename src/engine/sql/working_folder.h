#pragma once

#include "engine/run.h"

namespace spile {

/// DuckDB finds files from the process's working folder, and the files that a statement names are its caller's. This
/// makes the caller's folder the working one, shared with all statements from the same folder. If statements from
/// another one are running, it waits for them if `must_have`, and otherwise returns null. Spile's own paths are
/// absolute.
Engine::Claim enter_working_folder(const Context& context, bool must_have);

}  // namespace spile
