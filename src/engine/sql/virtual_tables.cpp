#include "engine/sql/virtual_tables.h"

#include "engine/connections.h"
#include "engine/objects.h"
#include "engine/removal.h"
#include "engine/sql/remote_sources.h"
#include "engine/sql/system_views.h"
#include "engine/view/definition.h"

namespace spile {
namespace {

constexpr const char* property_forms = "write 'parameters.NAME' = 'value' or 'session.NAME' = 'value'";

void check_name_is_free(Catalog& catalog, const std::string& name) {
  if (is_system_view(name)) throw usage_error(fmt("{} is the name of a system view", name), "choose another");
  if (find_virtual_table(catalog, name))
    throw usage_error(fmt("the virtual table {} already exists", name), "choose another name, or drop it first");
}

void take_properties(const std::map<std::string, std::string>& properties, VirtualTable& table) {
  for (const auto& [key, value] : properties) {
    const Strings parts = split(lower(key.substr(key.starts_with('$') ? 1 : 0)), '.');
    if (parts.size() != 2 || !contains({"parameter", "parameters", "session"}, parts[0]))
      throw usage_error(fmt("a virtual table has no property {}", key), property_forms);
    (parts[0] == "session" ? table.session : table.parameters)[parts[1]] = value;
  }
}

/// For a name with a *, which the finder would take for a wildcard.
FoundObject find_exact_object(Source& source, const ObjectName& name) {
  for (const ObjectInfo& object : source.objects(name.name)) {
    const bool in_schema = name.schema.empty() ? object.in_default_schema : object.name.schema == name.schema;
    if (in_schema && object.name.name == name.name) return {object.name};
  }
  throw usage_error(fmt("the source has no table {}", name.display()), "name one object; * is no wildcard here");
}

FoundObject find_remote_object(ObjectFinder& finder, const ObjectName& name, const StoredConnection& connection) {
  if (!same_name(name.schema, "ABAP_CDS")) return finder.find_one(name.display(), connection.cds_paths);
  const auto entity = finder.library(connection.cds_paths).entity(name.name);
  if (!entity) {
    throw usage_error(fmt("the remote source {} has no CDS view {}", connection.id, name.name),
                      "`spile objects` lists its views; cds=PATH in its configuration adds those of files");
  }
  return {{{}, *entity}, true};
}

}  // namespace

std::optional<VirtualTable> find_virtual_table(Catalog& catalog, const std::string& name) {
  return catalog.find<VirtualTable>(lower(name));
}

VirtualTable require_virtual_table(Catalog& catalog, const std::string& name) {
  auto table = find_virtual_table(catalog, name);
  if (!table) {
    throw usage_error(fmt("there is no virtual table {}", name),
                      "VIRTUAL_TABLES lists them, and CREATE VIRTUAL TABLE makes one");
  }
  return std::move(*table);
}

void create_virtual_table(Run& run, const VirtualTableRequest& request) {
  Catalog& catalog = run.catalog();
  check_name_is_free(catalog, request.name);
  const StoredConnection connection = require_connection(catalog, request.source);
  VirtualTable table{.id = lower(request.name), .name = request.name, .connection = connection.id};
  take_properties(request.properties, table);

  const Endpoint endpoint = run.endpoint(connection.id);
  if (!request.database.empty() && !lower(endpoint.location).ends_with("/" + lower(request.database))) {
    throw usage_error(fmt("{} leads to {}, not to a database {}", connection.id, endpoint.location, request.database),
                      R"(write "<NULL>" for the database)");
  }
  const auto source = open_source(endpoint, run.cancellation());
  ObjectFinder finder(*source);
  const FoundObject found = request.object.display().contains('*')
                                ? find_exact_object(*source, request.object)
                                : find_remote_object(finder, request.object, connection);
  table.object = found.name;
  table.is_view = found.is_view;
  if (table.is_view) {
    resolve_view(finder.library(connection.cds_paths, found.name.schema), found.name.name,
                 {.client = connection.client, .parameters = table.parameters, .session = table.session}, true);
  } else if (request.properties.empty()) {
    finder.dictionary().describe(found.name);
  } else {
    throw usage_error(fmt("{} is a table, and only CDS views take properties", found.name.display()),
                      "leave REMOTE PROPERTY out");
  }
  catalog.together([&] {
    check_name_is_free(catalog, request.name);
    require_connection(catalog, request.source);
    catalog.put(table);
  });
}

void drop_virtual_table(Run& run, const std::string& name, bool cascade) {
  const VirtualTable table = require_virtual_table(run.catalog(), name);
  std::vector<Subscription> subscriptions = find_subscriptions(run.catalog(), {});
  std::erase_if(subscriptions, [&](const Subscription& each) {
    return !each.declaration || !same_name(each.declaration->virtual_table, table.name);
  });
  drop_dependents(run, "the virtual table " + table.name, subscriptions, cascade);
  run.catalog().erase<VirtualTable>(table.id);
}

}  // namespace spile
