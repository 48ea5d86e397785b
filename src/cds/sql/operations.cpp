#include "cds/sql/operations.h"

namespace spile::cds::sql {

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

Sql join_condition(const Node& join) {
  Strings conditions;
  for (const auto& [left, right] : join.equalities) conditions.push_back(fmt("{} = {}", left, right));
  conditions.append_range(conjuncts(join.condition));
  return conjunction(conditions);
}

Sql join_query(const Node& join, const Relation& left, const Relation& right, const Names& needed, bool pads) {
  const Sql condition = join_condition(join);
  // DuckDB compares every pair of rows for a left join whose ON holds more than comparisons of the two sides. Written
  // as a lateral join, it still hashes on the equalities.
  if (pads && !conjuncts(join.condition).empty()) {
    return select_query(needed,
                        fmt("{} AS l LEFT JOIN LATERAL (FROM {} WHERE {}) AS r ON true", left, right, condition));
  }
  return select_query(needed, fmt("{} AS l {}JOIN {} AS r ON {}", left, pads ? "LEFT " : "", right, condition));
}

Strings equal_slots(const Node& join, std::size_t side) {
  Strings slots;
  for (const auto& [left, right] : join.equalities) slots.push_back(side == 0 ? left : right);
  return slots;
}

}  // namespace spile::cds::sql
