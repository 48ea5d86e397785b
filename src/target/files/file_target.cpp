#include "target/files/file_target.h"

#include <algorithm>
#include <array>

#include "driver/folder_url.h"
#include "target/append/value_text.h"
#include "target/files/file_format.h"
#include "target/files/table_folder.h"

namespace spile {
namespace {

/// Nobody knows before a chunk is read.
constexpr std::int64_t guessed_row_bytes = 512;

void refuse_clashing_names(const Layout& layout) {
  std::map<std::string, std::string> seen;
  for (const Column& column : file_change_columns()) seen[column.name] = column.name;
  for (const Column& column : layout.columns) {
    const auto [other, is_new] = seen.emplace(lower(column.name), column.name);
    if (is_new) continue;
    throw Error(fmt("readers of the files could not tell the columns {} and {} apart", column.name, other->second),
                "leave one out with --columns");
  }
}

class UncommittedFiles final : public PreparedDelivery {
 public:
  UncommittedFiles(TableFolder folder, Manifest next, ObjectName table)
      : folder_(std::move(folder)), next_(std::move(next)), table_(std::move(table)) {}
  UncommittedFiles(const UncommittedFiles&) = delete;
  UncommittedFiles& operator=(const UncommittedFiles&) = delete;
  ~UncommittedFiles() override {
    if (!may_be_committed_) best_effort([&] { folder_.drop_changes(next_); });
  }

  void commit() override {
    may_be_committed_ = true;
    if (folder_.commit(next_)) return;
    may_be_committed_ = false;
    throw position_moved(table_);
  }

 private:
  TableFolder folder_;
  Manifest next_;
  ObjectName table_;
  bool may_be_committed_ = false;
};

class FileTarget final : public AppendTarget {
 public:
  FileTarget(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation)
      : AppendTarget(endpoint.location, database, cancellation),
        shown_(endpoint.location),
        format_(folder_address(endpoint).format),
        folder_(open_folder(endpoint, database, cancellation)) {}

  TargetTable inspect(const ObjectName& table) override {
    TableFolder folder = folder_of(table);
    const std::optional<Manifest> manifest = folder.manifest();
    if (!manifest) {
      folder.refuse_strangers();
      return {.name = table};
    }
    TargetTable result = table_with(table, manifest->receipt);
    const std::set<std::string> names = folder.names_in("initial");
    for (std::int64_t number = 1; number <= manifest->initial_files; ++number)
      result.exists = result.exists && names.contains(manifest->initial_file(number));
    // The rest of the files are still their subscription's, which may replace them.
    if (!result.exists && result.has_rows) result.rows = std::max<std::int64_t>(result.rows, 1);
    return result;
  }

  void create_stage(const Layout& layout, const std::string& stage) override {
    refuse_tracking(layout);
    refuse_clashing_names(layout);
    folder_of(layout.table).create_stage(stage);
  }

  std::optional<std::set<std::int64_t>> staged_chunks(const ObjectName& table, const std::string& stage) override {
    return folder_of(table).staged_chunks(stage);
  }

  [[nodiscard]] bool has_shared_stages() const override { return true; }

  std::optional<bool> has_chunk(const ObjectName& table, const std::string& stage, std::int64_t chunk) override {
    return folder_of(table).has_chunk(stage, chunk);
  }

  void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                   const std::function<void()>& before_commit) override {
    const std::string records =
        fmt("SELECT *, 'L' AS spile_operation, CAST(NULL AS BIGINT) AS spile_sequence FROM ({})", rows);
    folder_of(layout.table).add_chunk(stage, chunk, [&](const std::filesystem::path& path) {
      const std::int64_t count = format_.write(connection(), layout.columns, records, guessed_row_bytes, path);
      before_commit();
      return count;
    });
  }

  void drop_stage(const ObjectName& table, const std::string& stage) override {
    TableFolder folder = folder_of(table);
    folder.manifest();  // The stage may have been committed, and not yet moved.
    folder.drop_stage(stage);
  }

  void read(const ObjectName& table, const Columns& columns,
            const std::function<void(const std::string&)>& consume) override {
    TableFolder folder = folder_of(table);
    const Manifest manifest = folder.manifest().value_or(Manifest{.layouts = {{0, {}}}});
    const FileFormat format(manifest.extension);
    std::set<std::string> present = folder.names_in("initial");
    present.merge(folder.names_in("delta"));
    Columns wanted = columns;
    wanted.append_range(file_change_columns());
    std::vector<LocalFile> all;
    const auto read_sql = [&](auto name_of, std::int64_t first, std::int64_t last, const Columns& written) {
      std::vector<LocalFile> files;
      for (std::int64_t number = std::max<std::int64_t>(first, 1); number <= last; ++number) {
        if (const std::string name = (manifest.*name_of)(number); present.contains(name))
          files.push_back(folder.fetch(name));
      }
      all.append_range(files);
      return fmt("({})", format.read_sql(files, written, wanted));
    };
    Strings deltas;
    for (auto layout = manifest.layouts.begin(); layout != manifest.layouts.end(); ++layout) {
      const auto next = std::next(layout);
      deltas.push_back(read_sql(&Manifest::delta_file, layout->first,
                                next == manifest.layouts.end() ? manifest.delta_files : next->first - 1,
                                layout->second));
    }
    const std::string key = join(manifest.receipt.key, ", ", [](const auto& name) { return Column{name}.field(); });
    const std::string rows = fmt(
        "WITH deltas AS NOT MATERIALIZED ({0}), latest AS MATERIALIZED (SELECT {1}, max({2}) AS {2} FROM deltas GROUP "
        "BY {1}) SELECT {3} FROM {4} ANTI JOIN latest USING ({1}) UNION ALL SELECT {3} FROM deltas SEMI JOIN latest "
        "USING ({2}) WHERE {5} NOT IN ('X', 'M')",
        join(deltas, " UNION ALL "), key.empty() ? field_list(columns) : key, file_change_columns()[1].field(),
        field_list(columns),
        read_sql(&Manifest::initial_file, 1, manifest.initial_files, manifest.layouts.begin()->second),
        file_change_columns()[0].field());
    try {
      consume(rows);
    } catch (const Error& error) {
      // DuckDB has several words for it.
      const auto is_said = [&](const char* words) { return std::string_view(error.what()).contains(words); };
      if (std::ranges::none_of(std::array{"Parallel CSV Reader", "Maximum line size", "maximum_object_size"}, is_said))
        throw;
      throw Error("a line of the table's files is too long to read",
                  "raise SPILE_MEMORY_LIMIT_MB to 32 times its size");
    }
  }

 private:
  TableFolder folder_of(const ObjectName& table) { return {*folder_, safe_table_name(table), shown_}; }

  std::optional<Receipt> receipt(const ObjectName& table) override {
    return folder_of(table).manifest().transform([](const Manifest& manifest) { return manifest.receipt; });
  }

  /// The manifest as it is, under the next number.
  Manifest successor(const ObjectName& table, const std::optional<Position>& position) {
    Manifest next = folder_of(table).manifest().value_or(Manifest());
    if (next.receipt.position != position) throw position_moved(table);
    ++next.commit;
    return next;
  }

  void clear_position(const ObjectName& table, const Receipt& last) override {
    Manifest next = successor(table, last.position);
    next.receipt.position.reset();
    if (!folder_of(table).commit(next)) throw position_moved(table);
  }

  std::map<std::int64_t, StagedFile> whole_stage(const ObjectName& table, const std::string& stage) {
    auto files = folder_of(table).staged_files(stage);
    const auto is_present = [](const auto& each) { return each.second.is_present; };
    const bool is_whole =
        files.empty() ? staged_chunks(table, stage).has_value() : files.rbegin()->first + 1 == std::ssize(files);
    if (is_whole && std::ranges::all_of(files, is_present)) return files;
    folder_of(table).drop_stage(stage);
    throw Error("files of the load were removed while it ran", "run the command again", ErrorKind::passing);
  }

  Staged staged(const Layout& layout, const std::string& stage, bool is_read) override {
    Staged result;
    std::vector<LocalFile> files;
    for (const auto& [chunk, file] : whole_stage(layout.table, stage)) {
      result.count += file.rows;
      if (is_read) files.push_back(folder_of(layout.table).fetch(file.name));
    }
    result.rows = format_.read_sql(files, layout.columns, layout.columns);
    fetched_ = std::move(files);
    return result;
  }

  std::unique_ptr<PreparedDelivery> prepare(const Delivery& delivery) override {
    fetched_.clear();
    const Layout& layout = delivery.layout;
    refuse_clashing_names(layout);
    Manifest next = successor(layout.table, delivery.before);
    // A first job without a stage is a load of no rows.
    if (delivery.stage || next.layouts.empty()) {
      next = {.commit = next.commit,
              .extension = format_.name(),
              .load = next.commit,
              .stage = delivery.stage.value_or("none"),
              .initial_files = delivery.stage ? std::ssize(whole_stage(layout.table, *delivery.stage)) : 0,
              .layouts = {{0, layout.columns}}};
    }
    next.receipt = delivery.receipt;
    if (delivery.change_count > 0) {
      ++next.delta_files;
      const auto is_same = [](const Column& left, const Column& right) {
        return left.name == right.name && left.type == right.type;
      };
      if (!std::ranges::equal(next.layouts.rbegin()->second, layout.columns, is_same))
        next.layouts[next.delta_files] = layout.columns;
      const std::int64_t row_bytes = connection().integer(
          fmt("SELECT CAST(avg({}) AS BIGINT) FROM ({})", string_bytes_sql(layout.columns), delivery.changes));
      folder_of(layout.table).add_changes(next, [&](const std::filesystem::path& path) {
        format_.write(connection(), layout.columns, delivery.changes, row_bytes, path);
      });
    }
    return std::make_unique<UncommittedFiles>(folder_of(layout.table), std::move(next), layout.table);
  }

  std::string shown_;
  FileFormat format_;
  std::unique_ptr<Folder> folder_;
  std::vector<LocalFile> fetched_;  ///< What the query of staged() reads.
};

}  // namespace

std::unique_ptr<Target> open_file_target(const Endpoint& endpoint, duck::Database& database,
                                         const Cancellation& cancellation) {
  return std::make_unique<FileTarget>(endpoint, database, cancellation);
}

}  // namespace spile
