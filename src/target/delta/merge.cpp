#include "target/delta/merge.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <ranges>
#include <thread>

#include "base/settings.h"
#include "target/delta/data_files.h"
#include "target/delta/statistics.h"

namespace spile::delta {
namespace {

/// A changed row stays in the file that had it, so that files keep their narrow ranges of keys, by which readers and
/// later merges skip them. Rows with new keys go to new files.
class Merger {
 public:
  Merger(Site& site, const Write& write, const Columns& columns, Rewrite& result)
      : site_(site),
        write_(write),
        columns_(columns),
        result_(result),
        key_(field_list(write.layout.key_columns())),
        changes_(write.changes.value_or(no_changes(write.layout))),
        keys_(site, marked_keys_sql()),
        rows_(site, changes_.rows, columns.size()),
        hits_(site, fmt("SELECT 0 AS file, true AS spile_gone, '' AS mark, true AS is_copy, * FROM ({})",
                        no_rows_sql(kept_columns()))) {}

  void merge(const DataFiles& files) {
    const bool reads_all = write_.is_repair || rewrites_all();
    const DataFiles candidates =
        reads_all ? files : files_that_may_have(site_, files, write_.layout.key_columns(), keys_.name());
    for (std::size_t first = 0; first < candidates.size(); first += files_at_once)
      merge_some(std::span(candidates).subspan(first, std::min(files_at_once, candidates.size() - first)), first);
    write_new_rows();

    const std::int64_t written = site_.connection.integer("SELECT count(*) FROM " + rows_.name());
    const Strings hits =
        site_.connection.query("SELECT count(*), count(*) FILTER (spile_gone), count(mark) FROM " + hits_.name()).at(0);
    result_.applied = written + to_integer(hits[1]);
    result_.more_rows = written - to_integer(hits[0]) + to_integer(hits[2]);
  }

 private:
  static Changes no_changes(const Layout& layout) {
    return {fmt("SELECT *, true AS spile_gone FROM ({})", no_rows_sql(layout.key_columns())),
            no_rows_sql(layout.columns), "NULL", "NULL"};
  }

  /// A file must have a column in exactly the table's type.
  [[nodiscard]] bool rewrites_all() const { return !write_.stage && !write_.layout.widened.empty(); }
  [[nodiscard]] bool tracks_changes() const {
    return !write_.stage && write_.layout.tracking.mode != Tracking::Mode::none;
  }

  /// Each changed key, with the `mark` that its row gets if that is gone and stays in the table.
  [[nodiscard]] std::string marked_keys_sql() const {
    const bool marks_deletes = tracks_changes() && write_.layout.tracking.mode == Tracking::Mode::upsert;
    std::string sql = fmt("SELECT {}, spile_gone, CASE WHEN spile_gone AND {} THEN 'D' END AS mark FROM ({})", key_,
                          marks_deletes, changes_.keys);
    for (const auto& [mark, keys] : changes_.marked)
      sql += fmt(" UNION ALL SELECT {}, true, '{}' FROM ({}) WHERE spile_gone", key_, mark, keys);
    return sql;
  }

  /// Those that the user has added to the table, whose values a changed row keeps.
  [[nodiscard]] Columns users_columns() const {
    Columns result = columns_;
    std::erase_if(result, [&](const Column& each) { return find_column(write_.layout.columns, each.name) != nullptr; });
    return result;
  }

  [[nodiscard]] Columns kept_columns() const {
    Columns result = write_.layout.key_columns();
    result.append_range(users_columns());
    return result;
  }

  [[nodiscard]] std::string has_key() const {
    return join(write_.layout.key_columns(), " AND ", [](const Column& each) { return each.field() + " IS NOT NULL"; });
  }

  /// Notes in `hits_` the rows of `files` that change, and returns the numbers of the files that have some.
  std::vector<std::size_t> probe(const std::vector<LocalFile>& files, std::size_t first) {
    Columns read = kept_columns();
    const Column* mark = tracks_changes() ? find_column(columns_, write_.layout.tracking.type) : nullptr;
    if (mark != nullptr) read.push_back(*mark);
    Strings parts;
    for (const auto& [index, file] : std::views::enumerate(files))
      parts.push_back(fmt("SELECT {} AS file, * FROM ({})", first + index, file_rows_sql(*file, read)));
    // A repair also removes the rows that have no key.
    site_.connection.execute(fmt(
        "INSERT INTO {} SELECT file, coalesce(spile_gone, true), mark, false, {} FROM ({}) {} JOIN {} USING ({}) WHERE "
        "(spile_gone IS NOT NULL OR NOT ({})) AND (mark IS NOT NULL AND {} IN ('D', 'M')) IS NOT TRUE",
        hits_.name(), field_list(kept_columns()), join(parts, " UNION ALL "), write_.is_repair ? "LEFT" : "",
        keys_.name(), key_, has_key(), mark != nullptr ? mark->field() : "''"));
    if (write_.is_repair || (write_.stage && write_.check_key)) {
      site_.connection.execute(
          fmt("UPDATE {0} SET is_copy = true WHERE file >= {1} AND rowid NOT IN (SELECT min(rowid) "
              "FROM {0} GROUP BY {2})",
              hits_.name(), first, key_));
    }
    std::vector<std::size_t> touched;
    for (const Strings& row :
         site_.connection.query(fmt("SELECT DISTINCT file FROM {} WHERE file >= {}", hits_.name(), first)))
      touched.push_back(to_integer(row[0]));
    return touched;
  }

  [[nodiscard]] std::string rewritten_sql(const LocalFile& file, std::size_t number) const {
    const std::string old = fmt("({})", file_rows_sql(*file, columns_));
    const std::string hits = fmt("FROM {} WHERE file = {}", hits_.name(), number);
    const std::string fields = field_list(columns_);
    std::string sql =
        fmt("SELECT {0} FROM {1} ANTI JOIN ({2}) USING ({3}) WHERE {4} UNION ALL "
            "SELECT {0} FROM {5} JOIN ({2} AND NOT is_copy) USING ({3})",
            fields, old, hits, key_, write_.is_repair ? has_key() : "true", rows_.name());
    if (!tracks_changes()) return sql;
    const Tracking& tracking = write_.layout.tracking;
    const auto marked = [&](const Column& column) {
      if (!tracking.has_column(column.name)) return column.field();
      const std::string other = column.name == tracking.time ? changes_.time : changes_.sequence;
      return fmt("CAST({} AS {})", column.name == tracking.type ? "mark" : other, column.type.duckdb_name());
    };
    return fmt(
        "{0} UNION ALL SELECT {1} FROM {2} JOIN (SELECT DISTINCT {3}, mark {4} AND mark IS NOT NULL) USING ({3})", sql,
        join(columns_, ", ", marked), old, key_, hits);
  }

  void merge_some(std::span<const DataFile> files, std::size_t first) {
    std::vector<LocalFile> local;
    for (const DataFile& file : files) local.push_back(site_.folder->fetch(file.name()));
    std::vector<std::size_t> touched = probe(local, first);
    if (rewrites_all()) touched.assign_range(std::views::iota(first, first + files.size()));
    for (const std::size_t number : touched) result_.removed.push_back(files[number - first]);

    constexpr std::int64_t memory_mb_per_thread = 128;
    const auto threads = std::min<std::int64_t>(
        {std::ssize(touched), std::thread::hardware_concurrency(), settings().memory_limit_mb / memory_mb_per_thread});
    std::atomic<std::size_t> next = 0;
    run_in_parallel(std::max(1, static_cast<int>(threads)), site_.cancellation,
                    [&](int /*worker*/, const Cancellation& cancellation) {
                      Site own = site_.with(cancellation);
                      for (std::size_t at = next++; at < touched.size(); at = next++)
                        write_rows(own, rewritten_sql(local[touched[at] - first], touched[at]));
                    });
  }

  /// Each file gets a range of keys. Only the keys are sorted: DuckDB cannot sort wide rows in little memory.
  void write_new_rows() {
    const auto no_value = [](const Column& column) { return "NULL AS " + column.field(); };
    const ScratchTable fresh(
        site_,
        fmt("SELECT {0}, (row_number() OVER (ORDER BY {0}) - 1) // {1} AS part FROM {2} ANTI JOIN {3} USING ({0})",
            key_, max_file_rows, rows_.name(), hits_.name()));
    for (const Strings& part : site_.connection.query("SELECT DISTINCT part FROM " + fresh.name())) {
      write_rows(site_, fmt("SELECT *, {} FROM {} SEMI JOIN (FROM {} WHERE part = {}) USING ({})",
                            join(users_columns(), ", ", no_value), rows_.name(), fresh.name(), part[0], key_));
    }
  }

  void write_rows(Site& site, const std::string& rows) {
    DataFiles written;
    const std::shared_ptr<void> hand_over(nullptr, [&](void*) {
      const std::scoped_lock lock(mutex_);
      result_.added.append_range(written);
    });
    write_files(site, columns_, write_.layout.key, rows, write_.position.token, written);
  }

  Site& site_;
  const Write& write_;
  const Columns& columns_;
  Rewrite& result_;
  std::mutex mutex_;
  std::string key_;
  Changes changes_;
  ScratchTable keys_;
  ScratchTable rows_;
  /// The old rows of changed keys: their files' numbers, and the values that they keep. `is_copy`: not the first with
  /// its key.
  ScratchTable hits_;
};

}  // namespace

void merge(Site& site, const Write& write, const Columns& columns, const DataFiles& files, Rewrite& result) {
  Merger(site, write, columns, result).merge(files);
}

}  // namespace spile::delta
