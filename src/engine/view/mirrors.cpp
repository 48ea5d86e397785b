#include "engine/view/mirrors.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/settings.h"
#include "engine/queue.h"
#include "engine/sync.h"
#include "engine/view/stored_rows.h"

namespace spile {
namespace {

/// A column that the table has lost fails only the views that read it.
Strings mirrored_columns(Catalog& catalog, const Subscription& mirror, const Table& table, const Failures& failed) {
  const Columns held = mirror.committed.value_or(Commit()).columns;
  std::set<std::string> read(table.key.begin(), table.key.end());
  catalog.for_each<View>([&](const View& view) {
    for (const MirrorUse& use : view.mirrors) {
      if (use.mirror_id != mirror.id) continue;
      for (const Column& column : use.columns) {
        if (!failed.contains(view.id) || find_column(held, column.name) != nullptr) read.insert(column.name);
      }
    }
  });
  Strings names = column_names(table.columns);
  std::erase_if(names, [&](const std::string& name) { return !read.contains(name); });
  return names;
}

/// Loading again is quicker than a repair that would change every row.
bool lacks_values(const Subscription& mirror, const Table& table) {
  const Columns held = mirror.committed.value_or(Commit()).columns;
  return std::ranges::any_of(mirror.definition.columns, [&](const std::string& name) {
    const Column* old = find_column(held, name);
    const Column& now = require_column(table.columns, name, table.name.name);
    return old == nullptr || !now.type.holds(old->type) || now.conversion != old->conversion;
  });
}

}  // namespace

std::string mirror_lock(const Subscription& mirror) { return table_lock(mirror.target_location, mirror.target_table); }

Job plan_mirror(Run& run, const std::string& mirror_id, const Failures& failed, TargetLink& store) {
  Job job{run.catalog().get<Subscription>(mirror_id)};
  Subscription& mirror = job.subscription;
  const auto queue = run.catalog().get<Queue>(mirror.queue_id);
  inspect_target(job, store.target());
  mirror.definition.columns = mirrored_columns(run.catalog(), mirror, queue.table, failed);
  mirror.needs_load = !job.target.exists || lacks_values(mirror, queue.table);
  mirror.may_overwrite = true;

  if (!mirror.needs_load) {
    if (mirror.load) store.target().drop_stage(mirror.target_table, mirror.load->stage);
    mirror.load.reset();
    std::erase_if(job.target.columns, [&](const Column& column) {
      if (contains(mirror.definition.columns, column.name)) return false;
      run.duckdb().execute(fmt("ALTER TABLE {} DROP COLUMN {}", store_table(mirror_id), quote_name(column.name)));
      return true;
    });
  }
  job.plan = make_plan(queue.table, mirror, job.target, store.target());
  mirror.reads = column_names(job.plan.reads);
  if (mirror.committed) {
    std::erase_if(mirror.committed->columns,
                  [&](const Column& column) { return !contains(mirror.reads, column.name); });
  }
  run.catalog().put(mirror);

  const bool is_intact = !mirror.needs_load && !mirror.needs_repair && !job.plan.gains_columns &&
                         job.plan.layout.widened.empty() && mirror.committed->epoch == queue.epoch &&
                         mirror.held_version() >= queue.floor;
  const std::int64_t version = run.catalog().get<SourceRecord>(mirror.source_id).version;
  if (is_intact && QueueRange(run.catalog(), queue.id, mirror.held_version(), version).is_whole(run.duckdb())) {
    job.from_version = mirror.held_version();
    job.epoch = queue.epoch;
  }
  return job;
}

Failures restore_mirrors(SourceLink& source, const Strings& mirror_ids, const Failures& failed, const Limits& limits) {
  Run& run = source.run();
  Strings locks;
  for (const std::string& id : mirror_ids) locks.push_back(mirror_lock(run.catalog().get<Subscription>(id)));
  const auto lock = run.engine().lock(locks, run.cancellation());

  TargetLink store(run, run.workspace().store_target());
  std::list<Job> jobs;
  for (const std::string& id : mirror_ids) {
    if (Job job = plan_mirror(run, id, failed, store); !job.from_version) jobs.push_back(std::move(job));
  }
  synchronize(source, store, jobs, limits);

  Failures failures;
  for (const Job& job : jobs) {
    if (job.error) failures.emplace(job.subscription.id, job.error->within(job.subscription.object.display()));
  }
  return failures;
}

std::int64_t largest_mirror_rows(Catalog& catalog, const std::string& view_id) {
  std::int64_t rows = 0;
  for (const MirrorUse& use : catalog.find<View>(view_id).value_or(View()).mirrors) {
    const auto mirror = catalog.find<Subscription>(use.mirror_id).value_or(Subscription());
    rows = std::max({rows, mirror.rows, std::ssize(mirror.load.value_or(Load()).ranges) * settings().chunk_rows});
  }
  return rows;
}

}  // namespace spile
