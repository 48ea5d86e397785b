#pragma once

#include <map>
#include <optional>
#include <string>

#include "cds/plan.h"

namespace spile::cds {

/// Where a table's rows are. Each is SQL that may follow FROM, with Column::field() names.
struct TableState {
  std::string rows;  ///< Before the change.
  Strings key;       ///< The fields that identify a row; never NULL.
  /// Both are empty if the table did not change. `changed` has the keys whose rows, if `rows` has any, were deleted or
  /// replaced, and `added` the rows that were inserted or replace them.
  std::string changed;
  std::string added;
};

using TableStates = std::map<std::string, TableState>;

/// A query for all rows of the view after the change, with its columns under their Column::field() names.
std::string full_sql(const Plan& plan, const TableStates& tables);

/// How to find what a change did to a view.
struct Delta {
  /// To run in order, on a connection of their own: they leave temporary tables and variables behind.
  Strings statements;
  /// Temporary tables of all rows that the view has, before and after the change, for the keys that it may affect.
  std::string old_rows;
  std::string new_rows;
};

/// Empty if this change needs the whole view recomputed. For a view that reads the date, the caller must know that the
/// date is still the one that its rows were computed on.
std::optional<Delta> delta_sql(const Plan& plan, const TableStates& tables);

/// For users: how a change to `table`, one of the plan's, is followed.
std::string explain_delta(const Plan& plan, const std::string& table);

}  // namespace spile::cds
