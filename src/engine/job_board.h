#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "workspace/catalog.h"

namespace spile {

struct ChunkProgress {
  std::int64_t rows = 0;
  std::string status = "PREPARED";  ///< Then LOADING and LOADED.
  double seconds = 0;
};

/// The jobs that this process runs now. Any thread may call it.
class JobBoard {
 public:
  explicit JobBoard(Catalog& catalog) : catalog_(catalog) {}

  /// Posts the entries of one job, which `cancellation` stops, and returns its connection id.
  std::int64_t post(std::vector<JobEntry> entries, Cancellation cancellation);
  void set_status(std::int64_t connection_id, const std::string& status);
  void remove(std::int64_t connection_id);

  /// Returns false if no such job is running.
  bool cancel(std::int64_t connection_id);
  /// Those that wait or run, and then the history.
  std::vector<JobEntry> jobs();

  /// The chunks of a subscription's load, from its start until this process ends or loads it again.
  void set_chunks(const std::string& subscription_id, std::vector<ChunkProgress> chunks);
  void update_chunk(const std::string& subscription_id, std::size_t chunk, const ChunkProgress& progress);
  std::vector<ChunkProgress> chunks(const std::string& subscription_id);

 private:
  struct Posted {
    std::vector<JobEntry> entries;
    Cancellation cancellation;
  };

  Catalog& catalog_;
  std::mutex mutex_;
  std::optional<std::int64_t> last_id_;
  std::map<std::int64_t, Posted> posted_;
  std::map<std::string, std::vector<ChunkProgress>> chunks_;
};

}  // namespace spile
