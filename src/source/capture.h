#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/batch.h"
#include "base/cancellation.h"
#include "base/error.h"
#include "base/schema.h"
#include "base/sql_session.h"

namespace spile {

/// Where one workspace keeps its objects in a source. Their names all start with prefix().
struct Home {
  std::string schema;
  std::string workspace_id;

  [[nodiscard]] std::string prefix() const { return "spile_" + workspace_id; }
  [[nodiscard]] ObjectName marker() const { return {schema, prefix() + "_marker"}; }
  [[nodiscard]] ObjectName registry() const { return {schema, prefix() + "_captures"}; }
  [[nodiscard]] ObjectName log(const std::string& capture) const { return {schema, capture + "_log"}; }
};

/// The one row that ties a source to a workspace. Its version and token move with each drain.
struct Marker {
  std::string source_id;
  std::int64_t version = 0;
  std::string token;
  std::string workspace_path;  ///< For people who find the objects.
};

struct CaptureSpec {
  std::string name;  ///< From capture_name().
  Table table;
  bool row_images = false;
};

/// A name that fits every database's limit, and differs for any two sources, tables or keys.
std::string capture_name(const std::string& workspace_id, const std::string& source_id, const Table& table);

struct CaptureState {
  std::optional<Error> failure;  ///< The table is missing or locked; nothing else is known then.
  bool intact = false;           ///< The triggers and the log are as install() makes them, and fire.
  std::string shape;             ///< As in Table.
  /// Stays the same only if nothing happened that could have changed rows without the triggers seeing it.
  std::string fingerprint;
  bool has_changes = false;
};

struct InstalledCapture {
  std::string name;
  ObjectName table;
};

/// The columns that a drain gives after the table's: whether the row was Inserted, Updated or Deleted; its order among
/// the changes of its key; and whether it is the key's state in the drain's snapshot, or else an earlier row image.
const Columns& change_columns();

/// One snapshot of a source's logs and tables. Dropping it before finish() leaves the source as it was.
///
/// A log is never read by "id greater than the last one seen": ids are handed out at write time, not commit time, so
/// a slow transaction can appear below ids that were drained long ago. A drain reads all that its snapshot sees, and
/// removes exactly that.
class Drain {
 public:
  virtual ~Drain() = default;

  /// In the order in which the captures were given.
  [[nodiscard]] virtual const std::vector<CaptureState>& states() const = 0;

  /// The changes of an intact capture, as `columns` (which include the key) and then change_columns(). Each logged key
  /// has a latest record for every row that has the key, or else one that deletes it.
  virtual std::unique_ptr<RowReader> read(const CaptureSpec& capture, const Columns& columns) = 0;

  /// In one transaction, removes the log rows that were read and moves the marker. Throws if it is no longer `from`.
  virtual void finish(const std::vector<CaptureSpec>& drained, const Marker& from, const Marker& to) = 0;
};

/// Makes, checks and removes Spile's objects in a source. A database supplies the pure virtual methods.
class Capturer {
 public:
  Capturer(SqlSession& session, Cancellation cancellation)
      : session_(session), cancellation_(std::move(cancellation)) {}
  virtual ~Capturer() = default;

  /// Throws, with the reason, unless every change of the table can be captured with this user's rights.
  virtual void check(const Table& table) = 0;

  /// The homes of all workspaces that have objects here.
  virtual std::vector<Home> homes() = 0;

  /// Locks the tables against being rewritten, then takes the snapshot.
  virtual std::unique_ptr<Drain> begin_drain(const Home& home, const std::vector<CaptureSpec>& captures) = 0;

  virtual bool has_triggers(const Home& home, const std::string& capture) = 0;

  /// `wait_for_writer`: a drain whose connection was lost may still be committing, so wait for its outcome.
  Marker marker(const Home& home, bool wait_for_writer = false);
  /// Throws unless the marker has the token of `from`.
  void move_marker(const Home& home, const Marker& from, const Marker& to);

  std::vector<InstalledCapture> installed(const Home& home);
  /// Empty if the log is missing.
  std::optional<std::int64_t> log_rows(const Home& home, const std::string& capture);

  /// What install() runs.
  Strings install_statements(const Home& home, const Marker& marker, const CaptureSpec& capture);
  /// In one transaction, makes the home with `marker` if it is missing, and makes or replaces the triggers. A log that
  /// still fits keeps its rows. Never makes writers wait for more than a moment.
  void install(const Home& home, const Marker& marker, const CaptureSpec& capture);
  /// Removes whatever is left of the capture.
  void remove(const Home& home, const std::string& capture);
  void remove_home(const Home& home);

 protected:
  /// The log first, then the triggers.
  virtual Strings create_statements(const Home& home, const CaptureSpec& capture) = 0;
  /// Of the triggers alone; they may be gone already.
  virtual Strings drop_statements(const Home& home, const std::string& capture) = 0;
  /// Starts a transaction that writes, and that gives up quickly where its waiting would block others.
  [[nodiscard]] virtual std::string begin_change() const = 0;
  /// Added to a query, waits for transactions that changed its rows.
  [[nodiscard]] virtual std::string lock_clause() const = 0;
  virtual bool exists(const ObjectName& table) = 0;

  /// The homes that these rows of schema and table name are the markers of.
  static std::vector<Home> homes_of(const Rows& tables);

 private:
  void change(const std::function<Strings()>& statements);

  SqlSession& session_;
  Cancellation cancellation_;
};

}  // namespace spile
