#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "engine/run.h"

namespace spile {

/// Writes the workspace as of one moment into a new or empty folder, while jobs go on. Returns its size in bytes.
std::int64_t back_up(Run& run, const std::filesystem::path& folder);

struct Restored {
  std::string made_at;             ///< The backup, in UTC.
  std::filesystem::path replaced;  ///< The folder with the workspace's earlier files, if it had any.
};

/// Replaces the workspace, which may be damaged or missing, by a backup. This process must not own it. An owner that
/// only runs `spile serve` gives way, and comes back.
Restored restore(const std::filesystem::path& workspace, const std::filesystem::path& backup,
                 const Cancellation& cancellation);

/// Whether a restore() has its files ready, and waits for the owner to end.
bool restore_is_waiting(const std::filesystem::path& workspace);

}  // namespace spile
