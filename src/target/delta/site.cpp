#include "target/delta/site.h"

#include "base/duck_bridge.h"
#include "base/settings.h"

namespace spile::delta {

Site::Site(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation,
           const ObjectName& table)
    : endpoint(endpoint),
      database(database),
      cancellation(cancellation),
      table(table),
      folder(open_folder(endpoint, database, cancellation, safe_table_name(table))),
      connection(database, cancellation) {}

void with_text_rows(const Rows& rows, std::size_t columns, const std::function<void(const std::string&)>& consume) {
  Strings names;
  std::vector<duck::LogicalType> types;
  for (std::size_t index = 0; index < columns; ++index) {
    names.push_back(fmt("t{}", index));
    types.push_back(duck::logical_type(Type::text()));
  }
  std::size_t done = 0;
  const duck::Input input(names, std::move(types), [&](duckdb_data_chunk chunk) {
    Batch batch(chunk);
    const std::size_t count = std::min<std::size_t>(duckdb_vector_size(), rows.size() - done);
    for (std::size_t row = 0; row < count; ++row, ++done) {
      for (std::size_t column = 0; column < columns; ++column) batch.columns[column].set_text(row, rows[done][column]);
    }
    duckdb_data_chunk_set_size(chunk, count);
  });
  consume(input.relation());
}

std::string parquet_sql(const std::filesystem::path& file) {
  return fmt("read_parquet({}, hive_partitioning = false)", literal_path_sql(file));
}

std::int64_t now_ms() { return static_cast<std::int64_t>(wall_clock_seconds() * 1000); }

}  // namespace spile::delta
