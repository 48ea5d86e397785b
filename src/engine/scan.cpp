#include "engine/scan.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/duck_bridge.h"
#include "base/settings.h"
#include "engine/bulk_insert.h"

namespace spile {

void Scanner::allow_for_inserts(std::size_t columns) { limits_.threads = std::min(threads(), most_inserters(columns)); }

Strings Scanner::split(const Selection& selection, std::int64_t chunk_rows) {
  if (!local_rows_.empty()) return {"true"};
  return link_.source().split(selection, chunk_rows > 0 ? chunk_rows : settings().chunk_rows);
}

void Scanner::show_chunks(std::size_t count, const std::vector<std::size_t>& missing) {
  if (loaded_id_.empty()) return;
  Catalog& catalog = link_.run().catalog();
  LoadReport report = catalog.find<LoadReport>(loaded_id_).value_or(LoadReport{loaded_id_});
  report.chunks.resize(count);
  for (ChunkProgress& chunk : report.chunks) chunk.status = "LOADED";
  for (const std::size_t index : missing) report.chunks[index] = {};
  catalog.put(report);
}

Scanner::Meter Scanner::meter(const std::string& label, std::int64_t expected) const {
  return [=, this, rows = std::make_shared<std::atomic<std::int64_t>>(), began = std::chrono::steady_clock::now()](
             std::size_t count, const Cancellation& cancellation) {
    const std::int64_t total = *rows += static_cast<std::int64_t>(count);
    link_.run().context().progress(label, total, expected);
    if (limits_.max_rows_per_second == 0) return;
    const std::chrono::duration<double> due(static_cast<double>(total) /
                                            static_cast<double>(limits_.max_rows_per_second));
    cancellation.sleep(due - (std::chrono::steady_clock::now() - began));
  };
}

void Scanner::insert(const std::string& label, RowReader& reader, const std::string& table) {
  insert_in_turns(
      link_.run().database(), reader, std::min(threads(), 2), link_.run().cancellation(),
      [&](const std::string& relation) { return fmt("INSERT INTO {} BY NAME FROM {}", table, relation); },
      meter(label, 0));
}

std::int64_t Scanner::scan(const std::string& label, const Selection& selection, const Strings& ranges,
                           const std::function<void(const ScannedRange&)>& consume) {
  std::vector<std::size_t> all(ranges.size());
  std::ranges::iota(all, 0);
  return scan(label, selection, ranges, all, consume);
}

std::int64_t Scanner::scan(const std::string& label, const Selection& selection, const Strings& ranges,
                           const std::vector<std::size_t>& indexes,
                           const std::function<void(const ScannedRange&)>& consume) {
  const Context& context = link_.run().context();
  Catalog& catalog = link_.run().catalog();
  const auto store_report = [&] {
    if (const auto report = catalog.find<LoadReport>(loaded_id_)) best_effort([&] { catalog.put(*report); });
  };
  show_chunks(ranges.size(), indexes);
  const std::shared_ptr<void> store_at_end(nullptr, [&](void*) { store_report(); });
  const auto show = [&](std::size_t index, const char* status, std::int64_t count,
                        std::chrono::steady_clock::time_point since) {
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - since;
    catalog.amend<LoadReport>(loaded_id_,
                              [&](LoadReport& report) { report.chunks.at(index) = {count, status, seconds.count()}; });
  };
  const auto began = std::chrono::steady_clock::now();
  if (!local_rows_.empty()) {
    if (indexes.empty()) return 0;
    const std::int64_t count = link_.run().duckdb().integer("SELECT count(*) FROM " + local_rows_);
    show(0, "LOADING", count, began);
    consume({0, 0, local_rows_, context.cancellation});
    show(0, "LOADED", count, began);
    return 0;
  }
  const Meter on_rows = meter(label, ranges.size() > 1 ? std::ssize(indexes) * settings().chunk_rows : 0);
  std::atomic<std::int64_t> rows = 0;
  std::atomic<std::size_t> next = 0;
  const int workers = std::min(threads(), static_cast<int>(indexes.size()));
  run_in_parallel(workers, context.cancellation, [&](int worker, const Cancellation& cancellation) {
    const std::unique_ptr<Source> own = worker == 0 ? nullptr : open_source(link_.endpoint(), cancellation);
    Source& source = own ? *own : link_.source();
    for (std::size_t at = next++; at < indexes.size(); at = next++) {
      cancellation.check();
      const auto reader = source.read(selection, ranges[indexes[at]]);
      const auto range_began = std::chrono::steady_clock::now();
      std::int64_t range_rows = 0;
      const duck::Input input(*reader, [&](std::size_t count) {
        show(indexes[at], "LOADING", range_rows += static_cast<std::int64_t>(count), range_began);
        rows += static_cast<std::int64_t>(count);
        on_rows(count, cancellation);
      });
      consume({worker, indexes[at], input.relation(), cancellation});
      show(indexes[at], "LOADED", range_rows, range_began);
    }
  });
  return rows;
}

}  // namespace spile
