#include "target/target.h"

#include "target/delta/delta_target.h"
#include "target/duckdb/duckdb_target.h"
#include "target/files/file_target.h"
#include "target/kafka/kafka_target.h"
#include "target/odbc/odbc_target.h"
#include "target/postgres/postgres_target.h"
#include "target/stream/outbox.h"

namespace spile {

Columns Layout::key_columns() const { return Table{.name = table, .columns = columns, .key = key}.key_columns(); }

std::unique_ptr<Target> open_target(const Endpoint& endpoint, duck::Database& database,
                                    const Cancellation& cancellation,
                                    const std::function<void(const std::string&)>& notify) {
  if (endpoint.system == Endpoint::System::delta) return open_delta_target(endpoint, database, cancellation, notify);
  if (endpoint.system == Endpoint::System::postgres)
    return std::make_unique<PostgresTarget>(std::make_unique<Postgres>(endpoint, cancellation), database, cancellation);
  if (endpoint.system == Endpoint::System::odbc) {
    auto connection = std::make_unique<odbc::Connection>(endpoint, cancellation);
    if (&connection->dialect() == &odbc::postgresql())
      return std::make_unique<PostgresTarget>(std::move(connection), database, cancellation);
    return std::make_unique<OdbcTarget>(std::move(connection), endpoint, database, cancellation);
  }
  if (endpoint.system == Endpoint::System::stream) return open_outbox(database, cancellation);
  if (endpoint.system == Endpoint::System::files) return open_file_target(endpoint, database, cancellation);
  if (endpoint.system == Endpoint::System::kafka) return open_kafka_target(endpoint, database, cancellation, notify);
  if (endpoint.system != Endpoint::System::duckdb) {
    throw usage_error(fmt("{} cannot be a target", endpoint.location),
                      "a target is duckdb:PATH, postgresql://..., odbc:..., kafka://..., or a folder after delta:, "
                      "parquet:, csv: or jsonl:");
  }
  try {
    return std::make_unique<DuckDbTarget>(endpoint, database, cancellation, notify);
  } catch (const Error& error) {
    throw error.within("cannot open the target",
                       "check that its folder exists and is writable, and that the file is DuckDB's");
  }
}

std::string key_text_sql(const Strings& key, const Strings& names) {
  Strings parts;
  for (std::size_t index = 0; index < key.size(); ++index) {
    parts.push_back(fmt("{}, coalesce('''' || CAST({} AS VARCHAR) || '''', 'NULL')",
                        quote_text((index == 0 ? "" : ", ") + names[index] + "="), key[index]));
  }
  return fmt("concat({})", join(parts, ", "));
}

void check_key_is_unique(duck::Connection& connection, const std::string& rows, const Strings& key,
                         const Strings& names) {
  const std::string keys = join(key, ", ");
  // Grouping numbers is several times faster than grouping texts, and nearly always settles it.
  if (connection.query(fmt("SELECT 1 FROM ({}) GROUP BY hash({}) HAVING count(*) > 1 LIMIT 1", rows, keys)).empty())
    return;
  const Rows twice = connection.query(
      fmt("SELECT {} FROM ({}) GROUP BY {} HAVING count(*) > 1 LIMIT 1", key_text_sql(key, names), rows, keys));
  if (!twice.empty()) throw repeated_key(twice[0][0]);
}

Error repeated_key(const std::string& key) {
  return Error(fmt("the key is not unique: more than one row has {}", key),
               "correct the rows, or name columns that identify a row with --key");
}

Error table_name_is_taken(const ObjectName& name) {
  return Error(fmt("{} exists in the target and is not a table", name.display()), "choose another name with --table");
}

std::string no_rows_sql(const Columns& columns) {
  const auto no_value = [](const Column& column) {
    return fmt("CAST(NULL AS {}) AS {}", column.type.duckdb_name(), column.field());
  };
  return fmt("SELECT {} WHERE false", join(columns, ", ", no_value));
}

}  // namespace spile
