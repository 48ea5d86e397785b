#pragma once

#include "frontend/sql/cursor.h"
#include "protocol/channel.h"

namespace spile::sql {

/// Cuts (SELECT list FROM table [alias] [WHERE condition]) into {table, text, alias, outputs: [{sql, name}], where},
/// and refuses all clauses under which a row would depend on other rows. It does not look into expressions.
Json parse_subquery(Cursor& cursor);

}  // namespace spile::sql
