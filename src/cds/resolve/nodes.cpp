#include "cds/resolve/nodes.h"

#include <algorithm>
#include <utility>

namespace spile::cds::resolve {
namespace {

using syntax::Expression;

Node node_over(Node::Operation operation, Node input) {
  Node node{operation};
  node.inputs.push_back(std::move(input));
  return node;
}

bool is_slot(const Sql& sql) {
  return sql.size() > 1 && sql[0] == 's' && sql.find_first_not_of("0123456789", 1) == Sql::npos;
}

/// The slot that `slots` has for `value`, after `define` has made it if there was none.
template <typename Define>
Value slot_once(std::map<Sql, std::string>& slots, const Value& value, const Define& define) {
  std::string& slot = slots[value.sql];
  if (slot.empty()) slot = define().sql;
  return {slot, value.type};
}

/// An operand of a comparison, and the sides of a join whose fields it reads, as bits.
struct Operand {
  Value value;
  int sides = 0;

  [[nodiscard]] bool reads_only(Join::Side side) const {
    return std::cmp_equal(sides, std::to_underlying(side)) && !value.constant;
  }
};

Operand evaluate_operand(const Expression& expression, View& view, const Join::Fields& fields) {
  Operand operand;
  const auto noting_side = [&](const Expression& path) {
    const Join::Field field = fields(path);
    operand.sides |= std::to_underlying(field.side);
    return field.value;
  };
  operand.value = evaluate(expression, {view, noting_side});
  return operand;
}

}  // namespace

Node filtered(Node input, Sql condition) {
  Node node = node_over(Node::Operation::filter, std::move(input));
  node.condition = std::move(condition);
  return node;
}

Value Extension::hold(const Value& value) {
  if (is_slot(value.sql)) return {value.sql, value.type};
  return slot_once(slots_, value, [&] { return compilation_.define(value, definitions_); });
}

Node Extension::over(Node input) {
  if (definitions_.empty()) return input;
  Node node = node_over(Node::Operation::extend, std::move(input));
  node.definitions = std::move(definitions_);
  return node;
}

Value Grouping::group_by(const Value& value) {
  return slot_once(slots_, value, [&] { return compilation_.define(computed_.hold(value), groups_); });
}

std::optional<Value> Grouping::find(const Value& value) const {
  const auto found = slots_.find(value.sql);
  if (found == slots_.end()) return std::nullopt;
  return Value{found->second, value.type};
}

Value Grouping::add_aggregate(const Value& call) {
  return slot_once(slots_, call, [&] { return compilation_.define(call, aggregates_); });
}

Node Grouping::over(Node input) {
  // The one row of an aggregate without groups exists even when none of its values is needed.
  if (slots_.empty()) add_aggregate(aggregate("count", std::nullopt, false, std::nullopt));
  Node node = node_over(Node::Operation::aggregate, computed_.over(std::move(input)));
  node.group_size = groups_.size();
  node.definitions = std::move(groups_);
  std::ranges::move(aggregates_, std::back_inserter(node.definitions));
  return node;
}

void Join::require(const Expression& condition, View& view, const Fields& fields) {
  if (condition.form == Expression::Form::all_of) {
    for (const Expression& conjunct : condition.operands) require(conjunct, view, fields);
    return;
  }
  const bool equality = condition.form == Expression::Form::compare && condition.text == "=";
  if (equality && add_equality(condition, view, fields)) return;
  conditions_.push_back(
      evaluate_condition(condition, {view, [&](const Expression& path) { return fields(path).value; }}));
  view.compilation().count_sql(conditions_.back());
}

bool Join::add_equality(const Expression& comparison, View& view, const Fields& fields) {
  Operand left = evaluate_operand(comparison.operands[0], view, fields);
  Operand right = evaluate_operand(comparison.operands[1], view, fields);
  if (left.reads_only(Side::right)) std::swap(left, right);
  if (!left.reads_only(Side::left) || !right.reads_only(Side::right)) return false;
  if (!compares_plainly(left.value.type, right.value.type)) return false;
  std::string left_slot = left_.hold(left.value).sql;
  equalities_.emplace_back(std::move(left_slot), right_.hold(right.value).sql);
  return true;
}

Node Join::over(Node left, Node right) {
  Node node = node_over(inner_ ? Node::Operation::inner_join : Node::Operation::left_join, left_.over(std::move(left)));
  node.inputs.push_back(right_.over(std::move(right)));
  node.equalities = std::move(equalities_);
  if (!conditions_.empty()) node.condition = join(conditions_, " AND ");
  return node;
}

}  // namespace spile::cds::resolve
