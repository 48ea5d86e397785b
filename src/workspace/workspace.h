#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "base/duck.h"
#include "base/file_descriptor.h"
#include "workspace/catalog.h"
#include "workspace/files.h"
#include "workspace/secrets.h"

namespace spile {

/// The folder with all of Spile's own state, owned by this process. Any thread may call it.
class Workspace {
 public:
  static bool exists(const std::filesystem::path& folder);

  /// Makes the folder if it is missing. Returns null if another process owns it.
  static std::unique_ptr<Workspace> try_own(const std::filesystem::path& folder);

  Workspace(std::filesystem::path folder, FileDescriptor lock);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t inode() const;
  [[nodiscard]] Endpoint local_target() const { return {Endpoint::System::duckdb, folder_ / local_file, "local"}; }
  [[nodiscard]] Endpoint store_target() const { return {Endpoint::System::duckdb, folder_ / store_file, "store"}; }
  [[nodiscard]] std::filesystem::path spill_folder() const { return folder_ / "duckdb.spill"; }
  /// A new name for a file that the next owner removes, if nobody has by then.
  [[nodiscard]] std::filesystem::path scratch_file() const;
  Catalog& catalog() { return catalog_; }
  Secrets& secrets() { return secrets_; }

  /// Runs `work` unless there is a lease, and returns whether it did. New leases wait for it.
  bool while_store_is_closed(const std::function<void()>& work);

  /// Keeps DuckDB running, with the store attached. It stops with the last lease, which frees its memory and clears
  /// an instance that a failed write has made unusable.
  class Lease {
   public:
    /// `prepare` is called on each new instance.
    Lease(Workspace& workspace, const Cancellation& cancellation,
          const std::function<void(duck::Connection&)>& prepare);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    [[nodiscard]] duck::Database& database() const { return *workspace_.database_; }

   private:
    Workspace& workspace_;
  };

 private:
  std::filesystem::path folder_;
  FileDescriptor lock_;
  Catalog catalog_;
  Secrets secrets_;

  std::mutex mutex_;
  int leases_ = 0;
  std::unique_ptr<duck::Database> database_;
  std::unique_ptr<duck::Attachment> store_;
};

}  // namespace spile
