#include "target/append/append_writer.h"

#include "base/crash_point.h"
#include "target/append/ledger.h"
#include "target/append/store_tables.h"

namespace spile {

std::string AppendWriter::read_keys(const Layout& layout, const std::optional<std::string>& also) {
  std::string keys;
  target_.read(layout.table, layout.key_columns(), [&](const std::string& rows) {
    keys = scratch_.keep(also ? fmt("({}) UNION BY NAME ({})", rows, *also) : rows);
  });
  return keys;
}

std::string AppendWriter::records_of(const Write& write, const std::optional<std::string>& known,
                                     std::int64_t last_sequence) {
  const Layout& layout = write.layout;
  if (!write.changes) {
    return scratch_.keep(
        fmt("SELECT *, '' AS spile_operation, false AS spile_was_known, CAST(0 AS BIGINT) AS spile_sequence "
            "FROM ({})",
            no_rows_sql(layout.columns)));
  }
  const std::string key = field_list(layout.key_columns());
  const std::string changed = scratch_.keep(write.changes->keys);
  // The semi join lets the changed keys, and not all known ones, be the side that is held in memory.
  const std::string marked =
      known ? fmt("SELECT *, spile_found IS NOT NULL AS spile_was_known FROM ({0}) LEFT JOIN (SELECT DISTINCT {1}, "
                  "true AS spile_found FROM ({2}) SEMI JOIN ({0}) USING ({1})) USING ({1})",
                  changed, key, *known)
            : fmt("SELECT *, spile_change <> 'I' AS spile_was_known FROM ({})", changed);
  // A topic may have lost a row that its consumers still have, so a delete is held back only where that is certain or
  // where the filter demands it.
  const bool drops_unknown = write.stage || layout.filter_reads_values;
  const std::string operations = scratch_.keep(
      fmt("SELECT {}, CASE WHEN spile_gone THEN if(spile_change = 'M', 'M', 'D') WHEN spile_was_known THEN 'U' "
          "ELSE 'I' END AS spile_operation, spile_was_known FROM ({}) WHERE {}",
          key, marked, drops_unknown ? "spile_was_known OR NOT spile_gone" : "true"));
  // In a join, DuckDB may choose to hold the rows in memory, and not the keys.
  return scratch_.keep(
      fmt("SELECT *, {0} + row_number() OVER () AS spile_sequence FROM (SELECT *, if(spile_was_known, 'U', 'I') AS "
          "spile_operation FROM (SELECT *, ({3}) NOT IN (SELECT {3} FROM ({2}) WHERE spile_operation = 'I') AS "
          "spile_was_known FROM ({1})) UNION ALL BY NAME FROM ({2}) WHERE spile_operation IN ('D', 'M'))",
          last_sequence, write.changes->rows, operations, key));
}

WriteResult AppendWriter::write(const Write& write) {
  const Layout& layout = write.layout;
  const Receipt last = target_.receipt(layout.table).value_or(Receipt());
  if (last.position != write.before.position) throw position_moved(layout.table);

  Ledger ledger(connection_, write.position.subscription_id);
  std::optional<std::string> settled;
  if (layout.filter_reads_values && last.position && !write.stage)
    settled = ledger.settle(last.position->token, layout);
  std::optional<std::string> known = settled;
  std::int64_t rows = last.rows;
  std::int64_t loaded = 0;
  const bool reads_target = !write.stage && (write.is_repair || (layout.filter_reads_values && !settled));
  if (write.stage) {
    const AppendTarget::Staged staged =
        target_.staged(layout, *write.stage, write.changes || write.check_key || layout.filter_reads_values);
    known = staged.rows;
    rows = loaded = staged.count;
  } else if (reads_target) {
    known = read_keys(layout, settled);
    rows = connection_.integer(fmt("SELECT count(*) FROM ({})", *known));
  }

  const std::string changes = records_of(write, known, last.records + loaded);
  const Strings counts = connection_.query(
      fmt("SELECT count(*), count(*) FILTER (spile_operation = 'I') - count(*) FILTER (spile_operation IN ('D', 'M') "
          "AND spile_was_known) FROM ({})",
          changes))[0];
  const std::int64_t change_count = to_integer(counts[0]);
  if (known) rows += to_integer(counts[1]);
  const auto after_changes = [&](const Columns& columns) {
    return fmt(
        "SELECT {0} FROM ({1}) ANTI JOIN ({2}) USING ({3}) UNION ALL SELECT {0} FROM ({2}) WHERE spile_operation IN "
        "('I', 'U')",
        field_list(columns), known.value_or(""), changes, field_list(layout.key_columns()));
  };

  Delivery delivery{
      .layout = layout,
      .stage = write.stage,
      .changes = fmt("SELECT {}, spile_operation, spile_sequence FROM ({})", field_list(layout.columns), changes),
      .change_count = change_count,
      .before = last.position,
      .receipt = {write.position, layout.columns, layout.key, rows, last.records + loaded + change_count}};
  delivery.records = write.stage ? fmt("SELECT *, 'L' AS spile_operation, CAST(NULL AS BIGINT) AS spile_sequence FROM "
                                       "({})",
                                       after_changes(layout.columns))
                                 : delivery.changes;
  if (write.stage && write.check_key) {
    Strings key;
    for (const Column& column : layout.key_columns()) key.push_back(column.field());
    check_key_is_unique(connection_, after_changes(layout.key_columns()), key, layout.key);
  }
  if (layout.filter_reads_values) {
    write.stage || reads_target ? ledger.expect_keys(write.position.token, layout, after_changes(layout.key_columns()))
                                : ledger.expect_records(write.position.token, layout, changes);
  }
  pending_.push_back({layout, write.position, target_.prepare(delivery), write.stage.has_value()});
  return {write.stage ? rows : change_count, rows};
}

void AppendWriter::commit() {
  std::optional<Error> refusal;
  for (const Pending& pending : pending_) {
    try {
      pending.delivery->commit();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      // Otherwise one table would hold up those behind it for good.
      refusal = error;
      continue;
    }
    crash_point("append.delivered");
    Ledger ledger(connection_, pending.position.subscription_id);
    if (pending.layout.filter_reads_values) ledger.settle(pending.position.token, pending.layout);
    if (!pending.is_load) continue;
    if (!pending.layout.filter_reads_values) ledger.drop();
    drop_store_tables(connection_, target_.stage_prefix(pending.layout.table));
  }
  if (refusal) throw Error(*refusal);
}

}  // namespace spile
