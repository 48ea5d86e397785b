#include "engine/bulk_insert.h"

#include <algorithm>
#include <semaphore>

#include "base/duck_bridge.h"
#include "base/settings.h"

namespace spile {

int most_inserters(std::size_t columns) {
  // Each holds two blocks of 256 KiB for every column, which cannot spill. They get half of the memory.
  return static_cast<int>(std::max<std::size_t>(settings().memory_limit_mb / columns, 1));
}

std::int64_t insert_in_turns(duck::Database& database, RowReader& reader, int threads, const Cancellation& cancellation,
                             const std::function<std::string(const std::string& relation)>& insert_sql,
                             const std::function<void(std::size_t, const Cancellation&)>& on_rows) {
  std::binary_semaphore turn(1);
  bool has_ended = false;
  std::int64_t total = 0;
  // Returns false if there was nothing left to read.
  const auto insert_chunk = [&](const Cancellation& own) {
    turn.acquire();
    // A reader that has thrown is in no state to go on, so only a full chunk takes this back.
    const bool had_ended = std::exchange(has_ended, true);
    std::shared_ptr<void> own_turn(&turn, [&](void*) { turn.release(); });
    if (had_ended) return false;
    const std::int64_t end = total + settings().chunk_rows;
    const duck::Input input(reader.filled_columns(), [&](duckdb_data_chunk chunk) {
      if (!own_turn) return;
      const std::size_t count = reader.fill(chunk);
      if (on_rows) on_rows(count, own);
      total += static_cast<std::int64_t>(count);
      if (total < end) return;
      has_ended = false;
      own_turn.reset();
    });
    duck::Connection(database, own).execute(insert_sql(input.relation()));
    return true;
  };
  run_in_parallel(std::min(threads, most_inserters(reader.columns().size())), cancellation,
                  [&](int, const Cancellation& own) {
                    while (insert_chunk(own)) own.check();
                  });
  return total;
}

}  // namespace spile
