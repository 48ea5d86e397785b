#include "cds/sql/operations.h"

#include <array>
#include <utility>

namespace spile::cds::sql {
namespace {

Sql join_text(JoinKind kind, const Relation& left, const Relation& right, const Strings& conditions) {
  static constexpr std::array words = {"INNER", "LEFT", "SEMI", "ANTI"};
  return fmt("{} AS l {} JOIN {} AS r ON {}", left, words.at(std::to_underlying(kind)), right, conjunction(conditions));
}

bool compares_sides(const Node& join, const Sql& condition) {
  const Strings operands = comparison_operands(condition);
  const auto is_over = [&](std::size_t operand, std::size_t side) {
    return all_among(slots_in(operands[operand]), join.inputs[side].slots);
  };
  return !operands.empty() && ((is_over(0, 0) && is_over(1, 1)) || (is_over(0, 1) && is_over(1, 0)));
}

/// Lets an inner join find the matches of each combination of the left values, and then joins on those values.
Sql joined_by_pairs(Script& script, const Node& join, JoinKind kind, const Relation& left, const Relation& right,
                    const Strings& conditions) {
  const Relation shared = script.share("FROM " + left);
  const Names slots = among(compared_slots(join), join.inputs[0].slots);
  Strings columns = {"r.*"};
  Strings same_values;
  for (const std::string& slot : slots) {
    columns.push_back(fmt("{0} AS left_{0}", slot));
    same_values.push_back(fmt("{0} IS NOT DISTINCT FROM left_{0}", slot));
  }
  const Relation values = script.define(fmt("SELECT DISTINCT {} FROM {}", select_list(slots), shared));
  const Relation pairs = script.define(
      fmt("SELECT {} FROM {}", spile::join(columns, ", "), join_text(JoinKind::inner, values, right, conditions)));
  return join_text(kind, shared, pairs, same_values);
}

}  // namespace

Sql select_list(const Names& names, const Replacements& values) {
  if (names.empty()) return "true AS unused";
  return join(names, ", ", [&](const std::string& name) {
    const auto found = values.find(name);
    return found == values.end() ? name : fmt("{} AS {}", found->second, name);
  });
}

Replacements defined_values(const Node& node) {
  Replacements values;
  for (const auto& [slot, value] : node.definitions) values[slot] = value;
  return values;
}

Names scanned_fields(const Node& scan, const Names& needed) {
  Names fields;
  for (const auto& [slot, value] : scan.definitions) {
    if (!needed.contains(slot)) continue;
    for (const std::string& field : fields_in(value)) fields.insert(replace_all(field, "\"", ""));
  }
  return fields;
}

Names branch_inputs(const Node& node, std::size_t branch, const Names& needed) {
  const Replacements names = branch_slots(node, branch);
  Names slots;
  for (const std::string& slot : needed) slots.insert(names.at(slot));
  return slots;
}

Sql select_query(const Names& needed, const Sql& from) { return fmt("SELECT {} FROM {}", select_list(needed), from); }

Sql row_query(const Node& node, const Relation& input, const Names& needed) {
  if (node.operation == Operation::filter) return select_query(needed, fmt("{} WHERE {}", input, node.condition));
  return fmt("SELECT {} FROM {}", select_list(needed, defined_values(node)), input);
}

Sql aggregate_query(const Node& node, const Relation& input, const Names& needed) {
  Strings columns;
  Strings positions;
  for (const auto& [slot, value] : node.definitions) {
    const bool grouped = positions.size() < node.group_size;
    if (grouped || needed.contains(slot)) columns.push_back(fmt("{} AS {}", value, slot));
    if (grouped) positions.push_back(std::to_string(columns.size()));
  }
  if (columns.empty()) columns.push_back(select_list({}));
  const Sql grouping =
      positions.empty() ? fmt("HAVING {} IS NOT false", any_row_sql) : "GROUP BY " + join(positions, ", ");
  return select_query(needed, fmt("(SELECT {} FROM {} {})", join(columns, ", "), input, grouping));
}

Sql branch_query(const Node& node, std::size_t branch, const Relation& input, const Names& needed) {
  return fmt("SELECT {} FROM {}", select_list(needed, branch_slots(node, branch)), input);
}

Sql joined_rows(Script& script, const Node& join, JoinKind kind, const Relation& left, const Relation& right) {
  Strings conditions;
  for (const auto& [left_slot, right_slot] : join.equalities) {
    conditions.push_back(fmt("{} = {}", left_slot, right_slot));
  }
  conditions.append_range(conjuncts(join.condition));
  if (kind == JoinKind::inner) return join_text(kind, left, right, conditions);

  // For the other kinds DuckDB tries every pair of rows, unless each part of ON compares the two sides.
  Strings comparisons;
  Strings of_right;
  for (const Sql& condition : conditions) {
    const Names slots = slots_in(condition);
    if (has_subquery(condition)) return joined_by_pairs(script, join, kind, left, right, conditions);
    if (all_among(slots, join.inputs[1].slots)) {
      of_right.push_back(condition);
    } else if (all_among(slots, join.inputs[0].slots)) {
      comparisons.push_back(fmt("({}) = present", condition));
    } else if (compares_sides(join, condition)) {
      comparisons.push_back(condition);
    } else {
      return joined_by_pairs(script, join, kind, left, right, conditions);
    }
  }
  if (comparisons.size() == join.equalities.size() && of_right.empty())
    return join_text(kind, left, right, comparisons);
  const Relation marked =
      script.define(fmt("SELECT *, true AS present FROM {} WHERE {}", right, conjunction(of_right)));
  return join_text(kind, left, marked, comparisons);
}

Strings equal_slots(const Node& join, std::size_t side) {
  Strings slots;
  for (const auto& [left, right] : join.equalities) slots.push_back(side == 0 ? left : right);
  return slots;
}

}  // namespace spile::cds::sql
