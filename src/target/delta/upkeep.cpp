#include "target/delta/upkeep.h"

#include <algorithm>
#include <ranges>

#include "base/crash_point.h"
#include "target/delta/data_files.h"
#include "target/delta/stage.h"
#include "target/delta/statistics.h"

namespace spile::delta {
namespace {

constexpr std::int64_t day_ms = 86'400'000;
constexpr std::int64_t default_checkpoint_interval = 10;

/// A file is small below both limits.
constexpr std::int64_t small_file_rows = 30'000;
constexpr std::int64_t small_file_bytes = std::int64_t{4} << 20;
constexpr std::size_t fewest_files_to_merge = 16;
constexpr std::size_t most_files_to_merge = 64;

/// The time before which what `property` retains has expired. A duration that Spile cannot read never ends.
std::int64_t expiry_ms(const Snapshot& snapshot, const char* property, std::int64_t default_days) {
  static const std::map<std::string, std::int64_t> units = {{"millisecond", 1}, {"second", 1000},
                                                            {"minute", 60'000}, {"hour", 3'600'000},
                                                            {"day", day_ms},    {"week", 7 * day_ms}};
  Strings words = split(lower(snapshot.property(property)), ' ');
  std::erase(words, "");
  if (words.empty()) return now_ms() - (default_days * day_ms);
  std::erase(words, "interval");
  if (words.size() != 2) return 0;
  if (words[1].ends_with('s')) words[1].pop_back();
  const std::int64_t count = parse_integer(words[0]).value_or(-1);
  if (count < 0 || !units.contains(words[1]) || count > now_ms() / units.at(words[1])) return 0;
  return now_ms() - (count * units.at(words[1]));
}

void compact(Site& site, Snapshot& snapshot, const Columns& columns, const Strings& key) {
  Commit commit{.operation = "OPTIMIZE", .changes_data = false};
  for (const DataFile& file : snapshot.files | std::views::values) {
    if (commit.removed.size() < most_files_to_merge && file.bytes < small_file_bytes &&
        rows_in_statistics(file.stats).value_or(0) < small_file_rows)
      commit.removed.push_back(file);
  }
  if (commit.removed.size() < fewest_files_to_merge) return;
  read_files(site, commit.removed, columns,
             [&](const std::string& rows) { write_files(site, columns, key, rows, random_hex(16), commit.added); });
  commit.set_transaction(last_commit_application, snapshot.version + 1);
  crash_point("delta.compacted");
  if (!try_commit(site, snapshot, commit)) remove_files(site, commit.added);
}

void vacuum(Site& site, const Snapshot& snapshot, std::int64_t expired_ms) {
  const std::vector<FileEntry> entries = site.folder->list("");
  // A file that no version knows may belong to a write or a load that is still running.
  const std::int64_t abandoned_ms = std::min(expired_ms, now_ms() - (7 * day_ms));
  std::set<std::string> running;
  for (const FileEntry& entry : entries) {
    if (entry.modified_ms >= abandoned_ms && entry.name.starts_with(stages_folder))
      running.insert(Stage::id_of(entry.name));
  }
  for (const FileEntry& entry : entries) {
    if (snapshot.files.contains(entry.name)) continue;
    const auto tombstone = snapshot.tombstones.find(entry.name);
    const bool is_abandoned =
        is_spiles_file(entry.name) && entry.modified_ms < abandoned_ms && !running.contains(Stage::id_of(entry.name));
    if (tombstone == snapshot.tombstones.end() ? is_abandoned : tombstone->second < expired_ms)
      site.folder->remove(entry.name);
  }
}

/// Returns whether `work` has succeeded.
bool try_step(const Site& site, const Notify& notify, std::string_view step, const std::function<void()>& work) {
  return best_effort([&] {
    try {
      work();
    } catch (const std::exception& error) {
      if (notify && !site.cancellation.requested()) {
        notify(fmt("the {} of the Delta table {} failed, and is tried again after a later commit: {}", step,
                   site.table.display(), error.what()));
      }
      throw;
    }
  });
}

void write_checkpoint_and_clean(Site& site, const Snapshot& snapshot, const Notify& notify) {
  const auto interval = parse_integer(snapshot.property("delta.checkpointInterval"));
  if (snapshot.version - snapshot.checkpoint_version < interval.value_or(default_checkpoint_interval)) return;
  const std::int64_t expired_ms = expiry_ms(snapshot, "delta.deletedFileRetentionDuration", 7);
  // A tombstone stays until its file is gone.
  const bool is_clean = try_step(site, notify, "vacuum", [&] { vacuum(site, snapshot, expired_ms); });
  crash_point("delta.vacuumed");
  write_checkpoint(site, snapshot, is_clean ? expired_ms : 0);
  if (lower(snapshot.property("delta.enableExpiredLogCleanup")) != "false")
    remove_old_log(site, expiry_ms(snapshot, "delta.logRetentionDuration", 30));
}

}  // namespace

void keep_up(Site& site, Snapshot& snapshot, const Columns& columns, const Strings& key,
             const Notify& notify) noexcept {
  try_step(site, notify, "compaction", [&] { compact(site, snapshot, columns, key); });
  try_step(site, notify, "checkpoint", [&] { write_checkpoint_and_clean(site, snapshot, notify); });
}

bool is_spiles_file(const std::string& name) { return !Stage::id_of(name).empty() || is_draft(name); }

}  // namespace spile::delta
