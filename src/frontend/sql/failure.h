#pragma once

#include "frontend/sql/splitter.h"

namespace spile::sql {

/// The error of a statement that ran, as users see it: with the script's line numbers, and without any of the
/// statement's text if that may hold a secret.
Error statement_failure(const Statement& statement, const Error& error, bool with_line);

}  // namespace spile::sql
