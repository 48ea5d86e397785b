#pragma once

#include <map>
#include <string>
#include <vector>

#include "dictionary/view_library.h"
#include "engine/run.h"

/// Looking at what a source has.
namespace spile {

struct FoundObject {
  ObjectName name;  ///< A view has a schema only if the user gave one.
  bool is_view = false;

  bool operator==(const FoundObject&) const = default;
};

/// Tells what users mean by the names that they type. It remembers what it has read, so make a new one for each job.
class ObjectFinder {
 public:
  explicit ObjectFinder(Source& source) : source_(source), dictionary_(source) {}

  /// One object, or with * the tables that match, or else the views. Throws if there is none.
  std::vector<FoundObject> find(const std::string& typed, const Strings& cds_paths);
  FoundObject find_one(const std::string& typed, const Strings& cds_paths);

  dictionary::Dictionary& dictionary() { return dictionary_; }
  dictionary::ViewLibrary& library(const Strings& cds_paths, const std::string& schema = {});

 private:
  std::vector<FoundObject> find_views(const std::string& typed, const Strings& cds_paths);

  Source& source_;
  dictionary::Dictionary dictionary_;
  std::map<std::pair<Strings, std::string>, dictionary::ViewLibrary> libraries_;
};

std::vector<ObjectInfo> search_objects(Run& run, const std::string& connection, const std::string& pattern,
                                       const Strings& cds_paths);
Table describe_object(Run& run, const std::string& connection, const std::string& typed, const Strings& cds_paths);

/// The type that a column gets in a table that Spile makes.
Type replicated_type(const Table& table, const Column& column);
/// What makes a stored value one of that type.
Conversion replicated_conversion(const Table& table, const Column& column);

}  // namespace spile
