#include "base/scratch_table.h"

#include <unistd.h>

#include "base/settings.h"

namespace spile::duck {

ScratchTable::ScratchTable(Database& database, Connection& connection, const std::string& sql, std::size_t columns)
    : database_(database) {
  const std::string table = "scratch_" + random_hex(12);
  // In memory, each thread holds half a MiB of every column that it reads or writes. A file has smaller blocks.
  if (static_cast<std::int64_t>(columns) > settings().memory_limit_mb / 4) {
    Connection own(database);
    const std::filesystem::path folder = own.value("SELECT current_setting('temp_directory')");
    std::error_code left_to_attach;
    std::filesystem::create_directories(folder, left_to_attach);
    own.execute(fmt("ATTACH {} AS {} (TYPE duckdb, RECOVERY_MODE no_wal_writes)", quote_text((folder / table).native()),
                    table));
    own_catalog_ = table;
    unlink((folder / table).c_str());
  }
  name_ = fmt("{}.main.{}", own_catalog_.empty() ? "memory" : own_catalog_, table);
  try {
    connection.execute(fmt("CREATE TABLE {} AS {}", name_, sql));
  } catch (...) {
    drop();
    throw;
  }
}

ScratchTable::~ScratchTable() { drop(); }

void ScratchTable::drop() noexcept {
  best_effort([&] { Connection(database_).execute("DROP TABLE IF EXISTS " + name_); });
  if (!own_catalog_.empty()) best_effort([&] { Connection(database_).execute("DETACH " + own_catalog_); });
}

}  // namespace spile::duck
