#include "engine/scan.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/duck_bridge.h"
#include "base/settings.h"

namespace spile {

int Scanner::threads() const {
  constexpr int most_by_default = 4;
  return limits_.threads > 0 ? limits_.threads
                             : std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, most_by_default);
}

Strings Scanner::split(const Selection& selection) {
  return local_rows_.empty() ? link_.source().split(selection, settings().chunk_rows) : Strings{"true"};
}

std::int64_t Scanner::scan(const std::string& label, const Selection& selection, const Strings& ranges,
                           const std::vector<std::size_t>& indexes,
                           const std::function<void(const ScannedRange&)>& consume) {
  const Context& context = link_.run().context();
  if (!local_rows_.empty()) {
    if (!indexes.empty())
      consume({0, 0, fmt("(SELECT *, CAST(NULL AS VARCHAR) AS problem FROM {})", local_rows_), context.cancellation});
    return 0;
  }
  const auto began = std::chrono::steady_clock::now();
  const std::int64_t expected = ranges.size() > 1 ? std::ssize(indexes) * settings().chunk_rows : 0;
  std::atomic<std::int64_t> rows = 0;
  std::atomic<std::size_t> next = 0;
  const int workers = std::min(threads(), static_cast<int>(indexes.size()));
  run_in_parallel(workers, context.cancellation, [&](int worker, const Cancellation& cancellation) {
    const auto on_rows = [&](std::size_t count) {
      const std::int64_t total = rows += static_cast<std::int64_t>(count);
      context.progress(label, total, expected);
      if (limits_.max_rows_per_second == 0) return;
      const std::chrono::duration<double> due(static_cast<double>(total) /
                                              static_cast<double>(limits_.max_rows_per_second));
      cancellation.sleep(due - (std::chrono::steady_clock::now() - began));
    };
    const std::unique_ptr<Source> own = worker == 0 ? nullptr : open_source(link_.endpoint(), cancellation);
    Source& source = own ? *own : link_.source();
    for (std::size_t at = next++; at < indexes.size(); at = next++) {
      cancellation.check();
      const auto reader = source.read(selection, ranges[indexes[at]]);
      const duck::Input input(*reader, on_rows);
      consume({worker, indexes[at], input.relation(), cancellation});
    }
  });
  return rows;
}

}  // namespace spile
