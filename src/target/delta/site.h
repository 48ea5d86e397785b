#pragma once

#include "base/scratch_table.h"
#include "target/lake/folder.h"
#include "target/target.h"

/// Delta Lake tables, by the published transaction log protocol.
namespace spile::delta {

/// One table's folder, and what one thread needs to work on it.
struct Site {
  Site(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation, const ObjectName& table);

  /// The same table, for another thread.
  [[nodiscard]] Site with(const Cancellation& other) const { return {endpoint, database, other, table}; }

  const Endpoint& endpoint;
  duck::Database& database;
  Cancellation cancellation;
  ObjectName table;
  std::unique_ptr<Folder> folder;
  duck::Connection connection;
};

struct ScratchTable : duck::ScratchTable {
  ScratchTable(Site& site, const std::string& sql, std::size_t columns = 0)
      : duck::ScratchTable(site.database, site.connection, sql, columns) {}
};

/// Hands `consume` a relation with the text columns t0, t1 and so on that has `rows`, and may be read once.
void with_text_rows(const Rows& rows, std::size_t columns, const std::function<void(const std::string&)>& consume);

/// `file`, to be put after FROM.
std::string parquet_sql(const std::filesystem::path& file);

std::int64_t now_ms();

}  // namespace spile::delta
