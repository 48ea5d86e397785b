#include "target/delta/statistics.h"

#include <algorithm>
#include <ranges>

#include "base/duck_relations.h"
#include "target/delta/schema.h"

namespace spile::delta {
namespace {

/// As other writers do by default. The key has statistics wherever it is.
constexpr std::size_t columns_with_statistics = 32;
constexpr const char* last_character = "\U0010FFFF";

/// Visits the map at `row` of `maps`: each key, and the vector and row that have its value.
void for_each_entry(duckdb_vector maps, idx_t row,
                    const std::function<void(std::string_view, duckdb_vector, idx_t)>& visit) {
  const auto [first, count] = static_cast<const duckdb_list_entry*>(duckdb_vector_get_data(maps))[row];
  duckdb_vector entries = duckdb_list_vector_get_child(maps);
  const Vector keys(duckdb_struct_vector_get_child(entries, 0));
  for (idx_t at = first; at < first + count; ++at) visit(keys.text(at), duckdb_struct_vector_get_child(entries, 1), at);
}

/// A bound as JSON, from DuckDB's notation; empty if JSON or readers have no such value. Every other bound is given:
/// delta-rs's Arrow dataset takes a missing one for "no row matches".
std::string bound_json(const Type& type, const std::string& text) {
  if (type.kind == Kind::text || is_stored_as_text(type)) return json_text(text);
  if (type.kind == Kind::boolean) return is_true(text) ? "true" : "false";
  if (type.is_float()) return text.contains("inf") || text.contains("nan") ? "" : text;
  // Digits as they are: a decimal must not pass through floating point.
  if (type.is_integer() || type.kind == Kind::decimal)
    return text.starts_with('.') ? "0" + text : replace_all(text, "-.", "-0.");
  if (text.size() < 10 || text[4] != '-' || text.contains("BC")) return {};
  if (type.kind == Kind::date) return json_text(text);
  if (type.kind != Kind::timestamp && type.kind != Kind::timestamptz) return {};
  return json_text(replace_all(replace_all(text, " ", "T"), "+00", "Z"));
}

/// Whether the bounds of such a column are exact enough in any writer's statistics.
bool can_skip_by(const Column& column) {
  constexpr int digits_of_a_double = 15;
  const Type& type = column.type;
  return type.is_integer() || type.kind == Kind::text || type.kind == Kind::date ||
         (type.kind == Kind::decimal && type.precision <= digits_of_a_double);
}

/// The least and the greatest value of each column, in turn; fewer if the statistics lack one.
Strings bounds_of(const DataFile& file, const Columns& columns) {
  constexpr std::size_t shortest_cut_text = 32;
  const Json stats = Json::parse(file.stats, nullptr, false);
  Strings bounds;
  for (const Column& column : columns) {
    for (const char* side : {"minValues", "maxValues"}) {
      if (!stats.contains(side) || !stats[side].contains(column.name) || stats[side][column.name].is_null()) return {};
      const Json& value = stats[side][column.name];
      bounds.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    // Other writers cut long texts off.
    if (column.type.kind == Kind::text && bounds.back().size() >= shortest_cut_text) bounds.back() += last_character;
  }
  return bounds;
}

}  // namespace

std::string copy_with_statistics(duck::Connection& connection, const Columns& columns, const Strings& key,
                                 const std::string& copy, const std::filesystem::path& path) {
  constexpr idx_t statistics_column = 4;
  duck::Stream result(connection, copy);
  const duck::Chunk chunk = result.next();
  const auto rows = Vector(duckdb_data_chunk_get_vector(chunk.get(), 1)).get<std::int64_t>(0);
  std::map<std::string, std::map<std::string, std::string>> found;
  for_each_entry(duckdb_data_chunk_get_vector(chunk.get(), statistics_column), 0,
                 [&](std::string_view column, duckdb_vector figures, idx_t place) {
                   for_each_entry(figures, place, [&](std::string_view name, duckdb_vector values, idx_t row) {
                     found[std::string(column)][std::string(name)] = Vector(values).text(row);
                   });
                 });
  Strings least;
  Strings greatest;
  Strings nulls;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const Column& column = columns[index];
    if (index >= columns_with_statistics && !contains(key, column.name)) continue;
    auto& figures = found[quote_name(column.name)];
    const std::string member = json_text(column.name) + ":";
    if (figures.contains("null_count")) nulls.push_back(member + figures.at("null_count"));
    // DuckDB gives up on a long text that it cannot round up.
    if (column.type.kind == Kind::text && !figures.contains("max") && to_integer(figures["null_count"]) < rows) {
      const Strings cut = connection.query(
          fmt("SELECT left(min({0}), 64), left(max({0}), 64) FROM {1}", quote_name(column.name), parquet_sql(path)))[0];
      figures["min"] = cut[0];
      figures["max"] = cut[1] + last_character;
    }
    if (!figures.contains("min") || !figures.contains("max") || figures["has_nan"] == "true") continue;
    const std::string low = bound_json(column.type, figures.at("min"));
    const std::string high = bound_json(column.type, figures.at("max"));
    if (low.empty() || high.empty()) continue;
    least.push_back(member + low);
    greatest.push_back(member + high);
  }
  return fmt(R"({{"numRecords":{},"minValues":{{{}}},"maxValues":{{{}}},"nullCount":{{{}}}}})", rows, join(least, ","),
             join(greatest, ","), join(nulls, ","));
}

std::optional<std::int64_t> rows_in_statistics(const std::string& stats) {
  const Json parsed = Json::parse(stats, nullptr, false);
  if (!parsed.contains("numRecords") || !parsed["numRecords"].is_number_integer()) return std::nullopt;
  return parsed["numRecords"].get<std::int64_t>();
}

std::string sort_key_sql(const Strings& values) {
  return fmt("create_sort_key({})", join(values, ", ", [](const auto& value) { return value + ", 'ASC NULLS LAST'"; }));
}

DataFiles files_that_may_have(Site& site, const DataFiles& files, const Columns& key, const std::string& keys) {
  const auto columns = key | std::views::filter(can_skip_by) | std::ranges::to<Columns>();
  if (columns.empty()) return files;
  DataFiles result;
  Rows bounded;
  for (std::size_t index = 0; index < files.size(); ++index) {
    Strings bounds = bounds_of(files[index], columns);
    if (bounds.empty()) {
      result.push_back(files[index]);
      continue;
    }
    bounds.push_back(std::to_string(index));
    bounded.push_back(std::move(bounds));
  }

  Strings casts;
  Strings fields;
  Strings lows;
  Strings highs;
  Strings within;
  for (const auto& [index, column] : std::views::enumerate(columns)) {
    fields.push_back(column.field());
    lows.push_back(fmt("low{}", index));
    highs.push_back(fmt("high{}", index));
    casts.push_back(fmt("CAST(t{1} AS {0}) AS {2}, CAST(t{3} AS {0}) AS {4}", column.type.duckdb_name(), 2 * index,
                        lows.back(), (2 * index) + 1, highs.back()));
    within.push_back(fmt("{} BETWEEN {} AND {}", fields.back(), lows.back(), highs.back()));
  }
  with_text_rows(bounded, (2 * columns.size()) + 1, [&](const std::string& relation) {
    const ScratchTable boxes(site,
                             fmt("SELECT t{} AS file, {} FROM {}", 2 * columns.size(), join(casts, ", "), relation));
    // A join on the first column's bounds would pair each key with each file, as SAP's first column is the client.
    for (const Strings& row : site.connection.query(fmt(
             "SELECT file FROM (SELECT *, {} AS low, {} AS high FROM {}) JOIN (SELECT *, {} AS place FROM {}) ON "
             "place >= low AND place <= high GROUP BY file HAVING bool_or({})",
             sort_key_sql(lows), sort_key_sql(highs), boxes.name(), sort_key_sql(fields), keys, join(within, " AND "))))
      result.push_back(files[to_integer(row[0])]);
  });
  return result;
}

}  // namespace spile::delta
