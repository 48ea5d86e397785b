#include "engine/compare.h"

#include <algorithm>

#include "engine/rejected_values.h"
#include "engine/tracking.h"
#include "engine/transform.h"

namespace spile {
namespace {

constexpr int hash_ranges = 65'536;

/// The target's columns, with what a filter must know to read its literals as it would for the source.
Columns filter_columns(const Plan& plan) {
  Columns columns;
  for (const Mapping& mapping : plan.mappings) {
    Column& column = columns.emplace_back(mapping.target);
    column.abap_type = mapping.source.abap_type;
    if (mapping.conversion == Conversion::abap_text) column.conversion = mapping.source.conversion;
  }
  return columns;
}

}  // namespace

std::string row_hash_sql(const Columns& columns, std::string_view prefix) {
  const auto comparable = [&](const Column& column) {
    std::string value = std::string(prefix) + column.field();
    const Type& type = column.type;
    // A wide decimal column pads its values with zeros.
    if (type.kind == Kind::number && type.precision > 0)
      return fmt(R"(regexp_replace({}, '(\.[0-9]*[1-9])0+$|\.0*$', '\1'))", value);
    // DuckDB takes '1 day' and '24 hours' for the same. It hashes the halves of 128 bits alike, so that 0 and -1
    // collide.
    if (type.kind == Kind::interval || type.kind == Kind::uuid) return fmt("CAST({} AS VARCHAR)", value);
    if (type.kind == Kind::decimal && type.precision > 18) return fmt("{0}, CAST({0} AS DOUBLE)", value);
    return value;
  };
  return fmt("hash({})", join(columns, ", ", comparable));
}

Comparison::Comparison(Run& run, Job& job, Target& target, const std::string& where)
    : run_(run), job_(job), keys_(field_list(job.plan.layout.key_columns())), selection_(job.plan.selection()) {
  const Layout& layout = job.plan.layout;
  const Columns columns = filter_columns(job.plan);
  condition_ = filter::to_sql(filter::bind(filter::parse(where), columns, layout.table.name), columns);

  Columns present = layout.columns;
  std::erase_if(present, [&](const Column& column) { return find_column(layout.added, column.name) != nullptr; });
  std::string absent;
  for (const Column& column : layout.added)
    absent += fmt(", CAST(NULL AS {}) AS {}", column.type.duckdb_name(), column.field());
  target.read(layout.table, present, [&](const std::string& rows) {
    target_hashes_ = std::make_unique<ScratchTable>(
        run, hashes_sql(fmt("SELECT *{} FROM ({})", absent, live_rows_sql(layout, rows))));
  });
}

std::string Comparison::hashes_sql(const std::string& rows) const {
  Columns columns = job_.plan.layout.columns;
  std::erase_if(columns, [&](const Column& column) { return job_.plan.layout.tracking.has_column(column.name); });
  return fmt("SELECT {0}, CAST(hash({0}) % {1} AS USMALLINT) AS hash_range, {2} AS row_hash FROM ({3}) WHERE {4}",
             keys_, hash_ranges, row_hash_sql(columns), rows, condition_);
}

void Comparison::read_source(Scanner& scanner, bool for_repair) {
  ranges_ = scanner.split(selection_);

  const ScratchTable source(run_, fmt("SELECT *, 0 AS source_range FROM {} LIMIT 0", target_hashes_->name()));
  const std::string generation = random_hex(12);
  job_.scanned +=
      scanner.scan("comparing " + job_.subscription.name, selection_, ranges_, [&](const ScannedRange& range) {
        RejectedValueRecorder rejected(run_.database(), job_.plan, job_.subscription.id, generation);
        const std::string rows = rows_sql(job_.plan, range.relation, for_repair ? rejected.tap() : "true");
        duck::Connection(run_.database(), range.cancellation)
            .execute(fmt("INSERT INTO {} SELECT *, {} FROM ({})", source.name(), range.index, hashes_sql(rows)));
        rejected.flush();
      });
  if (for_repair) keep_rejected_values(run_.duckdb(), job_.subscription.id, generation);
  source_rows_ = run_.duckdb().integer("SELECT count(*) FROM " + source.name());

  const std::string both =
      fmt("(SELECT *, 1 AS side FROM {} UNION ALL SELECT *, NULL, -1 FROM {})", source.name(), target_hashes_->name());
  const std::string unequal = "sum(side) <> 0 OR sum(side * CAST(row_hash AS HUGEINT)) <> 0";
  const ScratchTable suspects(run_, fmt("SELECT hash_range FROM {} GROUP BY hash_range HAVING {}", both, unequal));
  differences_ =
      std::make_unique<ScratchTable>(run_, fmt("SELECT {0}, CASE WHEN min(side) = 1 THEN 'missing' WHEN max(side) = -1 "
                                               "THEN 'extra' ELSE 'different' END AS problem, "
                                               "min(source_range) AS first_range, max(source_range) AS last_range FROM "
                                               "{1} SEMI JOIN {2} USING (hash_range) GROUP BY {0} HAVING {3}",
                                               keys_, both, suspects.name(), unequal));
  target_hashes_.reset();
}

Repair Comparison::make_repair(Scanner& scanner) {
  std::vector<std::size_t> differing;
  for (const Strings& row : run_.duckdb().query(fmt("SELECT first_range FROM {0} WHERE problem <> 'extra' UNION "
                                                    "SELECT last_range FROM {0} WHERE problem <> 'extra' ORDER BY 1",
                                                    differences()))) {
    differing.push_back(to_integer(row[0]));
  }
  const auto no_value = [](const Column& column) {
    return fmt("CAST(NULL AS {}) AS {}", column.type.duckdb_name(), column.field());
  };
  Repair repair;
  repair.rows =
      std::make_unique<ScratchTable>(run_, fmt("SELECT {} LIMIT 0", join(job_.plan.layout.columns, ", ", no_value)));
  scanner.allow_for_inserts(job_.plan.layout.columns.size());
  job_.scanned += scanner.scan(
      "repairing " + job_.subscription.name, selection_, ranges_, differing, [&](const ScannedRange& range) {
        duck::Connection(run_.database(), range.cancellation)
            .execute(fmt("INSERT INTO {0} FROM ({1}) SEMI JOIN (SELECT {2} FROM {3} WHERE {4} IN (first_range, "
                         "last_range)) USING ({2})",
                         repair.rows->name(), rows_sql(job_.plan, range.relation), keys_, differences(), range.index));
      });
  const auto has_value = [](const Column& column) { return column.field() + " IS NOT NULL"; };
  repair.keys = std::make_unique<ScratchTable>(
      run_, fmt("SELECT {}, problem = 'extra' AS spile_gone, CASE problem WHEN 'extra' THEN 'D' WHEN 'missing' THEN "
                "'I' ELSE 'U' END AS spile_change FROM {} WHERE {}",
                keys_, differences(), join(job_.plan.layout.key_columns(), " AND ", has_value)));
  return repair;
}

}  // namespace spile
