#include "target/tracking_sql.h"

namespace spile {

std::string same_key(const Layout& layout, std::string_view other) {
  return join(layout.key, " AND ",
              [&](const std::string& name) { return fmt("t.{0} = {1}.{0}", quote_name(name), other); });
}

std::string mark_deleted_sql(const Layout& layout, const std::string& table, const std::string& keys,
                             const Changes& changes) {
  const Tracking& tracking = layout.tracking;
  return fmt(
      "UPDATE {0} AS t SET {1} = 'D', {2} = {3}{4} FROM {5} k WHERE k.spile_gone AND t.{1} IS DISTINCT FROM 'D' AND "
      "{6}",
      table, quote_name(tracking.type), quote_name(tracking.time), changes.time,
      tracking.sequence.empty() ? "" : fmt(", {} = {}", quote_name(tracking.sequence), changes.sequence), keys,
      same_key(layout, "k"));
}

std::string append_history_sql(const Layout& layout, const std::string& table, const std::string& records,
                               std::int64_t last_sequence) {
  const std::string type = quote_name(layout.tracking.type);
  const std::string sequence = quote_name(layout.tracking.sequence);
  const Columns key = layout.key_columns();
  const std::string last_states =
      fmt("SELECT * FROM (SELECT {0}, {1}, row_number() OVER (PARTITION BY {0} ORDER BY {2} DESC) AS spile_place FROM "
          "{3} t "
          "WHERE EXISTS (SELECT 1 FROM {4} r WHERE {5})) states WHERE spile_place = 1",
          name_list(key), type, sequence, table, records, same_key(layout, "r"));
  const std::string with_states =
      fmt("SELECT r.*, coalesce(lag(r.{0}) OVER (PARTITION BY {1} ORDER BY r.{2}), t.{0}, 'D') AS spile_before FROM "
          "{3} r LEFT JOIN ({4}) t ON {5}",
          type, name_list(key, "r."), sequence, records, last_states, same_key(layout, "r"));
  const std::string values = join(layout.columns, ", ", [&](const Column& column) {
    if (column.name == layout.tracking.type)
      return fmt("CASE WHEN {} = 'D' THEN 'D' WHEN spile_before = 'D' THEN 'I' ELSE 'U' END", type);
    if (column.name == layout.tracking.sequence)
      return fmt("{} + row_number() OVER (ORDER BY {})", last_sequence, sequence);
    return quote_name(column.name);
  });
  return fmt("INSERT INTO {} ({}) SELECT {} FROM ({}) changes WHERE {} <> 'D' OR spile_before <> 'D'", table,
             name_list(layout.columns), values, with_states, type);
}

}  // namespace spile
