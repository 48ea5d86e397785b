#include "cds/sql/simplify.h"

#include <algorithm>
#include <ranges>

namespace spile::cds::sql {
namespace {

/// Adds `condition` to the rows of `node`, as deep in it as it can go.
void add_filter(Node& node, const Sql& condition);

/// Puts a node that passes its input's slots through on top of `node`.
void wrap(Node& node, Operation operation) {
  Node outer{.operation = operation, .slots = node.slots};
  outer.inputs.push_back(std::move(node));
  node = std::move(outer);
}

/// Adds `condition` to the input of `node` that has all its slots, among those from `first` to before `end`.
bool filter_one_input(Node& node, const Sql& condition, std::size_t first, std::size_t end) {
  const Names slots = slots_in(condition);
  if (slots.empty() || can_fail(condition)) return false;
  for (std::size_t side = first; side < end; ++side) {
    if (!all_among(slots, node.inputs[side].slots)) continue;
    add_filter(node.inputs[side], condition);
    return true;
  }
  return false;
}

bool filter_inputs(Node& node, const Sql& condition) {
  switch (node.operation) {
    case Operation::scan:
      return false;
    case Operation::filter:
    case Operation::extend:
    case Operation::left_join:
      return filter_one_input(node, condition, 0, 1);
    case Operation::inner_join:
      return filter_one_input(node, condition, 0, 2);
    case Operation::aggregate: {
      const Replacements groups = group_values(node);
      return all_among(slots_in(condition), replaced_names(groups)) &&
             filter_one_input(node, substitute(condition, groups), 0, 1);
    }
    default:
      if (can_fail(condition)) return false;
      for (std::size_t branch = 0; branch < node.inputs.size(); ++branch) {
        add_filter(node.inputs[branch], substitute(condition, branch_slots(node, branch)));
      }
      return true;
  }
}

void add_filter(Node& node, const Sql& condition) {
  const bool merges = node.operation == Operation::filter && !can_fail(condition) && !can_fail(node.condition);
  if (filter_inputs(merges ? node.inputs[0] : node, condition)) return;
  if (!merges) wrap(node, Operation::filter);
  Strings conditions = conjuncts(node.condition);
  conditions.push_back(condition);
  node.condition = conjunction(conditions);
}

/// A subtree, and the definitions over it that nothing has needed so far.
struct Partial {
  Node node;
  Replacements postponed;

  /// Makes `node` give `slots`, where they are postponed.
  void compute(const Names& slots) {
    std::vector<std::vector<Definition>> layers;
    std::map<std::string, std::size_t> layer_counts;
    for (const std::string& slot : slots) place(slot, layers, layer_counts);
    for (std::vector<Definition>& layer : layers) {
      wrap(node, Operation::extend);
      for (const Definition& definition : layer) node.slots.push_back(definition.slot);
      node.definitions = std::move(layer);
    }
  }

  /// Moves `slot` to the first layer above all that it reads. Returns how many layers it takes to have it.
  std::size_t place(const std::string& slot, std::vector<std::vector<Definition>>& layers,
                    std::map<std::string, std::size_t>& layer_counts) {
    const auto entry = postponed.extract(slot);
    if (entry.empty()) return layer_counts[slot];
    std::size_t layer = 0;
    for (const std::string& read : slots_in(entry.mapped())) layer = std::max(layer, place(read, layers, layer_counts));
    if (layer == layers.size()) layers.emplace_back();
    layers[layer].push_back({slot, entry.mapped()});
    return layer_counts[slot] = layer + 1;
  }
};

class Simplifier {
 public:
  Tree run(const Plan& plan) {
    Node root = computed(plan.root, {std::from_range, plan.slots});
    return {std::move(root), originals(plan.slots)};
  }

 private:
  /// `sql` with every copy of a slot replaced by that slot.
  [[nodiscard]] Sql original(const Sql& sql) const { return substitute(sql, copies_); }

  template <typename Slots>
  [[nodiscard]] Slots originals(const Slots& slots) const {
    return {std::from_range, slots | std::views::transform([&](const Sql& slot) { return original(slot); })};
  }

  Node computed(const Node& node, const Names& needed) {
    Partial result = visit(node, needed);
    result.compute(originals(needed));
    return std::move(result.node);
  }

  /// `needed` may also name slots of other subtrees.
  Partial visit(const Node& node, const Names& needed) {
    switch (node.operation) {
      case Operation::scan:
        return scan(node, needed);
      case Operation::filter:
        return filter(node, needed);
      case Operation::extend:
        return extend(node, needed);
      case Operation::inner_join:
      case Operation::left_join:
        return join(node, needed);
      case Operation::aggregate:
        return {aggregate(node, needed)};
      default:
        return {combination(node, needed)};
    }
  }

  [[nodiscard]] Node with_needed_definitions(const Node& node, const Names& needed) const {
    Node result{.operation = node.operation, .table = node.table, .group_size = node.group_size};
    for (const auto& [slot, value] : node.definitions) {
      if (result.definitions.size() >= node.group_size && !needed.contains(slot)) continue;
      result.definitions.push_back({slot, original(value)});
      result.slots.push_back(slot);
    }
    return result;
  }

  Partial scan(const Node& node, const Names& needed) {
    Partial result{with_needed_definitions(node, needed)};
    std::vector<Definition> stored;
    for (const Definition& definition : result.node.definitions) {
      if (!can_fail(definition.value)) {
        stored.push_back(definition);
        continue;
      }
      Replacements slots;
      for (const std::string& field : fields_in(definition.value)) {
        // No slot of a plan has a leading zero.
        stored.push_back({fmt("s0{}", ++added_slots_), field});
        slots[field] = stored.back().slot;
      }
      result.postponed[definition.slot] = substitute(definition.value, slots);
    }
    result.node.slots = {std::from_range, stored | std::views::transform(&Definition::slot)};
    result.node.definitions = std::move(stored);
    return result;
  }

  Partial filter(const Node& node, const Names& needed) {
    Partial result = visit(node.inputs[0], needed + compared_slots(node));
    for (const Sql& condition : conjuncts(original(node.condition))) {
      result.compute(slots_in(condition));
      add_filter(result.node, condition);
    }
    return result;
  }

  Partial extend(const Node& node, const Names& needed) {
    Partial result = visit(node.inputs[0], input_slots(node, needed));
    for (const Definition& definition : node.definitions) {
      if (!needed.contains(definition.slot)) continue;
      const Sql value = original(definition.value);
      (is_slot(unwrapped(value)) ? copies_ : result.postponed)[definition.slot] = value;
    }
    return result;
  }

  Partial join(const Node& node, const Names& needed) {
    const bool inner = node.operation == Operation::inner_join;
    const Names compared = compared_slots(node);
    Partial result{{.operation = node.operation}};
    for (const Node& input : node.inputs) {
      Partial side = visit(input, needed + compared);
      // Above a left join, an expression of the optional side would also be evaluated for the padded rows.
      const bool optional = !inner && !result.node.inputs.empty();
      side.compute(originals(optional ? needed + compared : compared));
      result.postponed.merge(side.postponed);
      result.node.slots.append_range(side.node.slots);
      result.node.inputs.push_back(std::move(side.node));
    }
    for (const auto& [left, right] : node.equalities) {
      result.node.equalities.emplace_back(original(left), original(right));
    }
    Strings remaining;
    for (const Sql& condition : conjuncts(original(node.condition))) {
      if (!filter_one_input(result.node, condition, inner ? 0 : 1, 2)) remaining.push_back(condition);
    }
    result.node.condition = conjunction(remaining);
    return result;
  }

  Node aggregate(const Node& node, const Names& needed) {
    Node input = computed(node.inputs[0], input_slots(node, needed));
    Node result = with_needed_definitions(node, needed);
    result.inputs.push_back(std::move(input));
    return result;
  }

  Node combination(const Node& node, const Names& needed) {
    Node result{.operation = node.operation};
    for (const std::string& slot : node.slots) {
      if (node.operation != Operation::union_all || needed.contains(slot)) result.slots.push_back(slot);
    }
    for (std::size_t branch = 0; branch < node.inputs.size(); ++branch) {
      const Replacements names = branch_slots(node, branch);
      Strings slots;
      for (const std::string& slot : result.slots) slots.push_back(names.at(slot));
      result.inputs.push_back(computed(node.inputs[branch], {std::from_range, slots}));
      result.branches.push_back(originals(slots));
    }
    return result;
  }

  Replacements copies_;
  int added_slots_ = 0;
};

}  // namespace

Tree simplify(const Plan& plan) { return Simplifier().run(plan); }

Names compared_slots(const Node& node) {
  Names slots = slots_in(node.condition);
  for (const auto& [left, right] : node.equalities) slots.insert({left, right});
  return slots;
}

Names input_slots(const Node& node, const Names& needed) {
  Names slots = node.operation == Operation::extend ? needed : Names();
  for (std::size_t index = 0; index < node.definitions.size(); ++index) {
    const Definition& definition = node.definitions[index];
    slots.erase(definition.slot);
    if (index < node.group_size || needed.contains(definition.slot)) slots.merge(slots_in(definition.value));
  }
  return slots;
}

Replacements branch_slots(const Node& node, std::size_t branch) {
  Replacements names;
  for (std::size_t index = 0; index < node.slots.size(); ++index) {
    names[node.slots[index]] = node.branches[branch][index];
  }
  return names;
}

Replacements group_values(const Node& node) {
  Replacements values;
  for (const auto& [slot, value] : node.definitions | std::views::take(node.group_size)) values[slot] = value;
  return values;
}

Strings replaced_names(const Replacements& replacements) { return {std::from_range, std::views::keys(replacements)}; }

}  // namespace spile::cds::sql
