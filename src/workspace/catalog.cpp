#include "workspace/catalog.h"

#include <nlohmann/json.hpp>

#include "workspace/files.h"
#include "workspace/load_plan.h"

namespace spile {
namespace {

/// A member that a stored record lacks keeps its default, so adding one needs no migration.
template <typename Member>
void read_member(const nlohmann::json& json, const char* name, Member& member) {
  if (json.contains(name)) json[name].get_to(member);
}

template <typename Member>
void read_member(const nlohmann::json& json, const char* name, std::optional<Member>& member) {
  if (json.contains(name) && !json[name].is_null()) member = json[name].get<Member>();
}

}  // namespace

#define WRITE_MEMBER(member) json[#member] = record.member;
#define READ_MEMBER(member) read_member(json, #member, record.member);
#define STORED(Record, ...)                                              \
  static void to_json(nlohmann::json& json, const Record& record) {      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WRITE_MEMBER, __VA_ARGS__)) \
  }                                                                      \
  static void from_json(const nlohmann::json& json, Record& record) {    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(READ_MEMBER, __VA_ARGS__))  \
  }
STORED(Type, kind, precision, scale, padded, native)
STORED(Column, name, type, conversion, nullable, keeps_length, source_type, abap_type, abap_domain, description, origin)
STORED(ObjectName, schema, name)
STORED(Index, columns, unique)
STORED(Table, name, description, columns, primary_key, key, client, indexes, shape)
namespace abap {
STORED(DictionaryType, code, length, decimals, domain)
}
namespace cds {
STORED(SourceText, origin, text)
STORED(Options, client, parameters, session, columns, key)
STORED(Snapshot, views, extensions, tables, data_elements)
}  // namespace cds
STORED(Position, subscription_id, version, token)
STORED(Tracking, mode, type, time, sequence, view)
STORED(Polling, method, by, overlap_seconds)
STORED(StoredConnection, id, sealed_url, adapter, sealed_credential, client, cds_paths, polling, archiving_users,
       log_schema, suspended)
STORED(VirtualTable, id, name, connection, object, is_view, parameters, session)
STORED(WorkloadRule, id, name, class_name, properties, wildcard, enabled)
STORED(Output, sql, name, cast, label, key_column, reads, bound, type)
STORED(SourceRecord, id, sealed_connection, location, home_schema, version, token, has_marker, attempt_version,
       attempt_token, workspace_path, workspace_inode)
STORED(Queue, id, source_id, table, epoch, floor, fingerprint, removed, needs_new_log, upkept, installed_here, polling,
       polled_at, seen_state, seen_at)
STORED(Cursor, id, confirmed, answer_after, answer_through, made_at, requested_at, is_closed, context, odp_name,
       process)
STORED(MirrorUse, table, mirror_id, columns)
STORED(View, id, source_id, name, options, snapshot, text_digest, reads_date, reads_time, mirrors)
STORED(Definition, client, columns, where, key, stored_types, row_images, cds_paths, parameters, session, outputs,
       condition, tracking, polling, archiving_users, schema_changes, is_delta_only)
STORED(Service, id, name, description, sealed_source, sealed_target, target_table, object, is_of_view, definition,
       has_initial_load, allows_mcp, mcp_description)
STORED(Token, id, hash, scope, services, created_at)
STORED(Commit, position, epoch, columns, finishes_load, leaves_repair)
STORED(Load, stage, signature, ranges, pin, epoch)
STORED(JobRecord, phase, finished_at, seconds, read, applied)
STORED(JobEntry, connection_id, subscription_id, subscription_name, phase, is_scheduled, status, started_at,
       finished_at, read, applied, error_number, error_message)
STORED(Schedule, interval_seconds, is_on, distributed_at, due_at, is_parked, flow, cron, counts_from, is_paused)
STORED(ChunkProgress, rows, status, seconds)
STORED(LoadReport, id, chunks)
STORED(Declaration, sealed_source, virtual_table, query, log_schema)
STORED(FlowObject, name, subscription_id, load, settings, starts_over, is_paused, error)
STORED(Flow, id, name, document, sealed_source, sealed_target, source_location, target_location, sealed_hash_key,
       hash_key_id, interval_seconds, cron, threads, max_rows_per_second, state, deployed_at, started_at, objects)
STORED(Totals, read, applied, failures, last_read_at, last_applied_at, latency_seconds)
STORED(Subscription, id, name, source_id, queue_id, object, is_of_view, definition, sealed_target, target_location,
       target_table, reads, is_mirror, needs_load, may_overwrite, needs_repair, dropping, resetting, load, committed,
       attempt, rows, current_at, last_job, last_error, declaration, queued_at, schedule, totals, starts_over,
       initial_job)
STORED(LoadPlan, source_location, table, subscription)

namespace {

/// Of the catalog and the store together.
constexpr int workspace_format = 1;

template <typename Record>
constexpr const char* kind_of = nullptr;
template <>
constexpr const char* kind_of<StoredConnection> = "connection";
template <>
constexpr const char* kind_of<VirtualTable> = "virtual table";
template <>
constexpr const char* kind_of<WorkloadRule> = "workload rule";
template <>
constexpr const char* kind_of<SourceRecord> = "source";
template <>
constexpr const char* kind_of<Queue> = "queue";
template <>
constexpr const char* kind_of<LoadReport> = "load report";
template <>
constexpr const char* kind_of<Cursor> = "cursor";
template <>
constexpr const char* kind_of<Service> = "service";
template <>
constexpr const char* kind_of<Token> = "token";
template <>
constexpr const char* kind_of<View> = "view";
template <>
constexpr const char* kind_of<Subscription> = "subscription";
template <>
constexpr const char* kind_of<Flow> = "flow";

constexpr int max_kept_jobs = 200;
constexpr double max_kept_job_seconds = 30 * 86'400;

std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string version_range(const std::string& queue_id, std::int64_t after, std::int64_t through) {
  return fmt("FROM versions WHERE queue_id = {} AND version > {} AND version <= {}", quote_text(queue_id), after,
             through);
}

void suspecting_damage(const std::filesystem::path& path, const std::function<void()>& read) {
  const auto damaged = [&](const std::string& sign) {
    return Error(fmt("{} is damaged: {}", path.native(), replace_all(sign, path.native() + ": ", "")),
                 lost_catalog_hint);
  };
  try {
    read();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::failed) throw;
    throw damaged(error.what());
  } catch (const nlohmann::json::exception&) {
    throw damaged("a record cannot be read");
  }
}

}  // namespace

std::string load_plan_text(const LoadPlan& plan) {
  nlohmann::json json = plan;
  json["format"] = workspace_format;
  json["chunks"] = plan.subscription.load.value_or(Load()).ranges.size();
  return json_text(json);
}

LoadPlan parse_load_plan(const std::string& text) {
  LoadPlan plan;
  best_effort([&] {
    const auto json = nlohmann::json::parse(text);
    if (json.at("format") == workspace_format) plan = json.get<LoadPlan>();
  });
  if (plan.subscription.load) return plan;
  throw usage_error("the file is not a plan of this version of Spile", "name one that `spile load prepare` wrote");
}

Catalog::Catalog(const std::filesystem::path& path) : file_(path, Sqlite::Mode::create) {
  // One process owns the workspace, so the log needs no shared memory.
  file_.execute("PRAGMA locking_mode = EXCLUSIVE");
  std::int64_t format = 0;
  suspecting_damage(path, [&] { format = file_.integer("PRAGMA user_version"); });
  if (format > workspace_format) {
    throw Error(fmt("a newer Spile wrote the workspace {} (format {})", path.parent_path().native(), format),
                "upgrade Spile");
  }
  suspecting_damage(path, [&] {
    if (file_.value("PRAGMA quick_check(1)") != "ok") throw Error("SQLite's check of it fails");
  });
  file_.execute("PRAGMA journal_mode = WAL");
  file_.execute("PRAGMA synchronous = FULL");
  file_.execute("PRAGMA wal_autocheckpoint = 100");
  if (format == 0) create();
  suspecting_damage(path, [&] {
    workspace_id_ = file_.value("SELECT id FROM workspace");
    read_all();
  });
}

void Catalog::create() {
  Transaction transaction(file_);
  file_.execute(fmt("CREATE TABLE workspace AS SELECT {} AS id", quote_text(random_hex(8))));
  file_.execute("CREATE TABLE records (kind TEXT, id TEXT, json TEXT, PRIMARY KEY (kind, id))");
  file_.execute(
      "CREATE TABLE versions (queue_id TEXT, version INTEGER, records INTEGER, PRIMARY KEY (queue_id, version)) "
      "WITHOUT ROWID");
  file_.execute("CREATE TABLE jobs (id INTEGER PRIMARY KEY, subscription_id TEXT, finished_at REAL, json TEXT)");
  file_.execute("CREATE INDEX jobs_by_subscription ON jobs (subscription_id, id)");
  file_.execute(fmt("PRAGMA user_version = {}", workspace_format));
  transaction.commit();
  // Otherwise a catalog that lost its log would look like a new one.
  file_.execute("PRAGMA wal_checkpoint");
}

void Catalog::copy_to(const std::filesystem::path& path, const std::function<void()>& meanwhile) {
  const std::scoped_lock lock(mutex_);
  file_.execute("VACUUM INTO " + quote_text(path.native()));
  meanwhile();
}

void Catalog::compact(double now) {
  const std::scoped_lock lock(mutex_);
  file_.execute(fmt("DELETE FROM jobs WHERE finished_at < {}", now - max_kept_job_seconds));
  file_.execute("VACUUM");
  file_.execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

template <typename Record>
void Catalog::read_records() {
  Records<Record> found;
  for (const Strings& row : file_.query(fmt("SELECT id, json FROM records WHERE kind = '{}'", kind_of<Record>))) {
    found[row[0]] = nlohmann::json::parse(row[1]).get<Record>();
  }
  records<Record>() = std::move(found);
}

void Catalog::read_all() {
  std::apply([this]<typename... Record>(Records<Record>&...) { (read_records<Record>(), ...); }, records_);
}

template <typename Record>
void Catalog::put(const Record& record) {
  const std::string json = json_text(record);
  const std::scoped_lock lock(mutex_);
  file_.execute(
      fmt("INSERT INTO records VALUES ('{}', {}, {}) ON CONFLICT DO UPDATE SET json = excluded.json WHERE json <> "
          "excluded.json",
          kind_of<Record>, quote_text(record.id), quote_text(json)));
  records<Record>()[record.id] = record;
}

template <typename Record>
void Catalog::erase(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  file_.execute(fmt("DELETE FROM records WHERE kind = '{}' AND id = {}", kind_of<Record>, quote_text(id)));
  records<Record>().erase(id);
}

#define KEPT(Record)                         \
  template void Catalog::put(const Record&); \
  template void Catalog::erase<Record>(const std::string&);
KEPT(StoredConnection)
KEPT(VirtualTable)
KEPT(WorkloadRule)
KEPT(SourceRecord)
KEPT(Queue)
KEPT(View)
KEPT(LoadReport)
KEPT(Cursor)
KEPT(Subscription)
KEPT(Flow)
KEPT(Service)
KEPT(Token)

void Catalog::together(const std::function<void()>& changes) {
  const std::scoped_lock lock(mutex_);
  if (in_transaction_) {
    changes();
    return;
  }
  try {
    Transaction transaction(file_);
    in_transaction_ = true;
    changes();
    in_transaction_ = false;
    transaction.commit();
  } catch (...) {
    in_transaction_ = false;
    read_all();
    throw;
  }
}

void Catalog::add_job(const JobEntry& job) {
  const std::string which = "FROM jobs WHERE subscription_id = " + quote_text(job.subscription_id);
  together([&] {
    file_.execute(fmt("INSERT INTO jobs VALUES (NULL, {}, {}, {})", quote_text(job.subscription_id), job.finished_at,
                      quote_text(json_text(job))));
    file_.execute(
        fmt("DELETE {0} AND id <= (SELECT id {0} ORDER BY id DESC LIMIT 1 OFFSET {1})", which, max_kept_jobs));
    file_.execute(fmt("DELETE FROM jobs WHERE id IN (SELECT id FROM jobs ORDER BY id LIMIT 10) AND finished_at < {}",
                      job.finished_at - max_kept_job_seconds));
  });
}

std::vector<JobEntry> Catalog::jobs(std::int64_t most, const std::string& subscription_id) {
  const std::string which = subscription_id.empty() ? "" : "WHERE subscription_id = " + quote_text(subscription_id);
  const std::scoped_lock lock(mutex_);
  std::vector<JobEntry> result;
  for (const Strings& row : file_.query(fmt("SELECT json FROM jobs {} ORDER BY id DESC LIMIT {}", which, most))) {
    result.push_back(nlohmann::json::parse(row[0]).get<JobEntry>());
  }
  return result;
}

std::vector<QueueVersion> Catalog::versions(const std::string& queue_id, std::int64_t after, std::int64_t through) {
  const std::scoped_lock lock(mutex_);
  std::vector<QueueVersion> result;
  for (const Strings& row :
       file_.query(fmt("SELECT version, records {} ORDER BY version", version_range(queue_id, after, through)))) {
    result.push_back({to_integer(row[0]), to_integer(row[1])});
  }
  return result;
}

void Catalog::add_version(const std::string& queue_id, const QueueVersion& version) {
  const std::scoped_lock lock(mutex_);
  file_.execute(
      fmt("INSERT INTO versions VALUES ({}, {}, {})", quote_text(queue_id), version.version, version.records));
}

void Catalog::erase_versions(const std::string& queue_id, std::int64_t after, std::int64_t through) {
  const std::scoped_lock lock(mutex_);
  file_.execute("DELETE " + version_range(queue_id, after, through));
}

}  // namespace spile
