#include "target/delta/data_files.h"

#include <algorithm>

#include "base/duck_bridge.h"
#include "base/duck_relations.h"
#include "base/settings.h"
#include "target/delta/schema.h"
#include "target/delta/statistics.h"

namespace spile::delta {
namespace {

constexpr std::int64_t max_file_memory_bytes = std::int64_t{2} << 30;
constexpr std::int64_t max_row_group_rows = 122'880;

std::string as_own_type(const std::string& value, const Column& column) {
  return fmt("CAST({} AS {}) AS {}", value, column.type.duckdb_name(), column.field());
}

/// About what a row of the chunk takes in memory, judged by a sample.
std::int64_t bytes_per_row(const duck::Chunk& chunk) {
  constexpr std::size_t step = 32;
  constexpr std::size_t value_bytes = 16;
  const Batch batch(chunk.get());
  std::size_t text_bytes = 0;
  for (const Vector& column : batch.columns) {
    if (column.type().kind != Kind::text && column.type().kind != Kind::blob) continue;
    for (std::size_t row = 0; row < batch.size; row += step)
      text_bytes += column.is_null(row) ? 0 : column.text(row).size();
  }
  return static_cast<std::int64_t>((batch.columns.size() * value_bytes) +
                                   (text_bytes / ((batch.size + step - 1) / step)));
}

}  // namespace

// DuckDB holds a whole row group in memory, and can size one by rows only. So the rows pass through here, where their
// width can be seen.
void write_files(Site& site, const Columns& columns, const Strings& key, const std::string& rows,
                 const std::string& maker, DataFiles& written, const OnFile& on_file) {
  duck::Connection reading(site.database, site.cancellation);
  const auto typed = [](const Column& column) { return as_own_type(column.field(), column); };
  duck::Stream stream(reading, fmt("SELECT {} FROM ({})", join(columns, ", ", typed), rows));
  const auto stored = [](const Column& column) {
    const std::string value =
        is_stored_as_text(column.type) ? fmt("CAST({} AS VARCHAR)", column.field()) : column.field();
    return fmt("{} AS {}", value, quote_name(column.name));
  };
  const std::int64_t row_group_bytes = (settings().memory_limit_mb << 20) / 16;
  for (duck::Chunk next = stream.next(); next.get() != nullptr;) {
    const std::int64_t width = bytes_per_row(next);
    std::int64_t rows_left = std::min(max_file_rows, max_file_memory_bytes / width);
    const duck::Input input(columns, [&](duckdb_data_chunk chunk) {
      // Much wider rows need smaller row groups, and so start a file.
      if (next.get() == nullptr || rows_left <= 0 || bytes_per_row(next) > 4 * width) return;
      duck::share_rows(next, chunk);
      rows_left -= static_cast<std::int64_t>(duckdb_data_chunk_get_size(chunk));
      next = stream.next();
    });
    DataFile file{.path = fmt("{}{}.parquet", files_of(maker), random_hex(16))};
    file.bytes = site.folder->upload(file.path, [&](const std::filesystem::path& path) {
      file.stats = copy_with_statistics(site.connection, columns, key,
                                        fmt("COPY (SELECT {} FROM {}) TO {} (RETURN_STATS, {})",
                                            join(columns, ", ", stored), input.relation(), quote_text(path.native()),
                                            parquet_options_sql(std::clamp<std::int64_t>(
                                                row_group_bytes / width, duckdb_vector_size(), max_row_group_rows))),
                                        path);
      if (on_file) on_file(path);
    });
    file.modified_ms = now_ms();
    written.push_back(std::move(file));
  }
}

std::string file_rows_sql(const std::filesystem::path& file, const Columns& columns) {
  const auto absent = [](const Column& column) { return "NULL AS " + quote_name(column.name); };
  const auto value = [](const Column& column) { return as_own_type(quote_name(column.name), column); };
  return fmt("SELECT {} FROM ((SELECT {} LIMIT 0) UNION ALL BY NAME FROM {})", join(columns, ", ", value),
             join(columns, ", ", absent), parquet_sql(file));
}

void read_files(Site& site, std::span<const DataFile> files, const Columns& columns,
                const std::function<void(const std::string&)>& consume) {
  duck::Connection reading(site.database, site.cancellation);
  LocalFile file;
  std::optional<duck::Stream> stream;
  const duck::Input input(columns, [&](duckdb_data_chunk chunk) {
    duck::Chunk rows = stream ? stream->next() : duck::Chunk();
    for (; rows.get() == nullptr && !files.empty(); files = files.subspan(1)) {
      stream.reset();
      file = site.folder->fetch(files.front().name());
      rows = stream.emplace(reading, file_rows_sql(*file, columns)).next();
    }
    duck::share_rows(rows, chunk);
  });
  consume("FROM " + input.relation());
}

std::int64_t count_rows(Site& site, const DataFile& file) {
  if (const auto rows = rows_in_statistics(file.stats)) return *rows;
  const LocalFile local = site.folder->fetch(file.name());
  return site.connection.integer("SELECT count(*) FROM " + parquet_sql(*local));
}

void remove_files(Site& site, const DataFiles& files) {
  // Also after a cancel.
  const Site uncancelled = site.with({});
  for (const DataFile& file : files) uncancelled.folder->remove(file.name());
}

}  // namespace spile::delta
