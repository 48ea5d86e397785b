#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "frontend/sql/splitter.h"
#include "protocol/channel.h"

namespace spile::sql {

/// The operation of the API that carries out a statement.
struct Request {
  std::string operation;
  Json parameters;
};

/// Reads HANA's statements on remote sources, virtual tables, remote subscriptions and workloads; any other is for the
/// operation "sql". Throws an Error that starts with the line and the column.
Request parse(const Statement& statement);

}  // namespace spile::sql
