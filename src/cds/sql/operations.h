#pragma once

#include <cstdint>

#include "cds/sql/script.h"
#include "cds/sql/simplify.h"

/// The query for one node, given the rows of its inputs. Each gives exactly the columns of select_list(`needed`).
namespace spile::cds::sql {

/// An aggregate that is true if there is a row, and else NULL. DuckDB 1.5.1 tries to answer a query that has only min,
/// max and count from statistics, and can then end in an internal error; this one keeps it from trying.
inline constexpr std::string_view any_row_sql = "bool_or(true)";

/// The names in their order, each as its expression if `values` has one. No names give one unused column.
Sql select_list(const Names& names, const Replacements& values = {});
/// The expression of each slot that a scan, an extend or an aggregate defines.
Replacements defined_values(const Node& node);
/// The fields that a scan reads to give `needed`.
Names scanned_fields(const Node& scan, const Names& needed);
/// The slots of one input of a union, except or intersect that give `needed`.
Names branch_inputs(const Node& node, std::size_t branch, const Names& needed);

Sql select_query(const Names& needed, const Sql& from);
/// For a scan, a filter or an extend.
Sql row_query(const Node& node, const Relation& input, const Names& needed);
Sql aggregate_query(const Node& node, const Relation& input, const Names& needed);
Sql branch_query(const Node& node, std::size_t branch, const Relation& input, const Names& needed);

enum class JoinKind : std::uint8_t {
  inner,
  left,
  semi,  ///< The left rows that have a match.
  anti,  ///< Those that have none.
};

/// What follows FROM to join rows of the inputs of `join` on its equalities and its condition.
Sql joined_rows(Script& script, const Node& join, JoinKind kind, const Relation& left, const Relation& right);
/// The slots on one side of a join's equalities; 0 is the left.
Strings equal_slots(const Node& join, std::size_t side);

}  // namespace spile::cds::sql
