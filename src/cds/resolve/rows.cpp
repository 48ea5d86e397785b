#include "cds/resolve/rows.h"

#include <algorithm>

namespace spile::cds::resolve {

using syntax::Cardinality;
using syntax::Path;

Sources& Rows::sources() {
  if (!sources_) sources_.emplace(select_.from, view_);
  return *sources_;
}

const syntax::Association* Rows::declared(const Path& path) {
  const auto found = std::ranges::find_if(select_.associations, [&](const syntax::Association& association) {
    return same_name(association.name.text, path[0].name.text);
  });
  return found == select_.associations.end() ? nullptr : &*found;
}

Rows::Place Rows::start(const Path& path) {
  if (declared(path) != nullptr) return {.steps = path};
  const Sources::Start start = sources().locate(path);
  return {.relation = &start.relation, .steps = start.steps};
}

void Rows::advance(Place& place, const Path& path, bool localized) {
  const syntax::Step& step = place.steps[0];
  place.steps = place.steps.subspan(1);
  localized = localized && place.steps.size() == 1;
  if (place.hop == nullptr && place.relation == nullptr) {
    place.hop = &paths_.hop(own_association(*declared(path)), step, localized);
  } else {
    place.hop = &paths_.hop(opened(place), place.hop, step, localized);
  }
}

Rows::Place Rows::walk(const Path& path, bool localized) {
  Place place = start(path);
  while (place.steps.size() > 1) advance(place, path, localized);
  return place;
}

Value Rows::value(const Path& path, bool localized) {
  if (path.size() == 1 && declared(path) != nullptr) {
    throw Error(fmt("{} is an association, and has no value", path[0].name.text), "name one of its fields after it");
  }
  const Place place = walk(path, localized);
  if (localized && place.hop == nullptr) throw Error("only a field of an association can be localized");
  return field_value(joined(place), path.back());
}

std::optional<Value> Rows::currency(const Path& path) {
  Relation& relation = joined(walk(path, false));
  return relation.currency(relation.require(path.back().name));
}

bool Rows::is_association(const Path& path) {
  if (path.size() == 1 && declared(path) != nullptr) return true;
  const std::string& name = path.back().name.text;
  Place place = start(path);
  while (place.steps.size() > 1) {
    advance(place, path, false);
    // Exposing an association does not need its origin, so where that is missing the naming convention decides.
    const std::string& target = place.hop->association.target.text;
    Compilation& compilation = view_.compilation();
    const syntax::Definition* view = compilation.definition(target);
    if (view == nullptr ? compilation.table(target) == nullptr : !view->selectable) return name.starts_with('_');
  }
  Relation& relation = opened(place);
  const auto index = relation.find(name);
  return index && relation.is_association(*index);
}

Association Rows::association(const Path& path) {
  const Place place = walk(path, false);
  Association result;
  if (place.hop == nullptr && place.relation == nullptr) {
    result = own_association(*declared(path));
  } else {
    result = opened(place).association(path.back().name);
    result.source = [this, place, below = result.source](const syntax::Expression& field) {
      joined(place);
      return below(field);
    };
  }
  result.narrow(path.back(), view_);
  return result;
}

Association Rows::own_association(const syntax::Association& declared) {
  if (!declared.redefined.empty()) {
    const Sources::Start start = sources().locate(declared.redefined);
    Association redefined = start.relation.association(start.steps[0].name);
    redefined.narrow(start.steps[0], view_);
    redefined.target = declared.target;
    return redefined;
  }
  const bool to_many =
      declared.cardinality == Cardinality::to_many || (declared.cardinality == Cardinality::unstated && !declared.on);
  return {&declared, &view_, declared.target, to_many, {}, [this](const auto& field) { return source_field(field); }};
}

Value Rows::source_field(const syntax::Expression& field) {
  if (field.path.empty()) return projection_({field.text, field.position});
  // Classic views may name an element by its alias without $projection.
  const syntax::Name& name = field.path[0].name;
  if (field.path.size() == 1 && !sources().has_member(name.text)) return projection_(name);
  return value(field.path, false);
}

void Rows::keep_rows(const Path& path, bool localized) {
  const auto is_settled = [&](const syntax::Step& step) {
    const bool to_one = step.cardinality == Cardinality::to_one || (localized && &step + 1 == &path.back());
    return to_one && step.join != syntax::JoinKind::inner;
  };
  if (path.size() == 1) return;
  // The walk stops as early as it can, so that it opens no view that the answer does not depend on.
  for (Place place = start(path); !std::ranges::all_of(place.steps.first(place.steps.size() - 1), is_settled);) {
    advance(place, path, localized);
    if (place.hop->inner || place.hop->multiplies) paths_.join(*place.hop);
  }
}

Node Rows::build() { return paths_.over(sources().build()); }

}  // namespace spile::cds::resolve
