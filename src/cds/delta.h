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
  /// Both are empty if the table did not change. `removed` has the rows of `rows` that were deleted or replaced, and
  /// `added` those that were inserted or replace them.
  std::string removed;
  std::string added;
};

using TableStates = std::map<std::string, TableState>;

/// A query for all rows of the view after the change, with its columns under their Column::field() names.
std::string full_sql(const Plan& plan, const TableStates& tables);

/// How to find what a change did to a view.
struct Delta {
  /// To run in order, on a connection of their own: they leave temporary tables and variables behind.
  Strings statements;
  /// A temporary table of distinct view keys, which holds every key whose rows may have changed.
  std::string keys;
  /// A temporary table of all rows that the view has for those keys after the change.
  std::string rows;
};

/// Empty if this change needs the whole view recomputed. For a view that reads the date, the caller must know that the
/// date is still the one that its rows were computed on.
std::optional<Delta> delta_sql(const Plan& plan, const TableStates& tables);

/// For users: how a change to `table`, one of the plan's, is followed.
std::string explain_delta(const Plan& plan, const std::string& table);

}  // namespace spile::cds
