#include "engine/backup.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/crash_point.h"
#include "base/settings.h"
#include "engine/database_copy.h"
#include "workspace/files.h"

namespace spile {
namespace {

namespace fs = std::filesystem;

constexpr int backup_format = 1;
/// Written last, so a folder without it is no backup.
constexpr const char* backup_manifest = "backup.json";
constexpr const char* incoming_folder = "restore.part";

std::string file_checksum(const fs::path& path, const Cancellation& cancellation) {
  std::string hash(crypto_generichash_BYTES, '\0');
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, hash.size());
  std::vector<char> block(1 << 20);
  for (std::ifstream file(path, std::ios::binary); file.read(block.data(), std::ssize(block)).gcount() > 0;) {
    cancellation.check();
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(block.data()), file.gcount());
  }
  crypto_generichash_final(&state, reinterpret_cast<unsigned char*>(hash.data()), hash.size());
  return to_hex(hash);
}

void empty_folder(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) fs::remove_all(entry);
}

/// Only a source with triggers has a marker that shows what has happened since. A polled row that changed and changed
/// back would look untouched to a restored workspace, while its consumers hold the state in between.
void count_gaps_in(const fs::path& catalog_copy) {
  Catalog catalog(catalog_copy);
  catalog.together([&] {
    for (const Queue& queue : catalog.select<Queue>())
      catalog.update<Queue>(queue.id, [](Queue& each) { ++each.epoch; });
  });
}

void copy_state(Run& run, const fs::path& folder) {
  Workspace& workspace = run.workspace();
  const duck::Attachment local(run.database(), workspace.local_target().address, "local", run.cancellation(),
                               run.context().notify);
  DatabaseCopy local_copy(run.database(), local.name(), run.cancellation());
  DatabaseCopy store_copy(run.database(), store_name, run.cancellation());
  // No job gets past a change to the catalog meanwhile, so the three are in a state that a crash could have left.
  workspace.catalog().copy_to(folder / catalog_file, [&] {
    local_copy.pin();
    store_copy.pin();
  });
  crash_point("backup.pinned");
  local_copy.write(folder / local_file);
  store_copy.write(folder / store_file);
  count_gaps_in(folder / catalog_file);
  // This makes the key if there is none.
  workspace.secrets().seal({});
  fs::copy_file(workspace.folder() / key_file, folder / key_file);
}

nlohmann::json read_backup_manifest(const fs::path& backup) {
  auto manifest = nlohmann::json::parse(std::ifstream(backup / backup_manifest), nullptr, false);
  const auto has = [&](const char* name, const nlohmann::json& like) {
    return manifest.contains(name) && manifest[name].type() == like.type();
  };
  if (has("format", 1U) && manifest["format"] > backup_format) {
    throw Error(fmt("a newer Spile wrote the backup {} (format {})", backup.native(), manifest["format"].dump()),
                "upgrade Spile");
  }
  if (has("made_at", "") && has("checksums", nlohmann::json::object())) return manifest;
  throw Error(fmt("{} is no finished backup: its {} is missing or damaged", backup.native(), backup_manifest),
              "name a folder that `spile backup` wrote");
}

/// Not open if a restore holds the folder.
FileDescriptor try_lock_incoming(const fs::path& workspace, int kind) {
  FileDescriptor folder(open((workspace / incoming_folder).c_str(), O_RDONLY | O_CLOEXEC));
  return flock(folder.get(), kind | LOCK_NB) == 0 ? std::move(folder) : FileDescriptor();
}

void copy_checked(const fs::path& backup, nlohmann::json& checksums, const fs::path& incoming,
                  const Cancellation& cancellation) {
  for (const char* name : state_files) {
    if (fs::exists(backup / name)) fs::copy_file(backup / name, incoming / name);
    if (checksums[name] != file_checksum(incoming / name, cancellation)) {
      throw Error(fmt("{} is missing or has changed since the backup was made", (backup / name).native()),
                  "restore another backup; the workspace is as it was");
    }
    // Backups are often kept read-only.
    fs::permissions(incoming / name, fs::perms::owner_read | fs::perms::owner_write);
    make_durable(incoming / name);
  }
  // This refuses a newer format.
  const Catalog catalog(incoming / catalog_file);
}

FileDescriptor wait_for_workspace(const fs::path& workspace, const Cancellation& cancellation) {
  constexpr std::chrono::milliseconds pause(10);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(settings().lock_wait_seconds);
  for (; std::chrono::steady_clock::now() < deadline; cancellation.sleep(pause)) {
    if (FileDescriptor lock = try_lock_workspace(workspace); lock.is_open()) return lock;
  }
  throw Error(fmt("another command is still using the workspace {}", workspace.native()),
              "end `spile sql`, --follow and whatever else runs there, but for `spile serve`; nothing was restored");
}

}  // namespace

std::int64_t back_up(Run& run, const fs::path& folder) {
  if (!fs::exists(run.workspace().folder() / key_file) && !fs::exists(run.workspace().folder() / store_file))
    throw Error("there is no workspace, or nothing in it to back up", "name it with --workspace");
  const auto lock = run.engine().lock({"backup"}, run.cancellation());
  make_private_folder(folder);
  if (std::error_code failure; !fs::is_directory(folder, failure) || !fs::is_empty(folder, failure))
    throw usage_error(fmt("{} is not empty, or cannot be made", folder.native()), "name a new folder for each backup");
  try {
    nlohmann::json manifest = {{"format", backup_format},
                               {"made_at", timestamp_text(std::floor(wall_clock_seconds()))}};
    fs::permissions(folder, fs::perms::owner_all);
    copy_state(run, folder);
    std::int64_t bytes = 0;
    for (const char* name : state_files) {
      make_durable(folder / name);
      manifest["checksums"][name] = file_checksum(folder / name, run.cancellation());
      bytes += static_cast<std::int64_t>(fs::file_size(folder / name));
    }
    if (!(std::ofstream(folder / backup_manifest) << manifest.dump(2) << '\n' << std::flush))
      throw Error(fmt("cannot write {}", (folder / backup_manifest).native()), "check the disk's free space");
    for (const fs::path& path : {folder / backup_manifest, folder, folder / ".."}) make_durable(path);
    return bytes;
  } catch (...) {
    best_effort([&] { empty_folder(folder); });
    throw;
  }
}

Restored restore(const fs::path& workspace, const fs::path& backup, const Cancellation& cancellation) {
  nlohmann::json manifest = read_backup_manifest(backup);
  if (std::error_code ignored; fs::equivalent(workspace, backup, ignored))
    throw usage_error("the workspace is the backup itself", "name another folder with --workspace");
  const fs::path incoming = workspace / incoming_folder;
  make_private_folder(workspace);
  if (struct stat status{}; stat(workspace.c_str(), &status) == 0 && status.st_uid != geteuid()) {
    throw Error(fmt("{} belongs to another user, who could not read the restored files", workspace.native()),
                "run the restore as that user");
  }
  fs::create_directory(incoming);
  const FileDescriptor claim = try_lock_incoming(workspace, LOCK_EX);
  if (!claim.is_open()) throw Error(fmt("another restore of {} is running", workspace.native()), "wait for it");
  try {
    empty_folder(incoming);
    copy_checked(backup, manifest["checksums"], incoming, cancellation);
    fs::copy_file(backup / backup_manifest, incoming / backup_manifest);
    crash_point("restore.copied");
    const FileDescriptor lock = wait_for_workspace(workspace, cancellation);
    return {manifest["made_at"], replace_state(workspace, incoming)};
  } catch (...) {
    best_effort([&] { fs::remove_all(incoming); });
    throw;
  }
}

bool restore_is_waiting(const fs::path& workspace) {
  // One that was killed has left its files, but not its lock.
  std::error_code ignored;
  return fs::exists(workspace / incoming_folder / backup_manifest, ignored) &&
         !try_lock_incoming(workspace, LOCK_SH).is_open();
}

}  // namespace spile
