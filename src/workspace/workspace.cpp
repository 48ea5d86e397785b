#include "workspace/workspace.h"

#include <sys/stat.h>

namespace spile {
namespace {

constexpr const char* scratch_folder = "answers";

/// The catalog is made before these.
bool has_had_catalog(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / key_file, ignored) || std::filesystem::exists(folder / store_file, ignored);
}

/// A new catalog would have another id, and the captures under the old one would fill their logs for ever.
void refuse_lost_catalog(const std::filesystem::path& folder) {
  const std::filesystem::path catalog = folder / catalog_file;
  constexpr std::uintmax_t sqlite_header_bytes = 100;
  if (!has_had_catalog(folder) ||
      (std::filesystem::exists(catalog) && std::filesystem::file_size(catalog) >= sqlite_header_bytes))
    return;
  throw Error(fmt("{} is missing or empty", catalog.native()), lost_catalog_hint);
}

}  // namespace

bool Workspace::exists(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / catalog_file, ignored) || has_had_catalog(folder) ||
         has_unfinished_restore(folder);
}

std::unique_ptr<Workspace> Workspace::try_own(const std::filesystem::path& folder) {
  FileDescriptor lock = try_lock_workspace(folder);
  if (!lock.is_open()) return nullptr;
  finish_restore(folder);
  refuse_lost_catalog(folder);
  return std::make_unique<Workspace>(folder, std::move(lock));
}

Workspace::Workspace(std::filesystem::path folder, FileDescriptor lock)
    : folder_(std::move(folder)),
      lock_(std::move(lock)),
      catalog_(folder_ / catalog_file),
      secrets_(folder_ / key_file) {
  for (const auto& leftover : {spill_folder(), folder_ / scratch_folder}) std::filesystem::remove_all(leftover);
}

std::filesystem::path Workspace::scratch_file() const {
  std::filesystem::create_directory(folder_ / scratch_folder);
  return folder_ / scratch_folder / random_hex(16);
}

std::uint64_t Workspace::inode() const {
  struct stat status{};
  stat(folder_.c_str(), &status);
  return status.st_ino;
}

bool Workspace::while_store_is_closed(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  if (leases_ == 0) work();
  return leases_ == 0;
}

Workspace::Lease::Lease(Workspace& workspace, const Cancellation& cancellation,
                        const std::function<void(duck::Connection&)>& prepare)
    : workspace_(workspace) {
  const std::scoped_lock lock(workspace.mutex_);
  if (workspace.leases_ == 0) {
    auto database = std::make_unique<duck::Database>(workspace.spill_folder());
    auto store =
        std::make_unique<duck::Attachment>(*database, workspace.store_target().address, store_name, cancellation);
    duck::Connection connection(*database);
    prepare(connection);
    workspace.database_ = std::move(database);
    workspace.store_ = std::move(store);
  }
  ++workspace.leases_;
}

Workspace::Lease::~Lease() {
  const std::scoped_lock lock(workspace_.mutex_);
  if (--workspace_.leases_ > 0) return;
  workspace_.store_.reset();
  workspace_.database_.reset();
}

}  // namespace spile
