#pragma once

#include <string>

#include "base/schema.h"
#include "driver/odbc/connection.h"

/// A source's tables as both its reader and its drain see them.
namespace spile::odbc {

/// As find_objects(), but only those that belong to the source.
Rows source_objects(Connection& connection, const std::string& condition);

/// All but the description. It has no columns if there is no such table.
Table describe_table(Connection& connection, const ObjectName& name);

}  // namespace spile::odbc
