#pragma once

#include <span>

#include "api/operations.h"

namespace spile::api {

/// The operations behind the statements of `spile sql`.
std::span<const Operation> statement_operations();

/// Throws if a transaction is open: only DuckDB's own statements can be part of one.
void refuse_in_transaction(const UserSession& session);

}  // namespace spile::api
