#pragma once

#include <array>
#include <optional>

#include "cds/sql/reader.h"

namespace spile::cds::sql {

/// What a change touched in a node, for some of its slots: rows that it has before the change, and rows that it has
/// after. For every row that comes or goes, one of the two holds a row with the same values in those slots. They may
/// hold other rows too, and any row any number of times.
using Touched = std::array<Relation, 2>;

/// Follows a change from the tables up through a Tree.
///
/// The usual rule for a join pairs the new rows of one side with the old rows of the other. Such pairs never exist,
/// and a view's expressions could raise errors on them. So each state is only ever joined with itself.
class ChangeFinder {
 public:
  ChangeFinder(const TableStates& tables, Reader& reader, Script& script)
      : tables_(tables), reader_(reader), script_(script) {}

  /// Empty if the node reads no table that changed.
  std::optional<Touched> touched(const Node& node, const Names& needed);
  /// The rows of both states.
  Relation either(const Touched& touched);

 private:
  std::optional<Touched> scan(const Node& node, const Names& needed);
  std::optional<Touched> inner_join(const Node& node, const Names& needed);
  std::optional<Touched> left_join(const Node& node, const Names& needed);
  std::optional<Touched> aggregate(const Node& node, const Names& needed);
  /// What was touched in the inputs of a union, except or intersect, under the node's slots.
  std::optional<Touched> branches(const Node& node, const Names& needed);

  /// Joins the `rows` of the input `side` with the other input.
  Touched joined(const Node& node, std::size_t side, const Touched& rows, const Names& needed);
  /// The left rows in `state` that may have gained or lost a match among `right`.
  Relation left_partners(const Node& node, const Relation& right, const Names& needed, State state);
  /// The node's rows that have the values of `rows` in `slots`.
  Touched reread(const Node& node, const Touched& rows, const Strings& slots, const Names& needed);
  /// Empty if there are no `parts`.
  std::optional<Touched> united(const std::vector<Touched>& parts);

  const TableStates& tables_;
  Reader& reader_;
  Script& script_;
};

}  // namespace spile::cds::sql
