#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/source.h"

namespace spile::dictionary {

/// A source's objects as SAP's dictionary tables describe them, where the object's schema has those. It remembers
/// which of them exist, so make a new one for each job.
class Dictionary {
 public:
  explicit Dictionary(Source& source) : source_(source) {}

  /// The objects that the user means by NAME or SCHEMA.NAME: one, or with * all tables that match. Throws if none.
  std::vector<ObjectName> resolve(const std::string& typed);

  /// The objects with `pattern` in their name or description.
  std::vector<ObjectInfo> search(const std::string& pattern);

  /// The table with the dictionary's key, types, descriptions and client. A non-empty `key` replaces its key. Throws
  /// for objects whose changes no trigger can follow.
  Table describe(const ObjectName& name, const Strings& key = {});

  /// The active rows of a dictionary table in `schema`, without trailing blanks; no rows if the table is missing, and
  /// empty values for a missing column. In `condition`, {NAME} stands for the column NAME.
  Rows select(const std::string& schema, const std::string& table, const Strings& columns,
              const std::string& condition);

  /// The schemas that have the dictionary table.
  Strings schemas_with(const std::string& table);

 private:
  const std::map<std::string, Table>& tables_called(const std::string& name);
  /// The DDTEXT of a text table for each value of `key_column`, in English where there is a choice.
  std::map<std::string, std::string> texts(const std::string& schema, const std::string& table,
                                           const std::string& key_column, const std::string& condition);
  void refuse_special_table(const ObjectName& name);
  void apply_fields(Table& table);
  [[noreturn]] void fail_unknown(const std::string& typed);

  Source& source_;
  std::map<std::string, std::map<std::string, Table>> tables_;
};

}  // namespace spile::dictionary
