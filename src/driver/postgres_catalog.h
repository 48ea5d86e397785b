#pragma once

#include <string>
#include <vector>

#include "base/schema.h"
#include "base/sql_session.h"

/// What sources and targets both ask of PostgreSQL's catalog.
namespace spile {

/// An expression for the table's oid; NULL if there is no such table.
std::string postgres_oid(const ObjectName& table);

/// A column of a type that Spile cannot carry has the kind `unsupported`. Domains count as their base types.
Columns postgres_columns(SqlSession& session, const ObjectName& table);

std::string postgres_type_name(const Type& type);

}  // namespace spile
