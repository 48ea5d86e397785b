#include "engine/objects.h"

#include <algorithm>

#include "abap/conversion.h"
#include "engine/view/definition.h"

namespace spile {

dictionary::ViewLibrary& ObjectFinder::library(const Strings& cds_paths, const std::string& schema) {
  return libraries_.try_emplace({cds_paths, schema}, dictionary_, cds_paths, schema).first->second;
}

std::vector<FoundObject> ObjectFinder::find_views(const std::string& typed, const Strings& cds_paths) {
  ObjectName wanted{{}, typed};
  for (const std::string& schema : dictionary_.schemas_with("DD03L")) {
    if (upper(typed).starts_with(upper(schema) + ".")) wanted = {schema, typed.substr(schema.size() + 1)};
  }
  dictionary::ViewLibrary& views = library(cds_paths, wanted.schema);
  std::vector<FoundObject> found;
  if (!typed.contains('*')) {
    if (const auto entity = views.entity(wanted.name)) found.push_back({{wanted.schema, *entity}, true});
    return found;
  }
  for (const ObjectInfo& object : views.search(wanted.name)) {
    const auto entity =
        dictionary::matches(wanted.name, object.name.name) ? views.entity(object.name.name) : std::nullopt;
    const auto text = entity ? views.view(*entity) : std::nullopt;
    const cds::Summary summary = text ? cds::summarize(*text) : cds::Summary();
    if (summary.selectable) found.push_back({{wanted.schema, summary.entity}, true});
  }
  return found;
}

std::vector<FoundObject> ObjectFinder::find(const std::string& typed, const Strings& cds_paths) {
  // The database has a view of its own under the name of a classic view's SQL view.
  const auto is_table = [](const ObjectInfo& object) { return object.kind == "table"; };
  const bool files_come_first = !cds_paths.empty() && !typed.contains('*');
  if (files_come_first || std::ranges::none_of(source_.objects(typed.substr(typed.find('.') + 1)), is_table)) {
    if (auto views = find_views(typed, cds_paths); !views.empty()) return views;
  }
  std::vector<FoundObject> found;
  for (ObjectName& name : dictionary_.resolve(typed)) found.push_back({std::move(name)});
  return found;
}

FoundObject ObjectFinder::find_one(const std::string& typed, const Strings& cds_paths) {
  const std::vector<FoundObject> found = find(typed, cds_paths);
  if (found.size() > 1)
    throw usage_error(fmt("{} matches {} objects", typed, found.size()), "name one; `spile objects` lists them");
  return found[0];
}

std::vector<ObjectInfo> search_objects(Run& run, const std::string& connection, const std::string& pattern,
                                       const Strings& cds_paths) {
  const auto source = open_source(run.endpoint(connection), run.cancellation());
  ObjectFinder finder(*source);
  std::vector<ObjectInfo> objects = finder.dictionary().search(pattern);
  objects.append_range(finder.library(cds_paths).search(pattern));
  return objects;
}

Table describe_object(Run& run, const std::string& connection, const std::string& typed, const Strings& cds_paths) {
  const auto source = open_source(run.endpoint(connection), run.cancellation());
  ObjectFinder finder(*source);
  const FoundObject object = finder.find_one(typed, cds_paths);
  if (!object.is_view) return finder.dictionary().describe(object.name);
  return resolve_view(finder.library(cds_paths, object.name.schema), object.name.name, {}, true).table;
}

Conversion replicated_conversion(const Table& table, const Column& column) {
  return contains(table.key, column.name) ? abap::as_stored_text(column) : column.conversion;
}

Type replicated_type(const Table& table, const Column& column) {
  return abap::converted_type(column.type, replicated_conversion(table, column));
}

}  // namespace spile
