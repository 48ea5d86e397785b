#include "engine/poll.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/settings.h"
#include "dictionary/dictionary.h"
#include "engine/compare.h"
#include "engine/drain.h"
#include "engine/queue.h"
#include "engine/scan.h"
#include "engine/store.h"
#include "engine/wanted.h"
#include "target/append/append_target.h"

namespace spile {
namespace {

/// SAP's default for delta.byElement.maxDelayInSeconds.
constexpr double default_overlap_seconds = 1800;
/// How far a stamp can lie before the moment of its write: a date in the most westerly time zone.
constexpr double oldest_stamp_seconds = 2 * 86'400;

std::string no_source_rows_sql(const Columns& columns) {
  return "FROM " + without_problems(fmt("({})", no_rows_sql(columns)));
}

/// A stamp as a TIMESTAMP, or NULL if it is a mere counter.
std::string moment_sql(const std::string& value) {
  return fmt(
      "coalesce(try_strptime(left({0}, 14), '%Y%m%d%H%M%S'), try_strptime({0}, '%Y%m%d'), TRY_CAST({0} AS TIMESTAMP))",
      fmt("CAST({} AS VARCHAR)", value));
}

class Poll {
 public:
  Poll(SourceLink& link, Wanted wanted, const Limits& limits)
      : link_(link),
        run_(link.run()),
        catalog_(run_.catalog()),
        id_(wanted.queue.id),
        stored_(store_table(id_)),
        wanted_(std::move(wanted)),
        scanner_(link, limits) {}

  /// Returns when the poll began that the queue now reflects; nothing if that takes another.
  std::optional<double> run() {
    const auto states = rows_states(run_.duckdb());
    if (states.contains(id_)) state_ = states.at(id_);
    settle_stored_rows(catalog_, id_, state_.value_or(RowsState()));
    take_queue();
    if (is_whole() && wanted_.queue.polled_at >= link_.polls_accepted_since() &&
        wanted_.queue.polled_at <= wall_clock_seconds())
      return wanted_.queue.polled_at;

    const double began_at = wall_clock_seconds();
    describe();
    cursor_ = state_.value_or(RowsState()).inputs;
    try {
      read();
      crash_point("poll.read");
      write();
    } catch (const Error& error) {
      const std::string saved = provider_cursor(catalog_, id_).text;
      if (error.kind() == ErrorKind::cancelled || saved.empty() || saved == wanted_.queue.fingerprint) throw;
      // The provider has begun or given up something, which a schedule would do again and again.
      throw Error(error.what(), fmt("{}{}{}", error.hint(), error.hint().empty() ? "" : ". ", not_repeated));
    }
    if (is_behind_) return std::nullopt;
    catalog_.update<Queue>(id_, [&](Queue& queue) {
      queue.polled_at = began_at;
      if (wanted_.queue.needs_new_log) queue.needs_new_log = false;
    });
    return began_at;
  }

 private:
  [[nodiscard]] const Table& table() const { return wanted_.queue.table; }

  void take_queue() {
    wanted_.queue = catalog_.get<Queue>(id_);
    columns_ = wanted_.columns();
    types_ = state_ ? field_types(run_.duckdb(), stored_) : std::map<std::string, std::string>();
  }

  [[nodiscard]] bool has_stored_type(const Column& column) const {
    return types_.contains(column.field()) && types_.at(column.field()) == column.type.duckdb_name();
  }
  [[nodiscard]] bool has_columns() const {
    return state_ && std::ranges::all_of(columns_, [&](const Column& column) { return has_stored_type(column); });
  }
  /// Whether the stored rows need only the source's changes.
  [[nodiscard]] bool is_whole() const { return has_columns() && !wanted_.queue.needs_new_log; }

  void describe() {
    const Table now = dictionary::Dictionary(link_.source()).describe(table().name, table().key);
    Strings needed = table().key;
    if (!wanted_.queue.polling.by.empty()) needed.push_back(wanted_.queue.polling.by);
    for (const std::string& name : needed) {
      if (find_column(now.columns, name) != nullptr) continue;
      throw Error(fmt("the column {} of {} was renamed or dropped", name, now.name.display()),
                  "name another with --key or --by, and --reload");
    }
    if (now != table()) {
      const auto lock = link_.lock();
      update_table(catalog_, id_, now);
      take_queue();
    }
    for (const auto& [field, type] : types_) {
      if (!std::ranges::contains(columns_, field, &Column::field))
        run_.duckdb().execute(fmt("ALTER TABLE {} DROP COLUMN {}", stored_, field));
    }
  }

  /// `left` and `right` have the same key; with `values`, the same of those too.
  [[nodiscard]] std::string same(std::string_view left, std::string_view right, const Columns& values = {}) const {
    std::string sql = join(table().key_columns(), " AND ", [&](const Column& column) {
      return fmt("{0}.{2} IS NOT DISTINCT FROM {1}.{2}", left, right, column.field());
    });
    if (values.empty()) return sql;
    return fmt("{} AND {} = {}", sql, row_hash_sql(values, fmt("{}.", left)), row_hash_sql(values, fmt("{}.", right)));
  }

  void scan_into(const std::string& name, const Selection& selection) {
    scanner_.allow_for_inserts(selection.columns.size());
    scanner_.scan("reading " + table().name.name, selection, scanner_.split(selection), [&](const ScannedRange& range) {
      duck::Connection(run_.database(), range.cancellation)
          .execute(fmt("INSERT INTO {} FROM {}", name, range.relation));
    });
  }

  /// Fills `rows_`, and `gone_` unless these are all rows.
  void read() {
    if (state_) {
      scratch_ = std::make_unique<ScratchTable>(run_, no_source_rows_sql(columns_), columns_.size());
      rows_ = scratch_->name();
    } else {
      // Nothing reads these rows before they have a state.
      run_.duckdb().execute(fmt("CREATE OR REPLACE TABLE {} AS {}", stored_, no_source_rows_sql(columns_)));
      rows_ = stored_;
    }
    if (Provider* provider = link_.source().provider(table())) return extract(*provider);
    if (wanted_.queue.polling.method != Polling::Method::timestamp || !is_whole() || !read_recent()) {
      run_.duckdb().execute("DELETE FROM " + rows_);
      scan_into(rows_, {table(), columns_});
    }
    if (!table().key_is_unique()) check_key();
  }

  void check_key() {
    Strings key;
    for (const Column& column : table().key_columns()) key.push_back(column.field());
    check_key_is_unique(run_.duckdb(), "FROM " + rows_, key, table().key);
  }

  /// A provider follows an object only once, so the queue for a new key takes the place of that for the old.
  void take_over_cursor() {
    const auto wanted = wanted_queues(catalog_, link_.id());
    for (const Queue& other : catalog_.select<Queue>([&](const Queue& each) {
           return each.id != id_ && each.source_id == wanted_.queue.source_id && each.table.name == table().name &&
                  each.polling.is_on() && !each.fingerprint.empty();
         })) {
      if (wanted.contains(other.id)) {
        throw Error(fmt("the source keeps one subscription to {}, which Spile follows with the key {}",
                        table().name.display(), join(other.table.key, ",")),
                    "give all subscriptions of this object the same --key");
      }
      catalog_.together([&] {
        provider_cursor(catalog_, id_).save(other.fingerprint);
        provider_cursor(catalog_, other.id).save({});
      });
    }
  }

  void extract(Provider& provider) {
    if (wanted_.queue.fingerprint.empty()) take_over_cursor();
    const Bookmark cursor = provider_cursor(catalog_, id_);
    const auto extraction = provider.extract(table(), columns_, cursor, !is_whole() || cursor.text != cursor_);
    const std::string label = "reading " + table().name.name;
    if (extraction->is_complete()) {
      scanner_.insert(label, extraction->rows(), rows_);
      check_key();
    } else {
      const ScratchTable records(run_, no_source_rows_sql(extraction->rows().columns()), columns_.size());
      scanner_.insert(label, extraction->rows(), records.name());
      const std::string keys = field_list(table().key_columns());
      const std::string last =
          fmt("(FROM {0} SEMI JOIN (SELECT max(sequence) AS sequence FROM {0} GROUP BY {1}) USING (sequence))",
              records.name(), keys);
      run_.duckdb().execute(
          fmt("INSERT INTO {} SELECT {}, problem FROM {} WHERE operation <> 'D'", rows_, field_list(columns_), last));
      gone_ = std::make_unique<ScratchTable>(run_, fmt("SELECT {} FROM {} WHERE operation = 'D'", keys, last));
    }
    cursor_ = extraction->cursor();
    is_behind_ = extraction->is_repeat();
  }

  /// A high-water mark alone would miss a commit that comes later than the overlap, and one stamp in the future would
  /// hide all others. The keys must be read anyway, for deletes; with their stamps they show every row that has a new
  /// one. The overlap is then only for a row that changes twice under one stamp.
  ///
  /// Returns false if the stamps do not lead to all changed rows.
  bool read_recent() {
    const Polling& polling = wanted_.queue.polling;
    const Column by = require_column(columns_, polling.by, table().name.display());
    Columns stamped = table().key_columns();
    if (!contains(table().key, by.name)) stamped.push_back(by);
    const ScratchTable stamps(run_, no_source_rows_sql(stamped));
    scan_into(stamps.name(), {table(), stamped});

    const ScratchTable changed(run_,
                               fmt("FROM {} n ANTI JOIN {} o ON {}", stamps.name(), stored_, same("n", "o", {by})));
    const auto moment = [](double seconds) { return fmt("TIMESTAMP '{}'", timestamp_text(std::max(seconds, 0.0))); };
    const double before = wanted_.queue.polled_at;
    const std::string since =
        fmt("SELECT greatest(least(max({}), {}), {}) - to_seconds({}) FROM (SELECT max({}) AS stamp FROM {})",
            moment_sql("stamp"), moment(before), moment(before - oldest_stamp_seconds),
            polling.overlap_seconds.value_or(default_overlap_seconds), by.field(), stored_);
    const Rows lowest = run_.duckdb().query(
        fmt("SELECT {5} FROM (SELECT {0} AS stamp FROM {1} UNION ALL SELECT stamp FROM "
            "(SELECT DISTINCT {0} AS stamp FROM {2}) WHERE {3} >= ({4})) HAVING count(stamp) > 0",
            by.field(), changed.name(), stamps.name(), moment_sql("stamp"), since,
            // Every source's session is in UTC, and not every source reads an offset.
            fmt("CAST({} AS VARCHAR)",
                by.type.kind == Kind::timestamptz ? "CAST(min(stamp) AS TIMESTAMP)" : "min(stamp)")));
    if (!lowest.empty()) scan_into(rows_, {.table = table(), .columns = columns_, .lowest = {{by.name, lowest[0]}}});

    const auto lacking = [&](const std::string& from, const std::string& in) {
      return fmt("(SELECT {} FROM {} n ANTI JOIN {} o ON {})", field_list(table().key_columns()), from, in,
                 same("n", "o"));
    };
    if (!run_.duckdb().query(fmt("SELECT 1 FROM {} LIMIT 1", lacking(changed.name(), rows_))).empty()) return false;
    gone_ = std::make_unique<ScratchTable>(run_, lacking(lacking(stored_, stamps.name()), rows_));
    return true;
  }

  /// The queue's records. A column that the stored rows lack is no change: whoever needs it is repaired.
  [[nodiscard]] std::string differences_sql() const {
    Columns compared = columns_;
    std::erase_if(compared, [&](const Column& column) { return !types_.contains(column.field()); });
    const auto typed = [](const Column& column) {
      return fmt("TRY_CAST({0} AS {1}) AS {0}", column.field(), column.type.duckdb_name());
    };
    const std::string old = fmt("(SELECT {}, problem FROM {})", join(compared, ", ", typed), stored_);
    compared.push_back({.name = "problem", .is_internal = true});
    const std::string keys = field_list(table().key_columns());
    return fmt(
        "SELECT n.*, CASE WHEN o.is_there THEN 'U' ELSE 'I' END AS operation FROM (FROM {0} n ANTI JOIN {1} o ON {2}) "
        "n "
        "LEFT JOIN (SELECT {3}, true AS is_there FROM {1}) o ON {4} UNION ALL BY NAME "
        "SELECT {3}, 'D' AS operation FROM {1} o {5} JOIN {6} n ON {4}",
        rows_, old, same("n", "o", compared), keys, same("n", "o"), gone_ ? "SEMI" : "ANTI",
        gone_ ? gone_->name() : rows_);
  }

  void write() {
    duck::Connection& connection = run_.duckdb();
    const auto differences =
        state_ ? std::make_unique<ScratchTable>(run_, differences_sql(), columns_.size()) : nullptr;
    const std::int64_t records = state_ ? connection.integer("SELECT count(*) FROM " + differences->name()) : 0;
    if (records == 0 && has_columns() && cursor_ == state_.value_or(RowsState()).inputs) return;

    const auto lock = link_.lock();
    link_.check_marker();
    RowsState state{0, cursor_};
    catalog_.together([&] {
      state.version = catalog_.update<SourceRecord>(link_.id(), [](SourceRecord& record) { ++record.version; }).version;
      if (records > 0) catalog_.add_version(id_, {state.version, records});
    });
    crash_point("poll.listed");
    Transaction transaction(connection);
    if (state_ && !has_columns()) {
      connection.execute(fmt("CREATE OR REPLACE TABLE {} AS FROM {}", stored_, rows_));
    } else if (records > 0) {
      connection.execute(fmt("DELETE FROM {} o USING {} n WHERE n.operation <> 'I' AND {}", stored_,
                             differences->name(), same("n", "o")));
      connection.execute(fmt("INSERT INTO {} BY NAME SELECT * EXCLUDE (operation) FROM {} WHERE operation <> 'D'",
                             stored_, differences->name()));
    }
    if (records > 0)
      append_to_queue(connection, id_, columns_, state.version,
                      fmt("(SELECT *, 0 AS sequence, true AS latest FROM {})", differences->name()));
    store_rows_state(connection, id_, state);
    transaction.commit();
    crash_point("poll.committed");
    settle_stored_rows(catalog_, id_, state);
  }

  SourceLink& link_;
  Run& run_;
  Catalog& catalog_;
  std::string id_;
  std::string stored_;
  Wanted wanted_;
  Scanner scanner_;
  std::optional<RowsState> state_;
  std::map<std::string, std::string> types_;  ///< Of the stored rows, by field.
  Columns columns_;
  std::string cursor_;
  bool is_behind_ = false;
  std::string rows_;
  std::unique_ptr<ScratchTable> scratch_;
  std::unique_ptr<ScratchTable> gone_;
};

}  // namespace

Bookmark provider_cursor(Catalog& catalog, const std::string& queue_id) {
  return {catalog.get<Queue>(queue_id).fingerprint, [&catalog, queue_id](const std::string& text) {
            catalog.update<Queue>(queue_id, [&](Queue& queue) { queue.fingerprint = text; });
          }};
}

Polls poll(SourceLink& link, const Strings& queue_ids, const Limits& limits) {
  Run& run = link.run();
  std::set<std::string> polled;
  for (const std::string& wanted : queue_ids) {
    for (const std::string& id : feeding_queues(run.catalog(), wanted)) {
      run.catalog().look_at<Queue>(id, [&](const Queue& queue) {
        if (queue.polling.is_on()) polled.insert(id);
      });
    }
  }
  Polls polls;
  for (const std::string& id : polled) {
    const auto lock = run.engine().lock({"poll " + id}, run.cancellation());
    Wanted wanted = wanted_queues(run.catalog(), link.id())[id];
    // A new mirror does not know its columns yet.
    if (wanted.reads.empty()) continue;
    const auto failure = own_failure([&] {
      std::optional<double> began_at;
      while (!began_at) began_at = Poll(link, wanted, limits).run();
      polls.began_at = std::min(polls.began_at, *began_at);
    });
    if (!failure) continue;
    polls.failures.emplace(id, *failure);
    link.disconnect();
  }
  return polls;
}

}  // namespace spile
