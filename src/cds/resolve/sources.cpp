#include "cds/resolve/sources.h"

#include <algorithm>

namespace spile::cds::resolve {
namespace {

bool has_name(const Strings& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const std::string& other) { return same_name(other, name); });
}

}  // namespace

Value field_value(Relation& relation, const syntax::Step& step) {
  const Value value = relation.element(step.name);
  if (step.signature.empty()) return value;
  throw syntax::TextError(step.name.position, fmt("{} is a field, and takes no filter or parameters", step.name.text));
}

Sources::Sources(const syntax::From& from, View& view) : from_(from), view_(view) { add(from); }

Sources::Range Sources::add(const syntax::From& from) {
  const std::size_t first = sources_.size();
  if (from.sides.empty()) add_source(from);
  for (const syntax::From& side : from.sides) add(side);
  return ranges_[&from] = {first, sources_.size()};
}

void Sources::add_source(const syntax::From& from) {
  const syntax::Step& entity = from.path[0];
  if (!entity.filter.empty()) throw syntax::TextError(entity.name.position, "only an association takes a filter");
  const std::string& alias = from.alias.empty() ? from.path.back().name.text : from.alias;
  if (find(alias) != nullptr) {
    throw syntax::TextError(entity.name.position, fmt("two data sources are called {}", alias), "rename one with AS");
  }
  Source& source = sources_.emplace_back(Strings{alias}, open(entity.name, entity.arguments, view_),
                                         Paths(view_, syntax::JoinKind::inner));
  source.relation = source.start.get();
  Hop* hop = nullptr;
  for (const syntax::Step& step : std::span(from.path).subspan(1)) {
    hop = &source.paths.hop(*source.relation, hop, step, false);
    source.relation = &source.paths.join(*hop);
  }
  if (hop != nullptr && from.alias.empty()) source.aliases.push_back(hop->association.target.text);
}

std::vector<Relation*> Sources::relations() const {
  std::vector<Relation*> result;
  for (const Source& source : sources_) result.push_back(source.relation);
  return result;
}

Relation* Sources::find(const std::string& alias) const {
  const auto found =
      std::ranges::find_if(sources_, [&](const Source& source) { return has_name(source.aliases, alias); });
  return found == sources_.end() ? nullptr : found->relation;
}

bool Sources::has_member(const std::string& name) const {
  return std::ranges::any_of(sources_, [&](const Source& source) { return source.relation->find(name).has_value(); });
}

std::pair<std::size_t, bool> Sources::search(const syntax::Path& path, Range range) const {
  const syntax::Name& name = path[0].name;
  std::vector<std::size_t> owners;
  for (std::size_t index = range.first; index < range.end; ++index) {
    if (path.size() > 1 && has_name(sources_[index].aliases, name.text)) return {index, true};
    if (sources_[index].relation->find(name.text)) owners.push_back(index);
  }
  if (owners.size() == 1) return {owners[0], false};
  if (owners.size() > 1) {
    const std::string& alias = sources_[owners[0]].aliases[0];
    throw syntax::TextError(
        name.position, fmt("{} is ambiguous: {} and {} both have it", name.text, alias, sources_[owners[1]].aliases[0]),
        fmt("name its source, as in {}.{}", alias, name.text));
  }
  // The only source has the best words for what it lacks.
  if (range.end - range.first == 1 && path.size() == 1) return {range.first, false};
  const char* what = path.size() == 1 ? "field" : "data source or association";
  throw syntax::TextError(name.position, fmt("there is no {} {} here", what, name.text));
}

Sources::Start Sources::locate(const syntax::Path& path) const {
  const auto [index, named] = search(path, {0, sources_.size()});
  return {*sources_[index].relation, std::span(path).subspan(named ? 1 : 0)};
}

Node Sources::build() { return build(from_); }

Node Sources::build(const syntax::From& from) {
  const Range range = ranges_.at(&from);
  if (from.sides.empty()) return sources_[range.first].paths.over(sources_[range.first].start->build());

  const bool swapped = from.join == syntax::JoinKind::right;
  Join join(view_.compilation(), from.join != syntax::JoinKind::left && !swapped);
  const auto fields = [&](const syntax::Expression& field) -> Join::Field {
    if (field.path.empty()) throw Error("the condition of a join cannot use $projection");
    const auto [index, named] = search(field.path, range);
    if (field.path.size() > (named ? 2 : 1)) throw Error("the condition of a join cannot follow an association");
    const bool written_left = index < ranges_.at(&from.sides.front()).end;
    return {field_value(*sources_[index].relation, field.path.back()),
            written_left != swapped ? Join::Side::left : Join::Side::right};
  };
  if (from.on) join.require(*from.on, view_, fields);
  Node left = build(from.sides[swapped ? 1 : 0]);
  return join.over(std::move(left), build(from.sides[swapped ? 0 : 1]));
}

}  // namespace spile::cds::resolve
