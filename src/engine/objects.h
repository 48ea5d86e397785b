#pragma once

#include <string>
#include <vector>

#include "engine/run.h"
#include "source/source.h"

/// Looking at what a source has.
namespace spile {

std::vector<ObjectInfo> search_objects(Run& run, const std::string& connection, const std::string& pattern);
Table describe_object(Run& run, const std::string& connection, const std::string& typed);

/// The type that a column gets in a table that Spile makes.
Type replicated_type(const Table& table, const Column& column);

}  // namespace spile
