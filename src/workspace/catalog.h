#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "driver/sqlite.h"
#include "workspace/records.h"

namespace spile {

/// The workspace's definitions and progress, in catalog.sqlite and in memory. A change is durable when its method
/// returns. Any thread may call it.
class Catalog {
 public:
  /// Makes the file if it is missing. Throws, leaving it untouched, if it is damaged or a newer Spile wrote it.
  explicit Catalog(const std::filesystem::path& path);

  /// Writes a new file. `meanwhile` is called while no change can be made, nor has been since the copy.
  void copy_to(const std::filesystem::path& path, const std::function<void()>& meanwhile);
  /// Forgets the jobs that are too old at the time `now`, and leaves no byte of what was erased.
  void compact(double now);

  [[nodiscard]] const std::string& workspace_id() const { return workspace_id_; }

  template <typename Record>
  std::optional<Record> find(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    const auto found = records<Record>().find(id);
    return found == records<Record>().end() ? std::nullopt : std::optional(found->second);
  }

  /// As find(), without the copy.
  template <typename Record>
  void look_at(const std::string& id, const std::function<void(const Record&)>& visit) {
    amend<Record>(id, visit);
  }

  template <typename Record>
  Record get(const std::string& id) {
    auto record = find<Record>(id);
    if (!record) throw Error("another command removed what this one works on", "run it again", ErrorKind::passing);
    return std::move(*record);
  }

  template <typename Record>
  void for_each(const std::function<void(const Record&)>& visit) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, record] : records<Record>()) visit(record);
  }

  template <typename Record>
  std::vector<Record> select(const std::function<bool(const Record&)>& wanted = {}) {
    std::vector<Record> result;
    for_each<Record>([&](const Record& record) {
      if (!wanted || wanted(record)) result.push_back(record);
    });
    return result;
  }

  template <typename Record>
  void put(const Record& record);

  template <typename Record>
  void erase(const std::string& id);

  /// Changes the record as it is now, and returns the result.
  template <typename Record>
  Record update(const std::string& id, const std::function<void(Record&)>& change) {
    const std::scoped_lock lock(mutex_);
    auto record = get<Record>(id);
    change(record);
    put(record);
    return record;
  }

  /// As update(), for what may be lost: it is stored only with the record's next change.
  template <typename Record>
  void amend(const std::string& id, const std::function<void(Record&)>& change) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = records<Record>().find(id); found != records<Record>().end()) change(found->second);
  }

  /// Makes all that `changes` does to the catalog one change. Calls may nest.
  void together(const std::function<void()>& changes);

  /// Adds to the history, which keeps each subscription's last 200 jobs for 30 days.
  void add_job(const JobEntry& job);
  /// The newest first; all if `most` is negative. Those of all subscriptions, unless one is given.
  std::vector<JobEntry> jobs(std::int64_t most = -1, const std::string& subscription_id = {});

  /// A queue's versions after `after` up to `through`, oldest first.
  std::vector<QueueVersion> versions(const std::string& queue_id, std::int64_t after, std::int64_t through);
  void add_version(const std::string& queue_id, const QueueVersion& version);
  void erase_versions(const std::string& queue_id, std::int64_t after, std::int64_t through);

 private:
  template <typename Record>
  using Records = std::map<std::string, Record>;

  template <typename Record>
  Records<Record>& records() {
    return std::get<Records<Record>>(records_);
  }
  template <typename Record>
  void read_records();
  void read_all();
  void create();

  std::recursive_mutex mutex_;
  Sqlite file_;
  std::string workspace_id_;
  bool in_transaction_ = false;
  std::tuple<Records<StoredConnection>, Records<VirtualTable>, Records<WorkloadRule>, Records<SourceRecord>,
             Records<Queue>, Records<View>, Records<LoadReport>, Records<Cursor>, Records<Subscription>, Records<Flow>,
             Records<Service>, Records<Token>>
      records_;
};

}  // namespace spile
