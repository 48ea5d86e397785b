#pragma once

#include "cds/plan.h"
#include "cds/sql/expression.h"

namespace spile::cds::sql {

using Operation = Node::Operation;

/// A plan's tree in the form that SQL is written from. Unlike in a Plan, `slots` of every node lists all that it gives.
struct Tree {
  Node root;
  Strings slots;  ///< For each of the plan's columns, the root's slot that holds it.
};

/// The same rows, with no slot that nothing needs and no copy of a slot, each expression evaluated as late as it can
/// be and each condition that cannot fail as early. DuckDB does much of this within one query, but a delta is many
/// queries, and must not raise an error on a row that the full query would have dropped first.
Tree simplify(const Plan& plan);

/// The slots that a filter or a join compares.
Names compared_slots(const Node& node);
/// The slots that an extend or an aggregate reads to give `needed`, those that it groups by included.
Names input_slots(const Node& node, const Names& needed);
/// For a union, except or intersect: what its slots are called in one input.
Replacements branch_slots(const Node& node, std::size_t branch);
/// For an aggregate: the expression of each slot that it groups by.
Replacements group_values(const Node& node);
/// The names that `replacements` has an expression for.
Strings replaced_names(const Replacements& replacements);

}  // namespace spile::cds::sql
