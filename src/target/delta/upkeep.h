#pragma once

#include "target/delta/log.h"

namespace spile::delta {

/// The application of the transaction whose version is that of Spile's last commit to the table.
inline constexpr const char* last_commit_application = "spile:commit";

using Notify = std::function<void(const std::string&)>;

/// To be called after a commit. Merges small files, and at the table's interval writes a checkpoint and removes what
/// has expired. A step that fails harms nothing: `notify` is told, and it is tried again after a later commit.
void keep_up(Site& site, Snapshot& snapshot, const Columns& columns, const Strings& key, const Notify& notify) noexcept;

/// Whether Spile has made the file `name` in a table's folder, for rows, for a stage, or on the way to either.
bool is_spiles_file(const std::string& name);

}  // namespace spile::delta
