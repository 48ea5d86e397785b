#pragma once

#include <array>
#include <filesystem>

#include "base/file_descriptor.h"

/// The files of a workspace as files: for what happens while nothing has them open.
namespace spile {

inline constexpr const char* catalog_file = "catalog.sqlite";
inline constexpr const char* store_file = "store.duckdb";
inline constexpr const char* local_file = "local.duckdb";
inline constexpr const char* key_file = "secret.key";
/// What a backup holds, and a restore replaces.
inline constexpr std::array state_files = {catalog_file, store_file, local_file, key_file};

/// The way out of a catalog that is lost or damaged.
inline constexpr const char* lost_catalog_hint =
    "`spile restore BACKUP` brings back a backup. Without one, move the workspace away, clear its captures with "
    "`spile capture list SOURCE` and `spile capture remove SOURCE --owner ID`, and replicate again with --reload";

/// Makes the folder, for its owner alone, if it is missing.
void make_private_folder(const std::filesystem::path& folder);

/// Makes the folder if it is missing. Not open if another process owns it.
FileDescriptor try_lock_workspace(const std::filesystem::path& folder);

/// Returns once a file's content, or a folder's names, would survive a power failure.
void make_durable(const std::filesystem::path& path);

/// Makes the `state_files` in the folder `ready` those of `workspace`, whose lock the caller holds. Returns the folder
/// with the earlier ones, or nothing if there were none.
std::filesystem::path replace_state(const std::filesystem::path& workspace, const std::filesystem::path& ready);

/// Whether a replace_state() was cut off.
bool has_unfinished_restore(const std::filesystem::path& workspace);
/// Does the rest of it, and returns the same.
std::filesystem::path finish_restore(const std::filesystem::path& workspace);

}  // namespace spile
