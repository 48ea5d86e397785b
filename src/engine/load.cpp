#include "engine/load.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <ranges>

#include "base/crash_point.h"
#include "engine/rejected_values.h"
#include "engine/transform.h"

namespace spile {
namespace {

void new_stage(Run& run, Job& job, Target& target) {
  const Layout& layout = job.plan.layout;
  if (job.subscription.load) target.drop_stage(layout.table, job.subscription.load->stage);
  const Load load{random_hex(12), load_signature(job)};
  job.update(run.catalog(), [&](Subscription& subscription) { subscription.load = load; });
  job.has_staged_chunks = false;
  try {
    target.create_stage(layout, load.stage);
  } catch (const Error& error) {
    throw error.within(fmt("cannot write the target table {}", layout.table.display()),
                       "choose another target with --to or --table");
  }
}

/// A worker cannot record rejected values in the store. It marks a chunk that has some with an empty one of this
/// number, and whoever publishes the load reads that chunk again.
std::int64_t mark_of(std::size_t index) { return -1 - static_cast<std::int64_t>(index); }

/// Whether a worker has staged the chunk, which makes a second attempt fail in some targets.
bool is_staged(Run& run, const Endpoint& endpoint, const Job& job, const Load& load, std::int64_t chunk) {
  bool found = false;
  best_effort([&] {
    const auto target = open_target(endpoint, run.database(), run.cancellation());
    found = target->has_shared_stages() && target->has_chunk(job.plan.layout.table, load.stage, chunk) == true;
  });
  return found;
}

void mark_chunk(Run& run, const Endpoint& endpoint, const Job& job, const Load& load, std::size_t index) {
  try {
    open_target(endpoint, run.database(), run.cancellation())
        ->stage_chunk(job.plan.layout, load.stage, mark_of(index), no_rows_sql(job.plan.layout.columns), [] {});
  } catch (const Error&) {
    if (!is_staged(run, endpoint, job, load, mark_of(index))) throw;
  }
}

void record_marked_chunks(Run& run, Job& job, const Load& load, const std::vector<std::size_t>& marked,
                          Scanner& scanner) {
  job.scanned +=
      scanner.scan("reading rejected values of " + job.subscription.name, job.plan.selection(), load.ranges, marked,
                   [&](const ScannedRange& range) {
                     RejectedValueRecorder rejected(run.database(), job.plan, job.subscription.id, load.stage);
                     duck::Connection(run.database(), range.cancellation)
                         .execute(fmt("SELECT count(*) FROM ({})", rows_sql(job.plan, range.relation, rejected.tap())));
                     rejected.flush();
                   });
}

Error chunks_are_missing(const Job& job, const Load& load, const std::vector<std::size_t>& missing) {
  constexpr std::size_t most_shown = 20;
  const auto number = [](std::size_t index) { return std::to_string(index + 1); };
  return Error(
      fmt("the load of {} lacks {} of its {} chunks: {}{}", job.subscription.name, missing.size(), load.ranges.size(),
          join(missing | std::views::take(most_shown), ",", number), missing.size() > most_shown ? " and more" : ""),
      "execute them; if the table was truncated or altered since it was prepared, the load has begun anew, and "
      "`spile load prepare` gives its plan");
}

}  // namespace

std::string load_signature(const Job& job) {
  const auto column_text = [](const Column& column) { return column.field() + column.type.display(); };
  return digest(fmt("{} {} {} {} {}", job.subscription.queue_id, rows_sql(job.plan, "source"),
                    join(job.plan.reads, ",", column_text), join(job.plan.layout.columns, ",", column_text),
                    job.plan.layout.made_by_spile),
                16);
}

void prepare_stage(Run& run, Job& job, Target& target) {
  const std::optional<Load>& load = job.subscription.load;
  const auto staged = load && load->signature == load_signature(job)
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
  Load load = current();
  if (load.ranges.empty()) {
    load = {load.stage, load.signature, scanner.split(job.plan.selection(), job.chunk_rows), version, queue.epoch};
    job.update(run.catalog(), [&](Subscription& subscription) { subscription.load = load; });
    crash_point("load.pinned");
  }

  const auto staged =
      target.target().staged_chunks(job.plan.layout.table, load.stage).value_or(std::set<std::int64_t>());
  std::vector<std::size_t> missing;
  std::vector<std::size_t> marked;
  for (std::size_t index = 0; index < load.ranges.size(); ++index) {
    if (!staged.contains(static_cast<std::int64_t>(index))) missing.push_back(index);
    if (staged.contains(mark_of(index))) marked.push_back(index);
  }
  if (job.load_step == LoadStep::all || job.load_step == LoadStep::execute) {
    stage_chunks(run, job, missing, scanner, target, false);
  } else {
    scanner.show_chunks(load.ranges.size(), missing);
    if (job.load_step == LoadStep::finalize && !missing.empty()) throw chunks_are_missing(job, load, missing);
  }
  job.has_stopped = job.load_step == LoadStep::prepare || job.load_step == LoadStep::execute;
  if (job.has_stopped) return;
  if (!marked.empty()) record_marked_chunks(run, job, load, marked, scanner);
  keep_rejected_values(run.duckdb(), job.subscription.id, load.stage);
  job.from_version = load.pin;
  job.epoch = load.epoch;
}

void stage_chunks(Run& run, Job& job, const std::vector<std::size_t>& indexes, Scanner& scanner, TargetLink& target,
                  bool is_worker) {
  const Load load = job.subscription.load.value_or(Load());
  using enum Endpoint::System;
  if (std::ranges::contains(std::array{duckdb, stream, kafka}, target.endpoint().system))
    scanner.allow_for_inserts(job.plan.layout.columns.size());
  std::vector<std::unique_ptr<Target>> writers(scanner.threads());
  const auto stage = [&](const ScannedRange& range) {
    auto& own = writers[range.worker];
    if (range.worker > 0 && !own) own = open_target(target.endpoint(), run.database(), range.cancellation);
    RejectedValueRecorder rejected(run.database(), job.plan, job.subscription.id, load.stage);
    const auto chunk = static_cast<std::int64_t>(range.index);
    try {
      (own ? *own : target.target())
          .stage_chunk(job.plan.layout, load.stage, chunk, rows_sql(job.plan, range.relation, rejected.tap()), [&] {
            rejected.flush();
            if (is_worker && rejected.has_recorded()) mark_chunk(run, target.endpoint(), job, load, range.index);
            crash_point("load.chunk_written");
          });
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed || !is_staged(run, target.endpoint(), job, load, chunk)) throw;
    }
    std::atomic_ref(job.has_staged_chunks) = true;
    crash_point("load.chunk_committed");
  };
  job.scanned += scanner.scan("loading " + job.subscription.name, job.plan.selection(), load.ranges, indexes, stage);
}

}  // namespace spile
