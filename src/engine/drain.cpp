#include "engine/drain.h"

#include <algorithm>

#include "base/crash_point.h"

#include "base/settings.h"
#include "dictionary/dictionary.h"
#include "engine/job.h"
#include "engine/queue.h"
#include "engine/wanted.h"

namespace spile {
namespace {

/// Making a capture and noticing a changed table each take one round; more means that it keeps changing.
constexpr int max_mends = 3;

class Drainer {
 public:
  explicit Drainer(SourceLink& link) : link_(link), run_(link.run()), catalog_(run_.catalog()) {}

  Drained drain() {
    do {
      result_.began_at = wall_clock_seconds();
      link_.check_marker();
    } while (!attempt());
    const SourceRecord source = link_.record();
    result_.version = source.version;
    for (Queue& queue : catalog_.select<Queue>([&](const Queue& each) { return each.source_id == source.id; })) {
      result_.queues[queue.id] = std::move(queue);
    }
    return result_;
  }

 private:
  std::vector<Wanted> captured_queues() {
    std::vector<Wanted> result;
    for (auto& [id, wanted] : wanted_queues(catalog_, link_.id())) {
      if (wanted.queue.polling.is_on()) continue;
      if (wanted.queue.removed) {
        result_.failures.try_emplace(id, fmt("the capture of {} was removed", wanted.queue.table.name.display()),
                                     "`spile capture install SOURCE` puts it back and repairs the gap");
      }
      if (!result_.failures.contains(id)) result.push_back(std::move(wanted));
    }
    return result;
  }

  /// Runs `work` for one table. A failure that is the table's own leaves just that table behind.
  bool for_table(const Wanted& wanted, const std::function<void()>& work) {
    const auto error = own_failure(work);
    if (error) result_.failures.try_emplace(wanted.queue.id, *error);
    return !error;
  }

  /// Returns false if something had to be put right, so that a new snapshot is needed.
  bool attempt() {
    std::vector<Wanted> wanted = captured_queues();
    if (wanted.empty()) return true;
    std::vector<CaptureSpec> captures;
    captures.reserve(wanted.size());
    for (const Wanted& each : wanted) captures.push_back(each.capture());
    std::unique_ptr<Drain> snapshot = link_.source().capturer().begin_drain(link_.home(), captures);

    std::vector<std::pair<Wanted, bool>> broken;
    std::vector<Wanted> changed;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      const CaptureState& state = snapshot->states()[index];
      const Queue& queue = wanted[index].queue;
      if (state.failure) {
        result_.failures.try_emplace(queue.id, *state.failure);
      } else if (!state.intact || queue.needs_new_log || state.shape != queue.table.shape) {
        broken.emplace_back(wanted[index], state.intact);
      } else {
        if (state.fingerprint != queue.fingerprint) count_gap(queue.id, state.fingerprint);
        if (state.has_changes) changed.push_back(wanted[index]);
      }
    }
    if (broken.empty()) {
      if (changed.empty()) crash_point("drain.idle");
      if (changed.empty() || move_changes(*snapshot, changed)) return true;
      snapshot.reset();
      link_.disconnect();
      return false;
    }
    snapshot.reset();
    dictionary::Dictionary dictionary(link_.source());
    for (const auto& [each, intact] : broken) for_table(each, [&] { mend(each, intact, dictionary); });
    return false;
  }

  void count_gap(const std::string& queue_id, const std::string& fingerprint) {
    catalog_.update<Queue>(queue_id, [&](Queue& queue) {
      queue.fingerprint = fingerprint;
      ++queue.epoch;
    });
  }

  void mend(Wanted wanted, bool intact, dictionary::Dictionary& dictionary) {
    const std::string id = wanted.queue.id;
    const ObjectName name = wanted.queue.table.name;
    if (++mends_[id] > max_mends) {
      throw Error(fmt("{} or its triggers keep changing", name.display()), "try again when that has ended",
                  ErrorKind::locked);
    }
    Capturer& capturer = link_.source().capturer();
    const Table table = dictionary.describe(name, wanted.queue.table.key);
    for (const std::string& key : table.key) {
      if (find_column(table.columns, key) != nullptr) continue;
      // The trigger names the column, and would fail every write.
      count_gap(id, {});
      capturer.remove(link_.home(), id);
      throw Error(
          fmt("the key column {} of {} was renamed or dropped, so Spile has removed its triggers", key, name.display()),
          "--reload loads the table as it is now");
    }
    capturer.check(table);
    update_table(catalog_, id, table);
    wanted.queue = catalog_.get<Queue>(id);
    if (intact && !wanted.queue.needs_new_log) return;

    // New triggers can have the fingerprint of the old, so the gap is recorded first.
    count_gap(id, {});
    crash_point("mend.recorded");
    capturer.check_rights(table);
    check_may_touch(link_, wanted.queue);

    try {
      if (wanted.queue.needs_new_log) capturer.remove(link_.home(), id);
      capturer.install(link_.home(), link_.marker(), wanted.capture());
    } catch (const Error& error) {
      throw error.within(fmt("cannot make the triggers on {}", name.display()), script_hint);
    }
    crash_point("setup.installed");
    crash_point("mend.installed");
    catalog_.update<Queue>(id, [](Queue& queue) {
      queue.needs_new_log = false;
      queue.installed_here = true;
    });
  }

  bool move_changes(Drain& snapshot, const std::vector<Wanted>& changed) {
    const Marker from = link_.marker();
    const Marker to = link_.begin_version();
    std::map<std::string, std::int64_t> records;
    std::vector<CaptureSpec> drained;
    for (const Wanted& wanted : changed) {
      drained.push_back(wanted.capture());
      const bool done = for_table(wanted, [&] {
        const Columns columns = wanted.columns();
        records[wanted.queue.id] =
            append_to_queue(run_, wanted.queue.id, columns, to.version, *snapshot.read(drained.back(), columns));
      });
      if (!done) return false;
    }
    crash_point("drain.read");
    catalog_.together([&] {
      for (const auto& [queue_id, count] : records) catalog_.add_version(queue_id, {to.version, count});
    });
    crash_point("drain.queued");
    snapshot.finish(drained, from, to);
    crash_point("drain.removed");
    link_.confirm_version();
    return true;
  }

  SourceLink& link_;
  Run& run_;
  Catalog& catalog_;
  std::map<std::string, int> mends_;
  Drained result_;
};

}  // namespace

Drained drain(SourceLink& link) { return Drainer(link).drain(); }

void check_may_touch(SourceLink& link, const Queue& queue) {
  Capturer& capturer = link.source().capturer();
  if (queue.installed_here || !capturer.log_rows(link.home(), queue.id) || capturer.may_change(queue.table)) return;
  throw Error(
      fmt("the capture of {} would have to change, but an administrator made it, and this user lacks the rights",
          queue.table.name.display()),
      script_hint);
}

void update_table(Catalog& catalog, const std::string& queue_id, const Table& table) {
  catalog.update<Queue>(queue_id, [&](Queue& queue) {
    // What the log and the queue hold of such a column is no longer its value.
    const bool replaced = std::ranges::any_of(queue.table.columns, [&](const Column& old) {
      const Column* now = find_column(table.columns, old.name);
      return now != nullptr && (now->origin != old.origin || (now->type != old.type && !now->type.holds(old.type)));
    });
    // Where the database does not tell columns apart, two that have swapped their names show only in their order.
    const auto shared_names = [](const Table& from, const Table& other) {
      Strings names = column_names(from.columns);
      std::erase_if(names, [&](const std::string& name) { return find_column(other.columns, name) == nullptr; });
      return names;
    };
    if (replaced || shared_names(queue.table, table) != shared_names(table, queue.table)) {
      ++queue.epoch;
      queue.needs_new_log = true;
    }
    queue.table = table;
  });
}

}  // namespace spile
