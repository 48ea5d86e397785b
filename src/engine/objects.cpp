#include "engine/objects.h"

#include "abap/conversion.h"
#include "dictionary/dictionary.h"

namespace spile {

std::vector<ObjectInfo> search_objects(Run& run, const std::string& connection, const std::string& pattern) {
  const auto source = open_source(run.endpoint(connection), run.cancellation());
  return dictionary::Dictionary(*source).search(pattern);
}

Table describe_object(Run& run, const std::string& connection, const std::string& typed) {
  const auto source = open_source(run.endpoint(connection), run.cancellation());
  dictionary::Dictionary dictionary(*source);
  const std::vector<ObjectName> names = dictionary.resolve(typed);
  if (names.size() > 1)
    throw usage_error(fmt("{} matches {} tables", typed, names.size()), "name one; `spile objects` lists them");
  return dictionary.describe(names[0]);
}

Type replicated_type(const Table& table, const Column& column) {
  return abap::converted_type(column.type,
                              contains(table.key, column.name) ? abap::as_stored_text(column) : column.conversion);
}

}  // namespace spile
