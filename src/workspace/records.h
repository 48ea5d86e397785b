#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/schema.h"
#include "cds/snapshot.h"
#include "target/target.h"

/// What the catalog holds. Each record has an `id`. These are stored formats: see docs/formats.md before changing one.
namespace spile {

struct StoredConnection {
  std::string id;          ///< Its name.
  std::string sealed_url;  ///< With references to variables left in.
};

struct SourceRecord {
  std::string id;
  std::string sealed_connection;  ///< A URL or the name of a stored connection.
  std::string location;
  std::string home_schema;
  std::int64_t version = 0;  ///< The last one that subscriptions may read.
  std::string token;         ///< The marker's.
  bool has_marker = false;   ///< If false, the source may have it or not.
  /// A drain that began and was not confirmed. The marker tells whether the source committed it.
  std::int64_t attempt_version = 0;
  std::string attempt_token;
  /// Where the workspace was when it last used the source; a copy differs in both.
  std::string workspace_path;
  std::uint64_t workspace_inode = 0;
};

/// An object's changes. A table's queue has the name of its capture as its id, and a view's that of its View.
struct Queue {
  std::string id;
  std::string source_id;
  Table table;
  /// Counts the gaps, times at which changes may have been missed. A subscription that has not been compared with the
  /// source since the last one must be.
  std::int64_t epoch = 0;
  std::int64_t floor = 0;   ///< The records up to this version are gone.
  std::string fingerprint;  ///< As in CaptureState; empty while the triggers are being made. Of a view: its inputs.
  bool removed = false;     ///< The user took the triggers off.
  bool needs_new_log = false;
  std::int64_t upkept = 0;  ///< Of a view: the version that its last known upkeep wrote.
};

/// What a view reads of one table.
struct MirrorUse {
  std::string table;  ///< As the view's plan calls it.
  std::string mirror_id;
  Columns columns;  ///< With the table's key; as the source described them.
};

/// A CDS view with its options, as it was when a subscription took it up. It never changes: any other text, option or
/// column type makes another one.
struct View {
  std::string id;
  std::string source_id;
  std::string name;
  cds::Options options;
  cds::Snapshot snapshot;
  std::string text_digest;
  bool reads_date = false;
  std::vector<MirrorUse> mirrors;
};

/// What the user asked for. Names are exact.
struct Definition {
  std::string client;
  Strings columns;  ///< Empty for all.
  std::string where;
  Strings key;  ///< Empty for the table's own.
  bool stored_types = false;
  bool row_images = false;
  Strings cds_paths;  ///< This and the next two: for a view.
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> session;
};

/// What a target holds after a commit.
struct Commit {
  Position position;
  std::int64_t epoch = 0;
  Columns columns;  ///< The source's columns that it has, as they were then.
  bool finishes_load = false;
};

/// An initial load that has not been published.
struct Load {
  std::string stage;
  std::string signature;  ///< Of all that decides which rows and values are staged.
  Strings ranges;         ///< Empty until the load is pinned.
  std::int64_t pin = 0;
  std::int64_t epoch = 0;
};

struct JobRecord {
  std::string phase;
  double finished_at = 0;
  double seconds = 0;
  std::int64_t read = 0;
  std::int64_t applied = 0;
};

struct Subscription {
  std::string id;
  std::string name;
  std::string source_id;
  std::string queue_id;
  ObjectName object;
  bool is_of_view = false;  ///< The object is a view, whose queue no capture feeds.

  Definition definition;
  std::string sealed_target;  ///< Empty for local.duckdb.
  std::string target_location;
  ObjectName target_table;

  Strings reads;           ///< The source's columns that it needs from the queue.
  bool is_mirror = false;  ///< Spile's own, which keeps a table in the store for views.
  bool needs_load = true;
  bool may_overwrite = false;  ///< The load may replace rows that the target table has.
  bool needs_repair = false;
  bool dropping = false;
  std::optional<Load> load;
  std::optional<Commit> committed;  ///< Empty before the first load is published.
  std::optional<Commit> attempt;    ///< A commit that began; the target's position tells whether it happened.

  std::int64_t rows = 0;
  double current_at = 0;  ///< When the last drain that the target reflects began.
  std::optional<JobRecord> last_job;
  std::string last_error;

  /// The queue must keep the records after this version.
  [[nodiscard]] std::int64_t held_version() const {
    if (needs_load) return load ? load->pin : 0;
    return committed ? committed->position.version : 0;
  }
};

/// The records that one version added to one queue.
struct QueueVersion {
  std::int64_t version = 0;
  std::int64_t records = 0;
};

}  // namespace spile
