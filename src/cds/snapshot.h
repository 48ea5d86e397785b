#pragma once

#include <map>
#include <string>
#include <vector>

#include "cds/compile.h"

namespace spile::cds {

/// All that a catalog told the compiler about one view, by names in upper case. It compiles to the same plan again
/// without that catalog.
struct Snapshot {
  std::map<std::string, SourceText> views;
  std::map<std::string, std::vector<SourceText>> extensions;
  std::map<std::string, Table> tables;
  std::map<std::string, abap::DictionaryType> data_elements;
};

/// As compile(), and fills `snapshot`.
Plan compile(const std::string& name, const Options& options, Catalog& catalog, Snapshot& snapshot);
Plan compile(const std::string& name, const Options& options, const Snapshot& snapshot);

}  // namespace spile::cds
