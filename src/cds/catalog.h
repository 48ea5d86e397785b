#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abap/types.h"
#include "base/schema.h"

namespace spile::cds {

struct SourceText {
  std::string origin;  ///< A file's path or the source's name in the dictionary, for messages.
  std::string text;
};

/// Where the compiler finds what a view names. All names are in any letter case.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// The definition that has `name` as its entity or SQL view name.
  virtual std::optional<SourceText> view(const std::string& name) = 0;
  /// The `extend view` definitions for that entity.
  virtual std::vector<SourceText> extensions(const std::string& entity) = 0;
  /// With the dictionary's types, key and client applied where there is one; a column without has no `abap_type`.
  virtual std::optional<Table> table(const std::string& name) = 0;
  virtual std::optional<abap::DictionaryType> data_element(const std::string& name) = 0;
};

}  // namespace spile::cds
