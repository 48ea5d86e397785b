#include "target/delta/stage.h"

#include <algorithm>

#include "target/delta/data_files.h"
#include "target/delta/statistics.h"

namespace spile::delta {
namespace {

constexpr const char* stage_record = "stage";

struct StagedFile {
  DataFile file;
  std::string first_key;  ///< This and the next: sort keys in hexadecimal.
  std::string last_key;
  bool repeats_a_key = false;
};

Strings key_fields(const Layout& layout) { return split(replace_all(field_list(layout.key_columns()), " ", ""), ','); }

/// Reads only the files that could share a key, which with ranges in key order are none.
void check_staged_keys(Site& site, const Write& write, std::vector<StagedFile> staged) {
  std::ranges::sort(staged, {}, &StagedFile::first_key);
  DataFiles suspects;
  std::string reached;
  for (std::size_t index = 0; index < staged.size(); ++index) {
    const StagedFile& each = staged[index];
    const bool meets_next = index + 1 < staged.size() && staged[index + 1].first_key <= each.last_key;
    if (each.repeats_a_key || each.first_key <= reached || meets_next) suspects.push_back(each.file);
    reached = std::max(reached, each.last_key);
  }
  if (suspects.empty()) return;
  const Columns key = write.layout.key_columns();
  read_files(site, suspects, key, [&](const std::string& rows) {
    const ScratchTable keys(
        site,
        write.changes ? fmt("FROM ({}) ANTI JOIN ({}) USING ({})", rows, write.changes->keys, field_list(key)) : rows);
    check_key_is_unique(site.connection, "FROM " + keys.name(), key_fields(write.layout), write.layout.key);
  });
}

}  // namespace

void Stage::create() {
  const auto claim = [&] {
    return site_.folder->put_if_absent(record_name(stage_record), json_text({{"format", 1}, {"id", random_hex(16)}}));
  };
  claim();
  if (!claim()) return;
  throw Error(
      "the store overwrites a file that it was asked to write only if absent, so two writers could lose a commit",
      "use a store that honours If-None-Match");
}

std::optional<std::set<std::int64_t>> Stage::chunks() {
  std::set<std::int64_t> result;
  bool exists = false;
  for (const FileEntry& entry : site_.folder->list(fmt("{}/{}", stages_folder, id_))) {
    exists = exists || entry.name == record_name(stage_record);
    if (const auto chunk = parse_integer(std::filesystem::path(entry.name).stem().native())) result.insert(*chunk);
  }
  return exists ? std::optional(result) : std::nullopt;
}

std::optional<bool> Stage::has_chunk(std::int64_t chunk) {
  if (!site_.folder->read(record_name(stage_record))) return std::nullopt;
  return site_.folder->read(record_name(std::to_string(chunk))).has_value();
}

void Stage::add_chunk(const Layout& layout, std::int64_t chunk, const std::string& rows,
                      const std::function<void()>& before_commit) {
  DataFiles written;
  const std::shared_ptr<void> undo(nullptr, [&](void*) { best_effort([&] { remove_files(site_, written); }); });
  Json record = Json::array();
  write_files(site_, layout.columns, layout.key, rows, id_, written, [&](const std::filesystem::path& path) {
    const Strings keys = site_.connection.query(
        fmt("SELECT hex(min(place)), hex(max(place)), count(DISTINCT hash(place)) < count(*) FROM (SELECT {} AS place "
            "FROM ({}))",
            sort_key_sql(key_fields(layout)), file_rows_sql(path, layout.key_columns())))[0];
    record.push_back({{"first_key", keys[0]}, {"last_key", keys[1]}, {"repeats_a_key", is_true(keys[2])}});
  });
  for (std::size_t index = 0; index < written.size(); ++index) record[index]["add"] = written[index].to_add(true);
  before_commit();
  if (!site_.folder->read(record_name(stage_record)))
    throw Error("the load's stage was removed while a chunk was written", "run the command again", ErrorKind::passing);
  // After an exception the record may exist, and then its files must too.
  DataFiles named = std::exchange(written, {});
  if (!site_.folder->put_if_absent(record_name(std::to_string(chunk)), json_text(record))) written = std::move(named);
}

DataFiles Stage::files(const Write& write) {
  std::set<std::string> present;
  for (const FileEntry& entry : site_.folder->list("", files_of(id_))) present.insert(entry.name);
  const auto numbers = chunks();
  bool is_whole = numbers.has_value();
  std::vector<StagedFile> staged;
  DataFiles result;
  for (const std::int64_t chunk : numbers.value_or(std::set<std::int64_t>())) {
    const auto text = site_.folder->read(record_name(std::to_string(chunk)));
    is_whole = is_whole && text;
    for (const Json& each : Json::parse(text.value_or("[]"))) {
      result.push_back(DataFile::of(each.at("add")));
      staged.push_back({result.back(), each.at("first_key"), each.at("last_key"), each.at("repeats_a_key")});
      is_whole = is_whole && present.contains(result.back().name());
    }
  }
  if (!is_whole) {
    site_.folder->remove(record_name(stage_record));
    throw Error("files of the load were removed before it was published, perhaps by a VACUUM",
                "run the command again, which loads from the start", ErrorKind::passing);
  }
  if (write.check_key) check_staged_keys(site_, write, std::move(staged));
  return result;
}

void Stage::drop(const Snapshot& snapshot) {
  site_.folder->remove(record_name(stage_record));
  for (const FileEntry& entry : site_.folder->list("")) {
    if (id_of(entry.name) == id_ && !snapshot.files.contains(entry.name) && !snapshot.tombstones.contains(entry.name))
      site_.folder->remove(entry.name);
  }
}

std::string Stage::id_of(const std::string& name) {
  if (name.starts_with(data_file_prefix)) return split(name, '-')[1];
  return name.starts_with(fmt("{}/", stages_folder)) ? split(name, '/')[1] : "";
}

}  // namespace spile::delta
