#include "cds/sql/changes.h"

#include <utility>

#include "cds/sql/operations.h"

namespace spile::cds::sql {
namespace {

template <typename Make>
Touched for_both_states(const Make& make) {
  return {make(State::before), make(State::after)};
}

const Relation& in_state(const Touched& touched, State state) { return touched[std::to_underlying(state)]; }

/// Defines `query(rows)` for the rows of each state.
template <typename Query>
std::optional<Touched> map_states(Script& script, const std::optional<Touched>& touched, const Query& query) {
  if (!touched) return std::nullopt;
  return for_both_states([&](State state) { return script.define(query(in_state(*touched, state))); });
}

Request request_for(State state, Names needed, const Restriction& restriction) {
  return {.state = state, .needed = std::move(needed), .restrictions = {restriction}, .counts_duplicates = false};
}

}  // namespace

std::optional<Touched> ChangeFinder::touched(const Node& node, const Names& needed) {
  const auto over_input = [&](const Names& slots) {
    const auto query = [&](const Relation& rows) { return row_query(node, rows, needed); };
    return map_states(script_, touched(node.inputs[0], slots), query);
  };
  switch (node.operation) {
    case Operation::scan:
      return scan(node, needed);
    case Operation::filter:
      return over_input(needed + compared_slots(node));
    case Operation::extend:
      return over_input(input_slots(node, needed));
    case Operation::inner_join:
      return inner_join(node, needed);
    case Operation::left_join:
      return left_join(node, needed);
    case Operation::aggregate:
      return aggregate(node, needed);
    case Operation::union_all:
      return branches(node, needed);
    default:
      const std::optional<Touched> rows = branches(node, {std::from_range, node.slots});
      return rows.transform([&](const Touched& values) { return reread(node, values, node.slots, needed); });
  }
}

Relation ChangeFinder::either(const Touched& touched) {
  if (touched[0] == touched[1]) return touched[0];
  return script_.define(fmt("FROM {} UNION ALL FROM {}", touched[0], touched[1]));
}

std::optional<Touched> ChangeFinder::scan(const Node& node, const Names& needed) {
  const TableState& table = tables_.at(node.table);
  if (table.added.empty()) return std::nullopt;
  // A row that changed only in columns that this scan leaves out touches nothing.
  const Names fields = scanned_fields(node, {std::from_range, node.slots}) + Names(std::from_range, table.key);
  const Sql removed = select_query(fields, reader_.removed(node));
  const Sql added = select_query(fields, table.added);
  const Touched rows = {script_.define(removed + " EXCEPT " + added), script_.define(added + " EXCEPT " + removed)};
  return map_states(script_, rows, [&](const Relation& input) { return row_query(node, input, needed); });
}

std::optional<Touched> ChangeFinder::inner_join(const Node& node, const Names& needed) {
  std::vector<Touched> parts;
  for (const std::size_t side : {0U, 1U}) {
    const Node& input = node.inputs[side];
    if (const auto rows = touched(input, among(needed + compared_slots(node), input.slots))) {
      parts.push_back(joined(node, side, *rows, needed));
    }
  }
  return united(parts);
}

std::optional<Touched> ChangeFinder::left_join(const Node& node, const Names& needed) {
  const Node& left = node.inputs[0];
  const Node& right = node.inputs[1];
  // Every left row gives a row, so the join itself is needed only for the values of the right side.
  const bool left_suffices = all_among(needed, left.slots);
  const Names left_needed = left_suffices ? needed : among(needed + compared_slots(node), left.slots);
  std::vector<Touched> parts;
  if (const auto rows = touched(right, among(compared_slots(node), right.slots))) {
    const Relation changed = either(*rows);
    const Relation after = left_partners(node, changed, left_needed, State::after);
    // A left row that only the old state has was touched itself, so here that state would add nothing.
    parts.push_back({left_suffices ? script_.define(fmt("FROM {} WHERE false", after))
                                   : left_partners(node, changed, left_needed, State::before),
                     after});
  }
  // Items mostly change with their header, and then their old rows are among those that were just read.
  if (const auto rows = touched(left, left_needed)) parts.push_back(*rows);
  const std::optional<Touched> rows = united(parts);
  return !rows || left_suffices ? rows : joined(node, 0, *rows, needed);
}

std::optional<Touched> ChangeFinder::aggregate(const Node& node, const Names& needed) {
  const Replacements values = group_values(node);
  const Strings slots = replaced_names(values);
  const bool groups_suffice = all_among(needed, slots);
  const auto query = [&](const Relation& rows) {
    return fmt("SELECT {} FROM {}", select_list(groups_suffice ? needed : Names(std::from_range, slots), values), rows);
  };
  const std::optional<Touched> groups = map_states(script_, touched(node.inputs[0], input_slots(node, {})), query);
  return !groups || groups_suffice ? groups : reread(node, *groups, slots, needed);
}

std::optional<Touched> ChangeFinder::branches(const Node& node, const Names& needed) {
  std::vector<Touched> parts;
  for (std::size_t branch = 0; branch < node.inputs.size(); ++branch) {
    const auto query = [&](const Relation& rows) { return branch_query(node, branch, rows, needed); };
    if (const auto rows =
            map_states(script_, touched(node.inputs[branch], branch_inputs(node, branch, needed)), query)) {
      parts.push_back(*rows);
    }
  }
  return united(parts);
}

Touched ChangeFinder::joined(const Node& node, std::size_t side, const Touched& rows, const Names& needed) {
  const Touched own =
      for_both_states([&](State state) { return script_.store("SELECT DISTINCT * FROM " + in_state(rows, state)); });
  // With one restriction for both states, they share their passes over the tables.
  const Restriction partners =
      restrict_to(script_, either(own), equal_slots(node, side), equal_slots(node, 1 - side), false);
  const Node& other = node.inputs[1 - side];
  return for_both_states([&](State state) {
    Relation left = in_state(own, state);
    Relation right =
        reader_.at_least(other, request_for(state, among(needed + compared_slots(node), other.slots), partners));
    if (side == 1) std::swap(left, right);
    const JoinKind kind = node.operation == Operation::left_join ? JoinKind::left : JoinKind::inner;
    return script_.define(select_query(needed, joined_rows(script_, node, kind, left, right)));
  });
}

Relation ChangeFinder::left_partners(const Node& node, const Relation& right, const Names& needed, State state) {
  const Node& left = node.inputs[0];
  // The rest of the condition would meet rows of different states here, so it is used only if it cannot fail.
  const bool tests_condition = !conjuncts(node.condition).empty() && !can_fail(node.condition);
  const Relation changed = tests_condition ? script_.store("FROM " + right) : right;
  const Restriction equal = restrict_to(script_, changed, equal_slots(node, 1), equal_slots(node, 0), false);
  if (!tests_condition) return reader_.exactly(left, request_for(state, needed, equal));
  const Relation rows =
      reader_.at_least(left, request_for(state, needed + among(compared_slots(node), left.slots), equal));
  return script_.define(select_query(needed, joined_rows(script_, node, JoinKind::semi, rows, changed)));
}

Touched ChangeFinder::reread(const Node& node, const Touched& rows, const Strings& slots, const Names& needed) {
  const Restriction restriction = restrict_to(script_, either(rows), slots, slots, true);
  return for_both_states([&](State state) { return reader_.exactly(node, request_for(state, needed, restriction)); });
}

std::optional<Touched> ChangeFinder::united(const std::vector<Touched>& parts) {
  if (parts.size() < 2) return parts.empty() ? std::nullopt : std::optional(parts.front());
  return for_both_states([&](State state) {
    return script_.define(
        join(parts, " UNION ALL ", [&](const Touched& part) { return "FROM " + in_state(part, state); }));
  });
}

}  // namespace spile::cds::sql
