#include "target/files/table_folder.h"

#include <algorithm>
#include <array>

#include "base/crash_point.h"
#include "target/append/receipt_json.h"

namespace spile {
namespace {

constexpr const char* manifest_file = "_manifest.json";
constexpr const char* commits_folder = "_spile/commits";
constexpr const char* changes_folder = "_spile/changes";
constexpr const char* stages_folder = "_spile/stages";

std::string part_prefix(const char* subfolder, std::int64_t load) { return fmt("{}/part-{:010}-", subfolder, load); }
std::string chunk_record(const std::string& stage, std::int64_t chunk) {
  return fmt("{}/{}.{}", stages_folder, stage, chunk);
}
std::string commit_file(std::int64_t number) { return fmt("{}/{:010}", commits_folder, number); }

std::string manifest_text(const Manifest& manifest) {
  auto json = receipt_to_json(manifest.receipt);
  json.update({{"commit", manifest.commit},
               {"extension", manifest.extension},
               {"load", manifest.load},
               {"stage", manifest.stage},
               {"initial_files", manifest.initial_files},
               {"delta_files", manifest.delta_files}});
  for (const auto& [first, columns] : manifest.layouts)
    json["layouts"].push_back({{"from_delta_file", first}, {"columns", columns_to_json(columns)}});
  return json.dump() + "\n";
}

Manifest parse_manifest(const std::string& text, const std::string& what) {
  Manifest manifest;
  read_stored_receipt(text, what, [&](const nlohmann::ordered_json& json) {
    manifest = {receipt_from_json(json), json.at("commit"),        json.at("extension"),  json.at("load"),
                json.at("stage"),        json.at("initial_files"), json.at("delta_files")};
    std::ignore = json.at("layouts").at(0);
    for (const auto& layout : json.at("layouts"))
      manifest.layouts[layout.at("from_delta_file")] = columns_from_json(layout.at("columns"));
  });
  return manifest;
}

}  // namespace

std::string Manifest::initial_file(std::int64_t number) const {
  return fmt("{}{:010}.{}", part_prefix("initial", load), number, extension);
}

std::string Manifest::delta_file(std::int64_t number) const {
  return fmt("{}{:010}.{}", part_prefix("delta", load), number, extension);
}

TableFolder::TableFolder(Folder& folder, const std::string& name, const std::string& location)
    : folder_(folder), root_(name + "/"), shown_(fmt("the folder {} in {}", name, location)) {}

std::set<std::string> TableFolder::names_in(const std::string& subfolder) {
  std::string path = root_ + subfolder;
  if (subfolder.empty()) path.pop_back();
  std::set<std::string> names;
  for (const FileEntry& file : folder_.list(path)) names.insert(file.name.substr(root_.size()));
  return names;
}

std::optional<Manifest> TableFolder::manifest() {
  std::set<std::string> commits = names_in(commits_folder);
  std::erase_if(commits, is_draft);
  const std::optional<std::string> last = commits.empty() ? std::nullopt : folder_.read(root_ + *commits.rbegin());
  const std::optional<std::string> published = folder_.read(root_ + manifest_file);
  if (!last && !published) return std::nullopt;
  Manifest found = parse_manifest(last ? *last : *published, "the manifest of " + shown_);
  if (last && (last != published || commits.size() > 1)) publish(found, true);
  return found;
}

void TableFolder::refuse_strangers() {
  for (const std::string& name : names_in("")) {
    if (name.starts_with("_spile/")) continue;
    throw Error(fmt("{} has files but no manifest, such as {}", shown_, name),
                "Spile removes no file that it does not know: empty the folder, or choose another with --table");
  }
}

void TableFolder::create_stage(const std::string& stage) {
  folder_.put(fmt("{}{}/{}", root_, stages_folder, stage), "");
}

std::optional<bool> TableFolder::has_chunk(const std::string& stage, std::int64_t chunk) {
  if (!folder_.read(fmt("{}{}/{}", root_, stages_folder, stage))) return std::nullopt;
  return folder_.read(root_ + chunk_record(stage, chunk)).has_value();
}

std::optional<std::set<std::int64_t>> TableFolder::staged_chunks(const std::string& stage) {
  const std::set<std::string> names = names_in(stages_folder);
  if (!names.contains(fmt("{}/{}", stages_folder, stage))) return std::nullopt;
  std::set<std::int64_t> chunks;
  for (const std::string& name : names) {
    const auto chunk = parse_integer(name.substr(name.rfind('.') + 1));
    if (chunk && name == chunk_record(stage, *chunk)) chunks.insert(*chunk);
  }
  return chunks;
}

std::map<std::int64_t, StagedFile> TableFolder::staged_files(const std::string& stage) {
  const std::set<std::string> names = names_in(stages_folder);
  std::map<std::int64_t, StagedFile> files;
  for (const std::int64_t chunk : staged_chunks(stage).value_or(std::set<std::int64_t>())) {
    const Strings record = split(folder_.read(root_ + chunk_record(stage, chunk)).value_or(""), ' ');
    if (chunk >= 0 && record.size() == 2) files[chunk] = {record[0], to_integer(record[1]), names.contains(record[0])};
  }
  return files;
}

void TableFolder::add_chunk(const std::string& stage, std::int64_t chunk,
                            const std::function<std::int64_t(const std::filesystem::path&)>& write) {
  const std::string name = fmt("{}/{}-{}", stages_folder, stage, random_hex(16));
  std::int64_t rows = 0;
  folder_.upload(root_ + name, [&](const std::filesystem::path& path) { rows = write(path); });
  if (!has_chunk(stage, chunk).has_value()) {
    folder_.remove(root_ + name);
    throw Error("the load's stage was removed while a chunk was written", "run the command again", ErrorKind::passing);
  }
  // Of several workers that wrote the chunk, one gets to name its file.
  if (!folder_.put_if_absent(root_ + chunk_record(stage, chunk), fmt("{} {}", name, rows)))
    folder_.remove(root_ + name);
}

void TableFolder::drop_stage(const std::string& stage) {
  for (const std::string& name : names_in(stages_folder)) {
    if (name.starts_with(fmt("{}/{}", stages_folder, stage)) || is_draft(name)) folder_.remove(root_ + name);
  }
}

std::string TableFolder::changes_name(const Manifest& manifest) {
  return fmt("{}/{:010}-{}", changes_folder, manifest.commit, manifest.receipt.position.value_or(Position()).token);
}

void TableFolder::add_changes(const Manifest& next, const FileWriter& write) {
  folder_.upload(root_ + changes_name(next), write);
}

void TableFolder::drop_changes(const Manifest& next) { folder_.remove(root_ + changes_name(next)); }

bool TableFolder::commit(const Manifest& next) {
  const std::string name = commit_file(next.commit);
  if (!folder_.put_if_absent(root_ + name, manifest_text(next))) return false;
  // Old commits are removed, so a writer that is two behind finds its number free.
  if (!folder_.list(root_ + commits_folder, root_ + name).empty()) {
    folder_.remove(root_ + name);
    return false;
  }
  crash_point("files.committed");
  publish(next, false);
  return true;
}

void TableFolder::move(const std::string& from, const std::string& to) {
  const LocalFile file = fetch(from);
  folder_.upload(root_ + to, [&](const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::create_hard_link(*file, path, error);
    if (!error) return;
    throw Error(fmt("cannot make {} in {}: {}", to, shown_, error.message()),
                "check that you may write there, and that the disk has room",
                error == std::errc::no_space_on_device ? ErrorKind::passing : ErrorKind::failed);
  });
  folder_.remove(root_ + from);
  crash_point("files.moved");
}

void TableFolder::publish(const Manifest& manifest, bool is_recovery) {
  const bool is_load = manifest.load == manifest.commit;
  if (is_load) {
    for (const auto& [chunk, file] : staged_files(manifest.stage)) {
      if (file.is_present) move(file.name, manifest.initial_file(chunk + 1));
    }
    drop_stage(manifest.stage);
    folder_.put(root_ + "initial/_SUCCESS", "");
  }
  for (const std::string& name : names_in(changes_folder)) {
    if (name == changes_name(manifest)) {
      move(name, manifest.delta_file(manifest.delta_files));
    } else if (name < fmt("{}/{:010}", changes_folder, manifest.commit + 1)) {
      folder_.remove(root_ + name);
    }
  }
  folder_.put(root_ + manifest_file, manifest_text(manifest));
  crash_point("files.published");

  const auto is_of_earlier_load = [&](const std::string& name) {
    return std::ranges::any_of(std::array{"initial", "delta"}, [&](const char* subfolder) {
      return name >= part_prefix(subfolder, 0) && name < part_prefix(subfolder, manifest.load);
    });
  };
  for (const std::string& name : is_load || is_recovery ? names_in("") : std::set<std::string>()) {
    if (is_draft(name) || is_of_earlier_load(name)) folder_.remove(root_ + name);
  }
  for (const std::string& name : names_in(commits_folder)) {
    if (name < commit_file(manifest.commit)) folder_.remove(root_ + name);
  }
}

}  // namespace spile
