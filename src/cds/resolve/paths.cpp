#include "cds/resolve/paths.h"

#include <algorithm>

namespace spile::cds::resolve {
namespace {

using syntax::Expression;
using Side = Join::Side;

/// The relation called `entity` that `target` projects. A redirected association keeps the names of its first target.
Relation& as_entity(Relation& target, const Association& association, const std::string& entity) {
  if (same_name(association.target.text, entity)) return target;
  for (Relation* below = target.projected(); below != nullptr; below = below->projected()) {
    if (same_name(below->name(), entity)) return *below;
  }
  return target;
}

/// The element of the association's target that `field` names in its ON condition, if it names one.
const syntax::Name* target_field(const Expression& field, const syntax::Association& association) {
  const bool prefixed = field.path.size() == 2 && same_name(field.path[0].name.text, association.name.text);
  return prefixed ? &field.path[1].name : nullptr;
}

std::size_t language_element(Relation& texts) {
  const std::vector<Member>& members = texts.members();
  const auto annotated = std::ranges::find_if(members, &Member::language);
  if (annotated != members.end()) return annotated - members.begin();
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (members[index].key && texts.element(index).type.code == "LANG") return index;
  }
  throw Error(fmt("{} has no language to localize by", texts.name()), "annotate it with @Semantics.language: true");
}

}  // namespace

Hop& Paths::hop(Association association, const syntax::Step& step, bool localized) {
  return share(nullptr, {.association = std::move(association), .step = &step, .localized = localized});
}

Hop& Paths::hop(Relation& origin, Hop* previous, const syntax::Step& step, bool localized) {
  return share(&origin, {previous, origin.association(step.name), &step, localized});
}

Hop& Paths::share(const Relation* origin, Hop wanted) {
  const syntax::Step& step = *wanted.step;
  wanted.association.narrow(step, view_);
  wanted.inner = step.join.value_or(default_join_) == syntax::JoinKind::inner;
  const bool to_many = wanted.association.to_many && !wanted.localized;
  // A classic view joins again for each filter unless told to compare them, which shows only where rows multiply.
  const syntax::Definition& definition = view_.definition();
  const bool apart = definition.classic && !step.filter.empty() && to_many &&
                     syntax::annotation(definition.annotations, "AbapCatalog.compiler.compareFilter") != "true";
  const std::string signature =
      fmt("{} {} {} {}", upper(step.name.text), wanted.inner, wanted.localized, step.signature);
  Hop& hop = hops_.try_emplace({origin, signature, apart ? &step : nullptr}, std::move(wanted)).first->second;
  hop.multiplies = hop.multiplies || to_many;
  return hop;
}

Relation& Paths::target(Hop& hop) {
  if (!hop.target)
    hop.target = open({hop.association.target.text, hop.step->name.position}, hop.step->arguments, view_);
  return *hop.target;
}

Relation& Paths::join(Hop& hop) {
  if (std::ranges::contains(joined_, &hop)) return *hop.target;
  if (hop.previous != nullptr) join(*hop.previous);
  target(hop);
  syntax::at(hop.step->name.position, [&] {
    if (hop.join) throw Error(fmt("the condition of {} reads a field of that same association", hop.step->name.text));
    hop.join.emplace(view_.compilation(), hop.inner);
    const Association& association = hop.association;
    const syntax::Association& declared = *association.declared;
    declared.on ? require_condition(hop) : require_parent_condition(hop);
    for (const Association::Filter& filter : association.filters) require_filter(hop, filter);
    if (association.filters.empty() && declared.default_filter && !hop.localized) {
      require_filter(hop, {&*declared.default_filter, association.view, declared.target.text});
    }
    if (hop.localized) require_language(hop);
  });
  // Only now, as its condition may have made joins that must lie below it.
  joined_.push_back(&hop);
  return *hop.target;
}

void Paths::require_condition(Hop& hop) {
  const Association& association = hop.association;
  const syntax::Association& declared = *association.declared;
  Relation& target = as_entity(*hop.target, association, declared.target.text);
  hop.join->require(*declared.on, *association.view, [&](const Expression& field) -> Join::Field {
    if (const syntax::Name* name = target_field(field, declared)) return {target.element(*name), Side::right};
    return {association.source(field), Side::left};
  });
}

void Paths::require_parent_condition(Hop& hop) {
  const Association& composition = hop.association;
  Relation& child = as_entity(*hop.target, composition, composition.declared->target.text);
  const auto member = std::ranges::find_if(child.members(), &Member::to_parent);
  const auto parent =
      member == child.members().end() ? Association{} : child.association(member - child.members().begin());
  if (parent.declared == nullptr || !parent.declared->on) {
    throw Error(fmt("{} exposes no association to its parent {}", child.name(), composition.view->name()));
  }
  hop.join->require(*parent.declared->on, *parent.view, [&](const Expression& field) -> Join::Field {
    const syntax::Name* name = target_field(field, *parent.declared);
    if (name == nullptr) return {parent.source(field), Side::right};
    return {composition.source({Expression::Form::projection, name->position, name->text}), Side::left};
  });
}

void Paths::require_filter(Hop& hop, const Association::Filter& filter) {
  Relation& target = as_entity(*hop.target, hop.association, filter.target);
  hop.join->require(*filter.condition, *filter.view, [&](const Expression& field) -> Join::Field {
    if (field.path.size() == 1) return {target.element(field.path[0].name), Side::right};
    if (const syntax::Name* name = target_field(field, *hop.association.declared))
      return {target.element(*name), Side::right};
    // Without other filters this is the default one, which may read what ON may.
    if (hop.association.filters.empty()) return {hop.association.source(field), Side::left};
    throw Error(fmt("a filter can only read the fields of its target {}", target.name()));
  });
}

void Paths::require_language(Hop& hop) {
  const syntax::Position position = hop.step->name.position;
  const Expression condition{
      Expression::Form::compare,
      position,
      "=",
      {{Expression::Form::path, position}, {Expression::Form::session, position, "system_language"}}};
  const Value language = hop.target->element(language_element(*hop.target));
  hop.join->require(condition, view_, [&](const Expression&) { return Join::Field{language, Side::right}; });
}

Node Paths::over(Node source) {
  for (Hop* hop : joined_) source = hop->join->over(std::move(source), hop->target->build());
  return source;
}

}  // namespace spile::cds::resolve
