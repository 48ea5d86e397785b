#pragma once

#include <cstdint>

#include "engine/run.h"

/// DuckDB only marks a deleted row, and does not overwrite the blocks that it frees. So once a week the store and the
/// catalog are written anew. That needs a moment at which nothing uses the store.
namespace spile {

/// While it is locked, the scheduler starts no job and lets go of the store.
inline constexpr const char* compaction_lock = "compaction";

/// For a run that is about to open the store: compacts if that is due and nobody else has it open. A failure is told,
/// not thrown, and the next attempt is an hour later.
void compact_if_due(Run& run);

/// The same for the scheduler, whose jobs might never leave such a moment. It holds them back for a few seconds.
void make_room_for_compaction(Run& run);

/// Waits for such a moment as for a lock. Returns the store's new size in bytes.
std::int64_t compact_now(Run& run);

}  // namespace spile
