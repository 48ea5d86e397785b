#include "workspace/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <chrono>
#include <cstring>

#include "base/crash_point.h"
#include "base/error.h"
#include "base/text.h"

namespace spile {
namespace {

namespace fs = std::filesystem;

constexpr const char* restoring_folder = "restoring";

}  // namespace

void make_private_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
}

FileDescriptor try_lock_workspace(const fs::path& folder) {
  make_private_folder(folder);
  FileDescriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!lock.is_open()) {
    throw Error(fmt("cannot use the workspace {}: {}", folder.native(), std::strerror(errno)),
                "name a folder that you can write to with --workspace");
  }
  return flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : FileDescriptor();
}

void make_durable(const fs::path& path) {
  if (const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC)); !file.is_open() || fsync(file.get()) != 0)
    throw Error(fmt("cannot write {}: {}", path.native(), std::strerror(errno)), "check the disk's free space");
}

fs::path replace_state(const fs::path& workspace, const fs::path& ready) {
  finish_restore(workspace);
  make_durable(ready);
  fs::rename(ready, workspace / restoring_folder);
  make_durable(workspace);
  return finish_restore(workspace);
}

bool has_unfinished_restore(const fs::path& workspace) {
  std::error_code ignored;
  return fs::exists(workspace / restoring_folder, ignored);
}

fs::path finish_restore(const fs::path& workspace) {
  if (!has_unfinished_restore(workspace)) return {};
  const fs::path restoring = workspace / restoring_folder;
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const fs::path replaced = workspace / fmt("replaced-{:%FT%H%M%S}-{}", now, random_hex(4));
  for (const std::string name : state_files) {
    if (!fs::exists(restoring / name)) continue;
    // A write-ahead log that stayed would be applied to the restored file.
    for (const std::string& old : {name + "-wal", name + ".wal", name}) {
      if (!fs::exists(workspace / old)) continue;
      fs::create_directory(replaced);
      fs::rename(workspace / old, replaced / old);
    }
    crash_point("restore.moved");
    fs::rename(restoring / name, workspace / name);
  }
  make_durable(workspace);
  fs::remove_all(restoring);
  return fs::exists(replaced) ? replaced : fs::path();
}

}  // namespace spile
