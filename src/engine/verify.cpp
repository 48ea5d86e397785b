#include "engine/verify.h"

#include "engine/compare.h"
#include "engine/drain.h"
#include "engine/queue.h"
#include "engine/removal.h"
#include "engine/replicate.h"
#include "engine/transform.h"

namespace spile {
namespace {

constexpr int max_samples = 10;

void count_differences(Run& run, const Layout& layout, const std::string& differences, Verdict& verdict) {
  const Strings counts =
      run.duckdb().query(fmt("SELECT count(*) FILTER (problem = 'missing'), count(*) FILTER (problem = 'extra'), "
                             "count(*) FILTER (problem = 'different') FROM {}",
                             differences))[0];
  verdict.missing += to_integer(counts[0]);
  verdict.extra += to_integer(counts[1]);
  verdict.different += to_integer(counts[2]);
  Strings key;
  for (const Column& column : layout.key_columns()) key.push_back(column.field());
  for (const Strings& row :
       run.duckdb().query(fmt("SELECT {}, problem FROM {} ORDER BY {} LIMIT {}", key_text_sql(key, layout.key),
                              differences, join(key, ", "), max_samples))) {
    verdict.samples.push_back({row[0], row[1]});
  }
}

/// The plan for the columns that the target has been given so far.
Plan plan_as_written(Table table, const Job& job, const Target& target) {
  const Columns written = job.subscription.committed.value_or(Commit()).columns;
  std::erase_if(table.columns, [&](const Column& column) {
    return find_column(written, column.name) == nullptr &&
           !contains(filter::columns_used(job.plan.filter), column.name);
  });
  return make_plan(table, job.subscription, job.target, target);
}

void compare(Run& run, const Subscription& stored, const VerifyRequest& request, Verdict& verdict) {
  auto table_claim = run.engine().lock({table_lock(stored.target_location, stored.target_table)}, run.cancellation());
  Job job{run.catalog().get<Subscription>(stored.id)};
  SourceLink source(run, run.catalog().get<SourceRecord>(job.subscription.source_id));
  TargetLink target(run, run.target_endpoint(job.subscription));
  inspect_target(job, target.target());
  if (job.subscription.needs_load || !job.subscription.committed) {
    throw Error(job.target.exists || !job.subscription.committed ? "its initial load has not finished"
                                                                 : "its target table is gone",
                "`spile replicate` loads it");
  }
  const std::string queue_id = job.subscription.queue_id;
  const std::int64_t position = job.subscription.committed->position.version;
  const auto hold = run.engine().hold(queue_id, position);
  const auto drained_queue = [&] {
    const auto lock = source.lock();
    Drained drained = drain(source);
    if (drained.failures.contains(queue_id)) throw Error(drained.failures.at(queue_id));
    return std::pair(drained.queues.at(queue_id), drained.version);
  };
  const Table table = drained_queue().first.table;
  job.plan = make_plan(table, job.subscription, job.target, target.target());
  if (job.plan.gains_columns) job.plan = plan_as_written(table, job, target.target());

  Comparison comparison(run, job, target.target(), request.where);
  // Replication may go on while the source is read.
  target.close();
  table_claim.reset();
  Scanner scanner(source, request.limits);
  comparison.read_source(scanner, false);
  verdict.rows = comparison.source_rows();

  const QueueRange since(run.catalog(), queue_id, position, drained_queue().second);
  if (since.records() > 0 && since.is_whole(run.duckdb())) {
    const std::string same_key = join(job.plan.layout.key_columns(), " AND ",
                                      [](const Column& column) { return fmt("d.{0} = k.{0}", column.field()); });
    verdict.pending =
        run.duckdb().execute(fmt("DELETE FROM {} d USING ({}) k WHERE {}", comparison.differences(),
                                 changed_keys_sql(job.plan, since.latest(job.plan.table, job.plan.reads)), same_key));
  }
  count_differences(run, job.plan.layout, comparison.differences(), verdict);
}

}  // namespace

std::vector<Verdict> verify(Run& run, const VerifyRequest& request) {
  std::vector<Verdict> verdicts;
  for (const Subscription& subscription : find_subscriptions(run.catalog(), request.names)) {
    Verdict& verdict = verdicts.emplace_back(subscription.name);
    try {
      compare(run, subscription, request, verdict);
      if (request.repair && verdict.differences() > 0) {
        repair(run, subscription.id, request.limits);
        verdict.repaired = true;
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::usage) throw;
      verdict.error = error;
    }
  }
  return verdicts;
}

}  // namespace spile
