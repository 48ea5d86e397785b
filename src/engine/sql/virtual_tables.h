#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/run.h"

/// Virtual tables are named in any letter case.
namespace spile {

struct VirtualTableRequest {
  std::string name;
  std::string source;
  std::string database;  ///< This and the schema: empty for the default.
  ObjectName object;     ///< The schema ABAP_CDS has the views.
  std::map<std::string, std::string> properties;
};

std::optional<VirtualTable> find_virtual_table(Catalog& catalog, const std::string& name);
VirtualTable require_virtual_table(Catalog& catalog, const std::string& name);

/// Looks the object up in the source, and changes nothing there.
void create_virtual_table(Run& run, const VirtualTableRequest& request);
/// Throws if subscriptions were made on it, unless `cascade` drops them too.
void drop_virtual_table(Run& run, const std::string& name, bool cascade);

}  // namespace spile
