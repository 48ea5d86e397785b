#pragma once

#include <string>
#include <vector>

#include "engine/objects.h"
#include "engine/replicate.h"
#include "engine/source_link.h"

namespace spile {

/// Lays what a request says over what subscriptions have stored.
class Definer {
 public:
  Definer(SourceLink& source, std::string target_location, const ReplicateRequest& request)
      : run_(source.run()),
        source_(source),
        target_location_(std::move(target_location)),
        request_(request),
        finder_(source.source()) {}

  std::vector<FoundObject> find(const std::string& typed) {
    return finder_.find(typed, request_.cds_paths.value_or(stored_paths(typed)));
  }

  /// Gives the job's definition what the request says, and returns the object that it selects.
  Table define(Job& job, const FoundObject& object);

  /// Throws, showing the differences, unless the job's subscription is still what `old` was.
  void check_unchanged(const Subscription& old, const Job& job, const Table& table);

 private:
  /// The files that an earlier run read the view from, or else the connection's.
  Strings stored_paths(const std::string& typed);
  Table define_table(Definition& definition, const ObjectName& object);
  Table define_view(Job& job, const ObjectName& object);

  Run& run_;
  SourceLink& source_;
  std::string target_location_;
  const ReplicateRequest& request_;
  ObjectFinder finder_;
};

}  // namespace spile
