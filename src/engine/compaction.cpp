#include "engine/compaction.h"

#include <fstream>

#include "base/crash_point.h"
#include "base/settings.h"
#include "engine/database_copy.h"
#include "engine/machine.h"
#include "target/stream/outbox.h"
#include "workspace/files.h"

namespace spile {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t compaction_interval_seconds = 7 * 86'400;
constexpr std::int64_t compaction_retry_seconds = 3600;
constexpr std::int64_t kept_answer_seconds = 30 * 86'400;
constexpr std::chrono::seconds longest_hold_back(5);
constexpr const char* due_file = "compaction_due";

/// Returns false if the disk is full.
bool put_off_compaction(const Workspace& workspace, std::int64_t seconds) {
  std::ofstream file(workspace.folder() / due_file);
  return static_cast<bool>(file << static_cast<std::int64_t>(schedule_time()) + seconds << '\n' << std::flush);
}

bool compaction_is_due(const Workspace& workspace) {
  double due_at = 0;
  std::ifstream(workspace.folder() / due_file) >> due_at;
  // Further off than the interval, the clock has been set back.
  const double wait = due_at - schedule_time();
  return wait <= 0 || wait > compaction_interval_seconds + compaction_retry_seconds;
}

void rewrite_store(Run& run) {
  const fs::path& folder = run.workspace().folder();
  const fs::path store = folder / store_file;
  const fs::path draft = run.workspace().scratch_file();
  const std::shared_ptr<void> remove_draft(nullptr, [&](void*) {
    for (const char* suffix : {"", ".wal"}) unlink((draft.native() + suffix).c_str());
  });
  {
    duck::Database database(run.workspace().spill_folder());
    const duck::Attachment attached(database, store, store_name, run.cancellation());
    duck::Connection connection(database, run.cancellation());
    for (const Cursor& cursor : run.catalog().select<Cursor>())
      Outbox(connection, cursor.id).expire(cursor.confirmed, timestamp_text(schedule_time() - kept_answer_seconds));
    // A write-ahead log that stayed would be applied to the new file.
    connection.execute(fmt("CHECKPOINT {}", store_name));
    DatabaseCopy copy(database, store_name, run.cancellation());
    copy.pin();
    copy.write(draft);
  }
  crash_point("compaction.written");
  fs::rename(draft, store);
  make_durable(folder);
}

/// The store must be closed.
void compact_files(Run& run) {
  run.catalog().compact(schedule_time());
  rewrite_store(run);
  put_off_compaction(run.workspace(), compaction_interval_seconds);
}

void tell_of_compaction(const Run& run, const std::string& message) {
  if (run.context().notify) run.context().notify(message);
}

}  // namespace

void compact_if_due(Run& run) {
  Workspace& workspace = run.workspace();
  if (!compaction_is_due(workspace)) return;
  workspace.while_store_is_closed([&] {
    if (!fs::exists(workspace.folder() / store_file)) put_off_compaction(workspace, compaction_interval_seconds);
    // The retry is noted first, so that an attempt that gets the process killed does not stop every later run.
    if (!compaction_is_due(workspace) || !put_off_compaction(workspace, compaction_retry_seconds)) return;
    try {
      tell_of_compaction(run, "compacting the workspace, as once a week");
      compact_files(run);
    } catch (const std::exception& error) {
      run.cancellation().check();
      tell_of_compaction(run, fmt("could not compact the workspace, and will try again in an hour: {}", error.what()));
    }
  });
}

void make_room_for_compaction(Run& run) {
  if (!compaction_is_due(run.workspace())) return;
  const auto lock = run.engine().lock({compaction_lock}, run.cancellation());
  const auto deadline = std::chrono::steady_clock::now() + longest_hold_back;
  for (; compaction_is_due(run.workspace()); run.cancellation().sleep(std::chrono::milliseconds(20))) {
    compact_if_due(run);
    if (std::chrono::steady_clock::now() < deadline || !compaction_is_due(run.workspace())) continue;
    put_off_compaction(run.workspace(), compaction_retry_seconds);
    return tell_of_compaction(run, "put off compacting the workspace by an hour: a job or a SQL session is using it");
  }
}

std::int64_t compact_now(Run& run) {
  if (!fs::exists(run.workspace().folder() / store_file))
    throw Error("there is no workspace, or it has no store to compact", "name it with --workspace");
  const auto lock = run.engine().lock({compaction_lock}, run.cancellation());
  retry_while_locked(run.cancellation(), [&] {
    if (run.workspace().while_store_is_closed([&] { compact_files(run); })) return;
    throw Error("a job or a SQL session is using the store", "try again when it has ended", ErrorKind::locked);
  });
  return static_cast<std::int64_t>(fs::file_size(run.workspace().folder() / store_file));
}

}  // namespace spile
