#pragma once

#include <filesystem>

#include "base/cancellation.h"
#include "frontend/cli/arguments.h"

namespace spile::cli {

/// `spile sql`: the shell on a terminal, and otherwise a script, whose first error it throws.
void run_sql(const Invocation& invocation, const std::filesystem::path& workspace, const Cancellation& interruption);

}  // namespace spile::cli
