#include "target/delta/delta_target.h"

#include <algorithm>
#include <charconv>
#include <list>
#include <ranges>

#include "base/crash_point.h"
#include "target/delta/data_files.h"
#include "target/delta/merge.h"
#include "target/delta/schema.h"
#include "target/delta/stage.h"
#include "target/delta/upkeep.h"

namespace spile::delta {
namespace {

/// Of the properties and transactions below.
constexpr int delta_format = 1;
constexpr const char* format_property = "spile.format";
constexpr const char* subscription_property = "spile.subscription";
constexpr const char* made_property = "spile.madeTable";
constexpr const char* own_columns_property = "spile.madeColumns";

// What changes with each commit is in transactions, which checkpoints keep. A change of the metadata would fail every
// other writer's transaction.
constexpr const char* token_application = "spile:token";
constexpr const char* rows_application = "spile:rows";

std::string application_of(const std::string& subscription_id) { return "spile:" + subscription_id; }

/// A token's 16 hexadecimal digits are the 64 bits of a transaction's version.
std::int64_t token_number(const std::string& token) {
  std::uint64_t bits = 0;
  std::from_chars(token.data(), token.data() + token.size(), bits, 16);
  return static_cast<std::int64_t>(bits);
}

TargetTable describe_table(Site& site, const Snapshot& snapshot) {
  TargetTable table{.name = site.table, .exists = snapshot.exists(), .columns = writable_columns(site, snapshot)};
  if (parse_integer(snapshot.property(format_property)) > delta_format) {
    throw Error(fmt("a newer Spile wrote {} (format {})", site.table.display(), snapshot.property(format_property)),
                "upgrade Spile");
  }
  table.has_rows = std::ranges::any_of(snapshot.files | std::views::values,
                                       [&](const DataFile& file) { return count_rows(site, file) > 0; });
  for (const Column& column : table.columns) {
    if (!column.nullable) table.required.push_back(column.name);
  }
  const std::string owner = snapshot.property(subscription_property);
  // Someone has made another table in its place, if it ever was Spile's.
  table.is_replaced = owner.empty() && table.has_rows;
  if (owner.empty()) return table;

  table.position = {owner, snapshot.transaction(application_of(owner)).value_or(0),
                    fmt("{:016x}", static_cast<std::uint64_t>(snapshot.transaction(token_application).value_or(0)))};
  table.rows = snapshot.transaction(rows_application).value_or(0);
  table.disturbed = rows_changed_since(site, snapshot, snapshot.transaction(last_commit_application).value_or(-1));
  const Json own = Json::parse(snapshot.property(own_columns_property), nullptr, false);
  if (own.is_array()) table.own_columns = own.get<Strings>();
  table.is_replaced = table.disturbed && std::ranges::any_of(table.own_columns, [&](const std::string& name) {
                        return find_column(table.columns, name) == nullptr;
                      });
  if (table.is_replaced) table.own_columns.clear();
  table.made_by_spile = snapshot.property(made_property) == "true" && !table.is_replaced;
  // A table keeps its id, its properties and its history whatever becomes of its columns.
  table.is_bare = true;
  return table;
}

Error rival_commit(const ObjectName& table) {
  return Error(fmt("another writer changed the Delta table {} at the same time", table.display()),
               "run the command again", ErrorKind::passing);
}

/// One table's write, from its files to its commit.
class TableWrite {
 public:
  TableWrite(const std::function<Site(const ObjectName&)>& site_of, const Write& write)
      : site_(site_of(write.layout.table)), write_(write), snapshot_(read_snapshot(site_)) {}
  TableWrite(const TableWrite&) = delete;
  TableWrite& operator=(const TableWrite&) = delete;
  ~TableWrite() {
    if (!may_have_committed_) best_effort([&] { remove_files(site_, rewrite_.added); });
  }

  WriteResult prepare() {
    const TargetTable now = describe_table(site_, snapshot_);
    const TargetTable& before = write_.before;
    if (now.position != before.position || now.columns != before.columns || (now.disturbed && !before.disturbed))
      throw rival_commit(site_.table);
    if (write_.stage && now.has_rows && !write_.may_overwrite) {
      throw Error("someone else wrote rows to the table during the load",
                  "delete its rows, or replace them with --reload");
    }
    change_metadata(now);
    const WriteResult result = write_.stage ? publish(*write_.stage) : update();
    commit_.added.append_range(rewrite_.added);
    commit_.set_transaction(application_of(write_.position.subscription_id), write_.position.version);
    commit_.set_transaction(token_application, token_number(write_.position.token));
    commit_.set_transaction(rows_application, result.rows);
    commit_.set_transaction(last_commit_application, snapshot_.version + 1);
    return result;
  }

  void commit() {
    may_have_committed_ = true;
    may_have_committed_ = try_commit(site_, snapshot_, commit_);
    if (!may_have_committed_) throw rival_commit(site_.table);
    crash_point("delta.committed");
  }

  void tidy(const Notify& notify) {
    if (write_.stage) best_effort([&] { Stage(site_, *write_.stage).drop(snapshot_); });
    keep_up(site_, snapshot_, columns_, write_.layout.key, notify);
  }

 private:
  void change_metadata(const TargetTable& now) {
    const Layout& layout = write_.layout;
    const bool is_new = !now.exists || layout.replaces_table;
    Strings own = is_new ? Strings() : now.own_columns;
    std::erase_if(own, [&](const std::string& name) { return contains(layout.dropped, name); });
    for (Column column : is_new ? Columns() : now.columns) {
      if (const Column* widened = find_column(layout.widened, column.name)) column.type = widened->type;
      if (!contains(layout.dropped, column.name)) columns_.push_back(std::move(column));
    }
    columns_.append_range(is_new ? layout.columns : layout.added);
    own.append_range(column_names(is_new ? layout.columns : layout.added));
    check_columns(columns_);

    Json metadata = metadata_with(snapshot_, columns_);
    if (!now.exists && !layout.description.empty()) metadata["description"] = layout.description;
    metadata["configuration"].update({{format_property, std::to_string(delta_format)},
                                      {subscription_property, write_.position.subscription_id},
                                      {made_property, layout.made_by_spile ? "true" : "false"},
                                      {own_columns_property, json_text(own)}});
    const Json protocol = protocol_for(snapshot_, columns_);
    if (protocol != snapshot_.protocol) commit_.actions.push_back({{"protocol", protocol}});
    if (metadata != snapshot_.metadata) commit_.actions.push_back({{"metaData", metadata}});
  }

  WriteResult publish(const std::string& stage) {
    const DataFiles staged = Stage(site_, stage).files(write_);
    if (write_.changes) merge(site_, write_, columns_, staged, rewrite_);
    std::set<std::string> replaced;
    for (const DataFile& file : rewrite_.removed) replaced.insert(file.path);
    commit_.operation = "WRITE";
    std::int64_t rows = rewrite_.more_rows;
    for (const DataFile& file : staged) {
      rows += count_rows(site_, file);
      if (!replaced.contains(file.path)) commit_.added.push_back(file);
    }
    // A workspace that was restored may publish a stage twice, and one version must not both add and remove a file.
    for (const DataFile& file : commit_.added) snapshot_.files.erase(file.name());
    commit_.removed = snapshot_.data_files();
    return {rows, rows};
  }

  WriteResult update() {
    const DataFiles files = snapshot_.data_files();
    merge(site_, write_, columns_, files, rewrite_);
    commit_.operation = "MERGE";
    commit_.removed = rewrite_.removed;
    std::int64_t rows = write_.is_repair ? 0 : write_.before.rows;
    if (write_.is_repair) {
      for (const DataFile& file : files) rows += count_rows(site_, file);
    }
    return {rewrite_.applied, rows + rewrite_.more_rows};
  }

  Site site_;
  Write write_;
  Snapshot snapshot_;
  Columns columns_;  ///< Of the table after the commit.
  Rewrite rewrite_;
  Commit commit_;
  bool may_have_committed_ = false;
};

class DeltaWriter final : public Writer {
 public:
  explicit DeltaWriter(std::function<Site(const ObjectName&)> site_of, Notify notify)
      : site_of_(std::move(site_of)), notify_(std::move(notify)) {}

  WriteResult write(const Write& write) override { return tables_.emplace_back(site_of_, write).prepare(); }

  /// All files are written before the first commit, and upkeep waits for the last, so that the tables are apart for
  /// as short a time as can be.
  void commit() override {
    for (TableWrite& table : tables_) table.commit();
    for (TableWrite& table : tables_) table.tidy(notify_);
  }

 private:
  std::function<Site(const ObjectName&)> site_of_;
  Notify notify_;
  std::list<TableWrite> tables_;
};

class DeltaTarget final : public Target {
 public:
  DeltaTarget(Endpoint endpoint, duck::Database& database, Cancellation cancellation, Notify notify)
      : endpoint_(std::move(endpoint)),
        database_(database),
        cancellation_(std::move(cancellation)),
        notify_(std::move(notify)) {}

  ObjectName resolve(const ObjectName& name) override { return name; }

  TargetTable inspect(const ObjectName& table) override {
    Site& site = site_of(table);
    return describe_table(site, read_snapshot(site));
  }

  [[nodiscard]] Type column_type(const Type& type) const override {
    if (type.is_string()) return Type::text();
    return type.kind == Kind::decimal ? type : Type::of(type.kind);
  }

  [[nodiscard]] bool refuses_zero_character() const override { return false; }
  [[nodiscard]] bool has_shared_stages() const override { return true; }

  void create_stage(const Layout& layout, const std::string& stage) override {
    if (layout.tracking.mode == Tracking::Mode::history) {
      throw Error("a Delta table holds one state of each row, not a history",
                  "use the load behaviour UPSERT, or write the history to a database");
    }
    check_columns(layout.columns);
    Site& site = site_of(layout.table);
    if (!read_snapshot(site).exists()) {
      // Anybody's VACUUM of the new table would remove them.
      for (const FileEntry& entry : site.folder->list("")) {
        if (is_spiles_file(entry.name)) continue;
        throw Error(fmt("its folder holds {} and no Delta table", entry.name),
                    "empty the folder, or choose another with --table");
      }
    }
    Stage(site, stage).create();
  }

  std::optional<std::set<std::int64_t>> staged_chunks(const ObjectName& table, const std::string& stage) override {
    return Stage(site_of(table), stage).chunks();
  }

  std::optional<bool> has_chunk(const ObjectName& table, const std::string& stage, std::int64_t chunk) override {
    return Stage(site_of(table), stage).has_chunk(chunk);
  }

  void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                   const std::function<void()>& before_commit) override {
    Stage(site_of(layout.table), stage).add_chunk(layout, chunk, rows, before_commit);
  }

  void drop_stage(const ObjectName& table, const std::string& stage) override {
    Site& site = site_of(table);
    Stage(site, stage).drop(read_snapshot(site));
  }

  std::unique_ptr<Writer> begin() override {
    return std::make_unique<DeltaWriter>(
        [this](const ObjectName& table) { return Site(endpoint_, database_, cancellation_, table); }, notify_);
  }

  void read(const ObjectName& table, const Columns& columns,
            const std::function<void(const std::string&)>& consume) override {
    Site& site = site_of(table);
    read_files(site, read_snapshot(site).data_files(), columns, consume);
  }

  void forget(const ObjectName& table, const std::string& subscription_id) override {
    Site& site = site_of(table);
    Snapshot snapshot = read_snapshot(site);
    if (snapshot.property(subscription_property) != subscription_id) return;
    std::ignore = writable_columns(site, snapshot);
    Json metadata = snapshot.metadata;
    for (const char* name : {format_property, subscription_property, made_property, own_columns_property})
      metadata["configuration"].erase(name);
    if (!try_commit(site, snapshot, {.operation = "UNSET TBLPROPERTIES", .actions = {Json{{"metaData", metadata}}}}))
      throw rival_commit(table);
  }

 private:
  /// The last one stays, and with it its connection to a bucket.
  Site& site_of(const ObjectName& table) {
    if (!site_ || site_->table != table) site_ = std::make_unique<Site>(endpoint_, database_, cancellation_, table);
    return *site_;
  }

  Endpoint endpoint_;
  duck::Database& database_;
  Cancellation cancellation_;
  Notify notify_;
  std::unique_ptr<Site> site_;
};

}  // namespace
}  // namespace spile::delta

namespace spile {

std::unique_ptr<Target> open_delta_target(const Endpoint& endpoint, duck::Database& database,
                                          const Cancellation& cancellation,
                                          const std::function<void(const std::string&)>& notify) {
  return std::make_unique<delta::DeltaTarget>(endpoint, database, cancellation, notify);
}

}  // namespace spile
