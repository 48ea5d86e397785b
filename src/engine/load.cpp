#include "engine/load.h"

#include <atomic>

#include "base/crash_point.h"
#include "engine/rejected_values.h"
#include "engine/transform.h"

namespace spile {
namespace {

std::string signature_of(const Job& job) {
  const auto column_text = [](const Column& column) { return column.field() + column.type.display(); };
  return digest(fmt("{} {} {} {} {}", job.subscription.queue_id, rows_sql(job.plan, "source"),
                    join(job.plan.reads, ",", column_text), join(job.plan.layout.columns, ",", column_text),
                    job.plan.layout.made_by_spile),
                16);
}

void new_stage(Run& run, Job& job, Target& target) {
  const Layout& layout = job.plan.layout;
  if (job.subscription.load) target.drop_stage(layout.table, job.subscription.load->stage);
  const Load load{random_hex(12), signature_of(job)};
  job.update(run.catalog(), [&](Subscription& subscription) { subscription.load = load; });
  job.has_staged_chunks = false;
  try {
    target.create_stage(layout, load.stage);
  } catch (const Error& error) {
    throw error.within(fmt("cannot write the target table {}", layout.table.display()),
                       "choose another target with --to or --table");
  }
}

}  // namespace

void prepare_stage(Run& run, Job& job, Target& target) {
  const std::optional<Load>& load = job.subscription.load;
  const auto staged = load && load->signature == signature_of(job)
                          ? target.staged_chunks(job.plan.layout.table, load->stage)
                          : std::nullopt;
  if (staged) {
    job.has_staged_chunks = !staged->empty();
  } else {
    new_stage(run, job, target);
  }
}

void load(Run& run, Job& job, const Queue& queue, std::int64_t version, Scanner& scanner, TargetLink& target) {
  const auto current = [&] { return job.subscription.load.value_or(Load()); };
  // After a gap, the chunks that are there may be wrong in ways that the queue does not tell.
  if (!current().ranges.empty() && (current().epoch != queue.epoch || current().pin < queue.floor))
    new_stage(run, job, target.target());
  const Selection selection = job.plan.selection();
  Load load = current();
  if (load.ranges.empty()) {
    load = {load.stage, load.signature, scanner.split(selection), version, queue.epoch};
    job.update(run.catalog(), [&](Subscription& subscription) { subscription.load = load; });
    crash_point("load.pinned");
  }

  const auto staged =
      target.target().staged_chunks(job.plan.layout.table, load.stage).value_or(std::set<std::int64_t>());
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; index < load.ranges.size(); ++index) {
    if (!staged.contains(static_cast<std::int64_t>(index))) missing.push_back(index);
  }
  std::vector<std::unique_ptr<Target>> writers(scanner.threads());
  job.scanned +=
      scanner.scan("loading " + job.subscription.name, selection, load.ranges, missing, [&](const ScannedRange& range) {
        auto& own = writers[range.worker];
        if (range.worker > 0 && !own) own = open_target(target.endpoint(), run.database(), range.cancellation);
        RejectedValueRecorder rejected(run.database(), job.plan, job.subscription.id, load.stage);
        (own ? *own : target.target())
            .stage_chunk(job.plan.layout, load.stage, static_cast<std::int64_t>(range.index),
                         rows_sql(job.plan, range.relation, rejected.tap()), [&] {
                           rejected.flush();
                           crash_point("load.chunk_written");
                         });
        std::atomic_ref(job.has_staged_chunks) = true;
        crash_point("load.chunk_committed");
      });
  keep_rejected_values(run.duckdb(), job.subscription.id, load.stage);
  job.from_version = load.pin;
  job.epoch = load.epoch;
}

}  // namespace spile
