#include <algorithm>

#include "cds/resolve/relation.h"

namespace spile::cds::resolve {
namespace {

using Operation = syntax::Query::Operation;

/// UNION, EXCEPT or INTERSECT. Elements pair by position; the first branch gives names, types and associations.
class SetOperation final : public Relation {
 public:
  SetOperation(const syntax::Query& query, View& view)
      : Relation(view.compilation(), view.name()), query_(query), view_(view), distinct_(view.compilation()) {
    for (const syntax::Query& branch : query.branches) {
      branches_.push_back({open_query(branch, view), Extension(view.compilation())});
      check_members(*branches_.back().relation, branch.position);
    }
    for (const Member& member : first().members()) add_member(member);
  }

  bool is_association(std::size_t index) override { return first().is_association(index); }

  std::optional<Value> currency(std::size_t index) override {
    const auto slot = first().currency(index);
    return slot ? from_first(*slot) : std::nullopt;
  }

 private:
  struct Branch {
    std::unique_ptr<Relation> relation;
    Extension widened;
    Strings slots;
  };

  [[nodiscard]] Relation& first() const { return *branches_[0].relation; }

  void check_members(const Relation& branch, syntax::Position position) const {
    const std::vector<Member>& expected = first().members();
    if (branch.members().size() != expected.size()) {
      throw syntax::TextError(
          position, fmt("this branch has {} elements, but the first has {}", branch.members().size(), expected.size()));
    }
    if (!view_.definition().element_names.empty()) return;
    for (std::size_t index = 0; index < expected.size(); ++index) {
      // Pairing such branches by position would mix up their columns without a word.
      const syntax::Name& name = branch.members()[index].name;
      if (same_name(name.text, expected[index].name.text) || !first().find(name.text)) continue;
      throw syntax::TextError(name.position, fmt("{} has another place in the first branch", name.text),
                              "list the elements of all branches in the same order");
    }
  }

  std::optional<Value> from_first(const Value& slot) {
    const auto index = first().element_holding(slot);
    return index ? std::optional(element(*index)) : std::nullopt;
  }

  Value resolve_element(std::size_t index) override {
    const Value leading = first().element(index);
    for (Branch& branch : branches_) {
      syntax::at(branch.relation->members()[index].name.position, [&] {
        branch.slots.push_back(branch.widened.hold(widen(branch.relation->element(index), leading.type)).sql);
      });
    }
    const Value slot = view_.compilation().define(leading, outputs_);
    return query_.operation == Operation::union_distinct ? distinct_.group_by(slot) : slot;
  }

  Association resolve_association(std::size_t index) override {
    Association association = first().association(index);
    association.source = [this, below = association.source](const syntax::Expression& field) {
      if (const auto slot = from_first(below(field))) return *slot;
      throw Error(fmt("{} exposes this association without this field of its condition", name()));
    };
    return association;
  }

  [[nodiscard]] Node::Operation node_operation() const {
    if (query_.operation == Operation::except) return Node::Operation::except;
    return query_.operation == Operation::intersect ? Node::Operation::intersect : Node::Operation::union_all;
  }

  Node build_rows() override {
    // Where whole rows are compared, every element counts, needed or not.
    for (std::size_t index = 0; index < members().size() && query_.operation != Operation::union_all; ++index) {
      if (has_value(index)) element(index);
    }
    Node node{node_operation()};
    for (const Definition& output : outputs_) node.slots.push_back(output.slot);
    for (Branch& branch : branches_) {
      node.inputs.push_back(branch.widened.over(branch.relation->build()));
      node.branches.push_back(std::move(branch.slots));
    }
    return query_.operation == Operation::union_distinct ? distinct_.over(std::move(node)) : std::move(node);
  }

  const syntax::Query& query_;
  View& view_;
  std::vector<Branch> branches_;
  std::vector<Definition> outputs_;
  Grouping distinct_;
};

}  // namespace

std::unique_ptr<Relation> open_set_operation(const syntax::Query& query, View& view) {
  return std::make_unique<SetOperation>(query, view);
}

}  // namespace spile::cds::resolve
