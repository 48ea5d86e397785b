#include "engine/queue.h"

#include <algorithm>
#include <ranges>

#include "base/crash_point.h"
#include "base/duck_catalog.h"
#include "base/settings.h"
#include "engine/bulk_insert.h"
#include "engine/store.h"

namespace spile {
namespace {

std::string table_of(const std::string& queue_id) { return fmt("{}.main.queue_{}", store_name, queue_id); }

bool has_table(duck::Connection& connection, const std::string& queue_id) {
  return duck::has_table(connection, store_name, {"main", "queue_" + queue_id});
}

void fit_columns(duck::Connection& connection, const std::string& table, const Columns& columns) {
  // Records live for moments, and searching for a compression would take longer than writing them.
  const auto definition = [](const Column& column) {
    return fmt("{} {} USING COMPRESSION uncompressed", column.field(), column.type.duckdb_name());
  };
  connection.execute(
      fmt("CREATE TABLE IF NOT EXISTS {} (version BIGINT, operation VARCHAR, sequence BIGINT, latest BOOLEAN, problem "
          "VARCHAR, {})",
          table, join(columns, ", ", definition)));
  std::map<std::string, std::string> present = field_types(connection, table);
  for (const Column& column : columns) {
    const std::string type = column.type.duckdb_name();
    const auto found = present.extract(column.field());
    if (found.empty()) {
      connection.execute(fmt("ALTER TABLE {} ADD COLUMN {} {}", table, column.field(), type));
    } else if (found.mapped() != type) {
      // Unless the type was widened, the change is a gap, and nobody reads the old values.
      connection.execute(
          fmt("ALTER TABLE {0} ALTER {1} TYPE {2} USING TRY_CAST({1} AS {2})", table, column.field(), type));
    }
  }
  for (const auto& [field, type] : present) connection.execute(fmt("ALTER TABLE {} DROP COLUMN {}", table, field));
}

std::string append_sql(const std::string& queue_id, std::int64_t version, const std::string& relation) {
  return fmt("INSERT INTO {} BY NAME SELECT {} AS version, * FROM {}", table_of(queue_id), version, relation);
}

std::string typed_fields(const Columns& columns) {
  return join(columns, ", ", [](const Column& column) {
    return fmt("CAST({0} AS {1}) AS {0}", column.field(), column.type.duckdb_name());
  });
}

/// Deletes the records that `condition` selects, of versions that the catalog no longer lists.
void delete_records(Run& run, const std::string& queue_id, const std::string& condition) {
  if (run.catalog().versions(queue_id, 0, last_version).empty()) {
    run.duckdb().execute("DROP TABLE IF EXISTS " + table_of(queue_id));
  } else if (has_table(run.duckdb(), queue_id)) {
    run.duckdb().execute(fmt("DELETE FROM {} WHERE {}", table_of(queue_id), condition));
  }
}

}  // namespace

std::int64_t append_to_queue(duck::Connection& connection, const std::string& queue_id, const Columns& columns,
                             std::int64_t version, const std::string& relation) {
  fit_columns(connection, table_of(queue_id), columns);
  return connection.execute(append_sql(queue_id, version, relation));
}

std::int64_t append_to_queue(Run& run, const std::string& queue_id, const Columns& columns, std::int64_t version,
                             RowReader& records) {
  fit_columns(run.duckdb(), table_of(queue_id), columns);
  return insert_in_turns(run.database(), records, 2, run.cancellation(),
                         [&](const std::string& relation) { return append_sql(queue_id, version, relation); });
}

void discard_versions(Run& run, const std::string& queue_id, std::int64_t version) {
  run.catalog().erase_versions(queue_id, version, last_version);
  delete_records(run, queue_id, fmt("version > {}", version));
}

void raise_floor(Run& run, const std::string& queue_id, std::int64_t version) {
  run.catalog().together([&] {
    run.catalog().update<Queue>(queue_id, [&](Queue& queue) { queue.floor = std::max(queue.floor, version); });
    run.catalog().erase_versions(queue_id, 0, version);
  });
  crash_point("queue.trimmed");
  delete_records(run, queue_id, fmt("version <= {}", version));
}

void trim_queues(Run& run, const std::string& source_id) {
  const std::int64_t confirmed = run.catalog().get<SourceRecord>(source_id).version;
  std::map<std::string, std::int64_t> needed_after;
  for (const auto& subscription :
       run.catalog().select<Subscription>([&](const auto& each) { return each.source_id == source_id; })) {
    auto& version = needed_after.try_emplace(subscription.queue_id, confirmed).first->second;
    version = std::min(
        {version, subscription.held_version(), run.engine().oldest_hold(subscription.queue_id).value_or(confirmed)});
  }
  for (const auto& [queue_id, needed] : needed_after) {
    // The newest version stays whatever its size: it is about to be applied.
    std::int64_t kept = 0;
    for (const QueueVersion& version : run.catalog().versions(queue_id, 0, confirmed) | std::views::reverse) {
      if (version.version <= needed || (kept > 0 && kept + version.records > settings().max_queue_records)) {
        raise_floor(run, queue_id, version.version);
        break;
      }
      kept += version.records;
    }
  }
}

void erase_queue(Run& run, const std::string& queue_id) {
  if (run.catalog().get<Queue>(queue_id).polling.is_on()) erase_stored_rows(run.duckdb(), queue_id);
  discard_versions(run, queue_id, 0);
  run.catalog().erase<Queue>(queue_id);
}

QueueRange::QueueRange(Catalog& catalog, std::string queue_id, std::int64_t after, std::int64_t through)
    : queue_id_(std::move(queue_id)), after_(after), through_(through) {
  for (const QueueVersion& version : catalog.versions(queue_id_, after, through)) {
    ++versions_;
    records_ += version.records;
  }
}

std::string QueueRange::from_sql() const {
  return fmt("FROM {} WHERE version > {} AND version <= {}", table_of(queue_id_), after_, through_);
}

bool QueueRange::is_whole(duck::Connection& connection) const {
  return records_ == 0 ||
         (has_table(connection, queue_id_) && connection.integer("SELECT count(*) " + from_sql()) == records_);
}

bool QueueRange::has_archived(duck::Connection& connection) const {
  return records_ > 0 && !connection.query(fmt("SELECT 1 {} AND operation = 'M' LIMIT 1", from_sql())).empty();
}

std::string QueueRange::latest(const Table& table, const Columns& columns) const {
  const std::string values = typed_fields(columns);
  std::string records = fmt("(SELECT {}, operation, problem, version {} AND latest)", values, from_sql());
  if (versions_ == 1) return records;
  // Keys that could not be read are all NULL, and only their problems tell them apart.
  const Columns key = table.key_columns();
  const std::string unread = fmt("coalesce({}, '')", problem_sql(key));
  const std::string same_key = join(
      key, " AND ", [](const Column& column) { return fmt("r.{0} IS NOT DISTINCT FROM last.{0}", column.field()); });
  return fmt(
      "(FROM {0} r SEMI JOIN (SELECT {1}, {2} AS unread, max(version) AS version FROM {0} GROUP BY ALL) last "
      "ON {3} AND {2} = last.unread AND r.version = last.version)",
      records, field_list(key), unread, same_key);
}

std::string QueueRange::in_order(const Table& table, const Columns& columns) const {
  return fmt(
      "(SELECT {0}, operation, problem, row_number() OVER (ORDER BY version, sequence, {1}, latest) AS place, "
      "latest AND version = max(version) OVER (PARTITION BY {1}) AS is_last {2})",
      typed_fields(columns), field_list(table.key_columns()), from_sql());
}

std::string problem_sql(const Columns& columns) {
  return fmt("regexp_extract(problem, '{0}(?:{1}){2}([^{0}]*)', 1)", RowReader::problem_mark,
             join(columns, "|", &Column::field), RowReader::problem_separator);
}

}  // namespace spile
