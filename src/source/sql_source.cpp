#include "source/sql_source.h"

#include <algorithm>
#include <span>

namespace spile {
namespace {

std::string preselection_sql(const Selection& selection) {
  std::string sql = "true";
  for (const Preselection& preselection : selection.preselections) {
    const Column& column = require_column(selection.table.columns, preselection.column, "the table");
    const auto literal = [](const std::string& value) { return quote_text(without_trailing_blanks(value)); };
    // A value of the full length has no room for blanks, and a plain comparison can use an index.
    const auto fills = [&](const std::string& value) {
      return std::ssize(value) == column.type.precision && !value.ends_with(' ') &&
             std::ranges::all_of(value, [](unsigned char byte) { return byte < 0x80; });
    };
    const bool plain = column.name == selection.table.client && std::ranges::all_of(preselection.values, fills) &&
                       upper(column.source_type).contains("CHAR");
    const std::string name = quote_name(column.name);
    sql += fmt(" AND {} IN ({})", plain ? name : fmt("rtrim(CAST({} AS text), ' ')", name),
               join(preselection.values, ", ", literal));
  }
  return sql;
}

/// The keys from `low` up to but without `high`; an empty bound is open.
std::string between(std::span<const std::string> key, std::span<const std::string> low,
                    std::span<const std::string> high) {
  std::string sql = "true";
  // A planner bounds an index scan by the first column of a row comparison only, and SAP's first is the client.
  while (low.size() > 1 && !high.empty() && low[0] == high[0]) {
    sql += fmt(" AND {} = {}", quote_name(key[0]), low[0]);
    key = key.subspan(1);
    low = low.subspan(1);
    high = high.subspan(1);
  }
  if (!low.empty()) sql += fmt(" AND ({}) >= ({})", join(key, ", ", quote_name), join(low, ", "));
  if (!high.empty()) sql += fmt(" AND ({}) < ({})", join(key, ", ", quote_name), join(high, ", "));
  return sql;
}

}  // namespace

std::int64_t SqlSource::count(const Selection& selection) {
  return session().integer(
      fmt("SELECT count(*) FROM {} WHERE {}", selection.table.name.quoted(), preselection_sql(selection)));
}

Strings SqlSource::split(const Selection& selection, std::int64_t rows) {
  const Strings key = selection.table.key_index();
  // Without an index, each range would cost a scan of the whole table.
  if (key.empty()) return {"true"};

  std::string has_key = "true";
  for (const Column& column : selection.table.key_columns()) {
    if (column.nullable) has_key += fmt(" AND {} IS NOT NULL", quote_name(column.name));
  }
  const std::string names = join(key, ", ", quote_name);
  const std::string literals = join(key, ", ", [&](const std::string& name) { return literal_of(quote_name(name)); });
  Strings ranges;
  for (Strings low;;) {
    const std::string rest = range_query(selection, names, fmt("{} AND {}", has_key, between(key, low, {})));
    const Rows next = query_in_index_order(fmt("SELECT {} FROM ({} LIMIT 1 OFFSET {}) AS bound", literals, rest, rows));
    const Strings high = next.empty() || next[0] == low ? Strings() : next[0];
    if (high.empty() && ranges.empty()) return {"true"};
    ranges.push_back(fmt("{} AND {}", has_key, between(key, low, high)));
    if (high.empty()) break;
    low = high;
  }
  // No comparison finds these rows, and they must not go unnoticed.
  if (has_key != "true") ranges.push_back(fmt("NOT ({})", has_key));
  return ranges;
}

std::string SqlSource::range_query(const Selection& selection, const std::string& values, const std::string& range) {
  const Strings key = selection.table.key_index();
  const auto qualified = [](const std::string& name) { return "t." + quote_name(name); };
  return fmt("SELECT {} FROM {} AS t WHERE {} AND {}{}", values, selection.table.name.quoted(),
             preselection_sql(selection), range, key.empty() ? "" : " ORDER BY " + join(key, ", ", qualified));
}

std::string SqlSource::like_pattern(const std::string& pattern) {
  const std::string escaped = replace_all(replace_all(replace_all(pattern, "!", "!!"), "%", "!%"), "_", "!_");
  return fmt("upper({}) ESCAPE '!'", quote_text(replace_all(escaped, "*", "%")));
}

Error not_a_table(const ObjectName& name, const std::string& kind) {
  return Error(fmt("cannot capture {}: it is a {}, and triggers see only the changes of tables", name.display(), kind),
               "replicate the tables that it reads");
}

Error missing_table(const ObjectName& name) {
  return Error(fmt("the source no longer has the table {}", name.display()),
               "bring it back, or remove its subscriptions with `spile drop`");
}

}  // namespace spile
