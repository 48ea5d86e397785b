#include "source/capture.h"

#include <cctype>

namespace spile {
namespace {

/// Of the marker, the registry, the logs and the triggers together.
constexpr int source_format = 1;
constexpr std::size_t workspace_id_digits = 8;

}  // namespace

std::string capture_name(const std::string& workspace_id, const std::string& source_id, const Table& table) {
  std::string readable = lower(table.name.name.substr(0, 20));
  std::erase_if(readable, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  const std::string identity = source_id + table.name.quoted() + join(table.key, "", quote_text);
  return fmt("{}_{}_{}", Home{{}, workspace_id}.prefix(), readable, digest(identity, 12));
}

const Columns& change_columns() {
  static const Columns columns = {{.name = "operation", .type = Type::text(), .is_internal = true},
                                  {.name = "sequence", .type = Type::of(Kind::int64), .is_internal = true},
                                  {.name = "latest", .type = Type::of(Kind::boolean), .is_internal = true}};
  return columns;
}

std::vector<Home> Capturer::homes_of(const Rows& tables) {
  std::vector<Home> homes;
  for (const Strings& table : tables) {
    Home home{table[0], table[1].substr(Home().prefix().size(), workspace_id_digits)};
    if (home.marker().name == table[1]) homes.push_back(std::move(home));
  }
  return homes;
}

Marker Capturer::marker(const Home& home, bool wait_for_writer) {
  const Rows rows = session_.query(fmt("SELECT format, source_id, version, token, workspace_path FROM {}{}",
                                       home.marker().quoted(), wait_for_writer ? lock_clause() : ""));
  if (rows.empty()) return {};
  const Strings& row = rows[0];
  if (to_integer(row[0]) > source_format) {
    throw Error(fmt("{} was made by a newer Spile (format {})", home.marker().display(), row[0]), "upgrade Spile");
  }
  return {row[1], to_integer(row[2]), row[3], row[4]};
}

void Capturer::move_marker(const Home& home, const Marker& from, const Marker& to) {
  const std::int64_t moved = session_.execute(
      fmt("UPDATE {} SET source_id = {}, version = {}, token = {}, workspace_path = {} WHERE token = {}",
          home.marker().quoted(), quote_text(to.source_id), to.version, quote_text(to.token),
          quote_text(to.workspace_path), quote_text(from.token)));
  if (moved != 1) {
    throw Error("another process drained the source at the same time", "run only one copy of a workspace",
                ErrorKind::passing);
  }
}

std::vector<InstalledCapture> Capturer::installed(const Home& home) {
  std::vector<InstalledCapture> captures;
  if (!exists(home.registry())) return captures;
  for (const Strings& row :
       session_.query(fmt("SELECT name, table_schema, table_name FROM {} ORDER BY 2, 3", home.registry().quoted()))) {
    captures.push_back({row[0], {row[1], row[2]}});
  }
  return captures;
}

std::optional<std::int64_t> Capturer::log_rows(const Home& home, const std::string& capture) {
  if (!exists(home.log(capture))) return std::nullopt;
  return session_.integer("SELECT count(*) FROM " + home.log(capture).quoted());
}

Strings Capturer::install_statements(const Home& home, const Marker& marker, const CaptureSpec& capture) {
  const std::string registry = home.registry().quoted();
  Strings statements = {
      fmt("CREATE TABLE IF NOT EXISTS {} (format integer, source_id text, version bigint, token text, "
          "workspace_path text, only_row integer PRIMARY KEY DEFAULT 1)",
          home.marker().quoted()),
      fmt("INSERT INTO {} VALUES ({}, {}, {}, {}, {}, 1) ON CONFLICT DO NOTHING", home.marker().quoted(), source_format,
          quote_text(marker.source_id), marker.version, quote_text(marker.token), quote_text(marker.workspace_path)),
      fmt("CREATE TABLE IF NOT EXISTS {} (name text PRIMARY KEY, table_schema text, table_name text)", registry),
      fmt("INSERT INTO {} VALUES ({}, {}, {}) ON CONFLICT DO NOTHING", registry, quote_text(capture.name),
          quote_text(capture.table.name.schema), quote_text(capture.table.name.name))};
  statements.append_range(drop_statements(home, capture.name));
  statements.append_range(create_statements(home, capture));
  return statements;
}

void Capturer::change(const std::function<Strings()>& statements) {
  retry_while_locked(cancellation_, [&] {
    Transaction transaction(session_, begin_change());
    for (const std::string& statement : statements()) session_.execute(statement);
    transaction.commit();
  });
}

void Capturer::install(const Home& home, const Marker& marker, const CaptureSpec& capture) {
  change([&] { return install_statements(home, marker, capture); });
}

void Capturer::remove(const Home& home, const std::string& capture) {
  change([&] {
    Strings statements = drop_statements(home, capture);
    statements.push_back("DROP TABLE IF EXISTS " + home.log(capture).quoted());
    if (exists(home.registry())) {
      statements.push_back(fmt("DELETE FROM {} WHERE name = {}", home.registry().quoted(), quote_text(capture)));
    }
    return statements;
  });
}

void Capturer::remove_home(const Home& home) {
  change([&] {
    return Strings{"DROP TABLE IF EXISTS " + home.registry().quoted(),
                   "DROP TABLE IF EXISTS " + home.marker().quoted()};
  });
}

}  // namespace spile
