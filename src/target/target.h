#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/duck.h"
#include "base/schema.h"
#include "driver/endpoint.h"

/// Rows reach a target as DuckDB queries in the workspace's instance, with their columns under Column::field().
namespace spile {

/// The name under which the workspace's store.duckdb is attached.
inline constexpr const char* store_name = "spile_store";

/// How far a table is. The token is new with each commit, so a restored target cannot pass for a current one.
struct Position {
  std::string subscription_id;
  std::int64_t version = 0;
  std::string token;

  bool operator==(const Position&) const = default;
};

/// What a target has under a table's name.
struct TargetTable {
  ObjectName name;
  bool exists = false;
  bool has_rows = false;
  bool has_spiles_key = false;          ///< The primary key that Spile gives its tables in some databases.
  bool is_bare = false;                 ///< Nobody has given it an index, a grant, a trigger or the like.
  Columns columns;                      ///< Those that can be written.
  Strings required;                     ///< Columns for which a new row needs a value.
  Strings inexact;                      ///< Columns that take different texts for equal.
  std::vector<Strings> unique_indexes;  ///< Those checked after each row; one on an expression lists all columns.
  Strings triggers;
  std::string referenced_by;  ///< A table whose foreign key would react to deletes.

  std::optional<Position> position;  ///< Also if the table was dropped since.
  bool made_by_spile = false;
  Strings own_columns;       ///< Those that Spile made.
  bool is_replaced = false;  ///< Another table, with other columns, has taken its name.
  bool disturbed = false;    ///< Emptied, rewritten or replaced since the position was stored.
  std::int64_t rows = 0;     ///< When the position was stored.
};

/// How a table shows changes. The names are those of its columns for them; `sequence` may be empty.
struct Tracking {
  enum class Mode : std::uint8_t {
    none,     ///< It has the current rows.
    upsert,   ///< The same, marked A; a deleted row stays, marked D, and an archived one, marked M.
    history,  ///< It has every state of every row, marked I, U, D or M.
    archive,  ///< As upsert, but a row that is known to have been deleted goes.
  };
  Mode mode = Mode::none;
  std::string type;
  std::string time;
  std::string sequence;
  /// With Mode::upsert, Datasphere's layout: a view of this name shows the live rows, which are marked I or U.
  std::string view;

  [[nodiscard]] bool has_column(const std::string& name) const {
    return mode != Mode::none && (name == type || name == time || name == sequence);
  }
  bool operator==(const Tracking&) const = default;
};

/// The columns that a subscription writes, with the target's names and types.
struct Layout {
  ObjectName table;
  std::string description;
  Columns columns;
  Strings key;
  Tracking tracking;  ///< Its columns are among `columns`.
  bool made_by_spile = true;
  bool replaces_table =
      false;        ///< A table of that name that Spile made, empty or with other columns, is to be dropped.
  Columns added;    ///< Of `columns`, those that the table lacks,
  Columns widened;  ///< and those that it has with a narrower type.
  Strings dropped;  ///< Columns that Spile made, and that a reload no longer selects.
  /// Changed rows are updated, which keeps the table's other columns. Otherwise they are deleted and inserted, which
  /// is faster and lets rows swap the values of a unique index.
  bool updates_in_place = false;
  /// The filter reads more than the key, so a key that is gone may be that of a row that the table never had.
  bool filter_reads_values = false;

  [[nodiscard]] Columns key_columns() const;
};

struct Changes {
  /// Each changed key once, with `spile_gone`: whether it has no row now; and `spile_change`: I or U if it has one (U
  /// where the source does not tell), else D, or M if the row was archived.
  std::string keys;
  std::string rows;  ///< The rows of the other keys.
  /// For a history, `rows` alone counts: it has every change, a delete as a key marked D, ordered by its sequence. With
  /// Mode::upsert, these are SQL literals for the time and the sequence of a deleted row.
  std::string time;
  std::string sequence;
  /// Rows that are gone and stay in the table: the mark that they get, and their keys, which `keys` then lacks.
  std::vector<std::pair<char, std::string>> marked;
};

/// One table's part of a commit.
struct Write {
  Layout layout;
  std::optional<std::string> stage;  ///< If set, its rows replace the table's, after `changes` were applied to them.
  std::optional<Changes> changes;
  bool is_repair = false;      ///< The table may hold anything: count its rows again, and remove those without a key.
  bool check_key = false;      ///< The stage may hold a key twice.
  bool may_overwrite = false;  ///< The stage may replace rows that the table has.
  TargetTable before;          ///< The write fails unless the position is still this one.
  Position position;
};

struct WriteResult {
  std::int64_t applied = 0;  ///< Rows written or deleted.
  std::int64_t rows = 0;     ///< In the table afterwards.
};

/// Readers see nothing of a writer's work until commit(); dropping the writer undoes it. After an exception it can
/// only be dropped.
class Writer {
 public:
  virtual ~Writer() = default;
  virtual WriteResult write(const Write& write) = 0;
  virtual void commit() = 0;
};

/// A place that subscriptions write to. One thread uses a Target at a time; parallel work opens several.
class Target {
 public:
  virtual ~Target() = default;

  /// The table that `name` means: in the default schema if it has none, and in the letter case of an existing table.
  virtual ObjectName resolve(const ObjectName& name) = 0;
  virtual TargetTable inspect(const ObjectName& table) = 0;

  /// The type of a column that Spile makes for values of `type`, as inspect() would report it.
  [[nodiscard]] virtual Type column_type(const Type& type) const = 0;
  /// Whether the target refuses the character U+0000 in text.
  [[nodiscard]] virtual bool refuses_zero_character() const = 0;

  /// Makes an empty stage, a place for the chunks of a load. Throws if the user could not write the table either.
  virtual void create_stage(const Layout& layout, const std::string& stage) = 0;
  /// The chunks that the stage has; empty if there is no such stage.
  virtual std::optional<std::set<std::int64_t>> staged_chunks(const ObjectName& table, const std::string& stage) = 0;
  /// Adds `rows` as one chunk, wholly or not at all. `before_commit` may still throw.
  virtual void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                           const std::function<void()>& before_commit) = 0;
  virtual void drop_stage(const ObjectName& table, const std::string& stage) = 0;

  /// Whether other processes can add chunks to a stage, also the same one at once, which then counts only once. Such a
  /// target overrides has_chunk() too, and takes empty chunks with numbers below 0, which serve as marks.
  [[nodiscard]] virtual bool has_shared_stages() const { return false; }
  /// As staged_chunks(), for one chunk, at a cost that does not grow with the stage.
  virtual std::optional<bool> has_chunk(const ObjectName& table, const std::string& stage, std::int64_t chunk) {
    return staged_chunks(table, stage).transform([&](const auto& chunks) { return chunks.contains(chunk); });
  }

  virtual std::unique_ptr<Writer> begin() = 0;

  /// Hands `consume` a query for `columns` of all rows of the table, which it may run once.
  virtual void read(const ObjectName& table, const Columns& columns,
                    const std::function<void(const std::string&)>& consume) = 0;

  /// Removes the table's position, if it is that subscription's. The table stays.
  virtual void forget(const ObjectName& table, const std::string& subscription_id) = 0;
};

/// Connects, or throws. `notify` gets messages for the user, as when another program holds the target.
std::unique_ptr<Target> open_target(const Endpoint& endpoint, duck::Database& database,
                                    const Cancellation& cancellation,
                                    const std::function<void(const std::string&)>& notify = {});

/// Throws, showing the key, if two of `rows` have the same `key`, which are expressions. `names` are shown for them.
void check_key_is_unique(duck::Connection& connection, const std::string& rows, const Strings& key,
                         const Strings& names);

/// `key` is shown.
Error repeated_key(const std::string& key);
Error table_name_is_taken(const ObjectName& name);

/// An expression that shows a row's key to a user.
std::string key_text_sql(const Strings& key, const Strings& names);

/// A query with the fields of `columns` and no rows.
std::string no_rows_sql(const Columns& columns);

}  // namespace spile
