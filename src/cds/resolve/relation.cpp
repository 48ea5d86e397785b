#include "cds/resolve/relation.h"

namespace spile::cds::resolve {

void Association::narrow(const syntax::Step& step, View& user) {
  if (step.cardinality != syntax::Cardinality::unstated) to_many = step.cardinality == syntax::Cardinality::to_many;
  for (const syntax::Expression& condition : step.filter) filters.push_back({&condition, &user, target.text});
}

void Relation::add_member(Member member) {
  indexes_.emplace(upper(member.name.text), members_.size());
  members_.push_back(std::move(member));
}

std::optional<std::size_t> Relation::find(const std::string& name) const {
  const auto found = indexes_.find(upper(name));
  if (found == indexes_.end()) return std::nullopt;
  return found->second;
}

std::size_t Relation::require(const syntax::Name& name) const {
  if (const auto index = find(name.text)) return *index;
  Strings names;
  for (const Member& member : members_) names.push_back(member.name.text);
  const auto suggestion = nearest(name.text, names);
  const bool typed_by_user = name.position.source == nullptr;
  throw syntax::TextError(name.position, fmt("{} has no element {}", name_, name.text),
                          suggestion ? fmt("did you mean {}?", *suggestion) : "`spile describe` lists its elements",
                          typed_by_user ? ErrorKind::usage : ErrorKind::failed);
}

Value Relation::element(std::size_t index) {
  if (const auto known = elements_.find(index); known != elements_.end()) return known->second;
  const Member& member = members_[index];
  if (!has_value(index)) {
    throw Error(fmt("{} of {} is {}, and has no value in the database", member.name.text, name_,
                    member.is_virtual ? "a virtual element" : "an association"));
  }
  return elements_[index] = resolve_element(index);
}

Value Relation::element(const syntax::Name& name) {
  const bool classic = view_ && view_->definition().classic;
  if (classic && same_name(name.text, "mandt") && !find(name.text)) return hold(view_->client());
  return element(require(name));
}

std::optional<std::size_t> Relation::element_holding(const Value& slot) {
  for (const auto& [index, value] : elements_) {
    if (value.sql == slot.sql) return index;
  }
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (is_plain(index) && has_value(index) && element(index).sql == slot.sql) return index;
  }
  return std::nullopt;
}

Association Relation::association(std::size_t index) {
  if (!is_association(index)) throw Error(fmt("{} of {} is not an association", members_[index].name.text, name_));
  return resolve_association(index);
}

Association Relation::association(const syntax::Name& name) {
  return syntax::at(name.position, [&] { return association(require(name)); });
}

Node Relation::build() {
  if (view_) view_->compilation().note_view(view_->definition());
  return outputs_.over(build_rows());
}

void Relation::stand_for(std::unique_ptr<View> view) {
  view_ = std::move(view);
  const std::vector<syntax::Name>& names = view_->definition().element_names;
  if (!names.empty() && names.size() != members_.size()) {
    throw syntax::TextError(names[0].position,
                            fmt("there are {} names for {} elements", names.size(), members_.size()));
  }
  indexes_.clear();
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (!names.empty()) members_[index].name = names[index];
    const syntax::Name& name = members_[index].name;
    if (name.text.empty()) throw syntax::TextError(name.position, "this element needs a name", "give it one with AS");
    if (!indexes_.emplace(upper(name.text), index).second) {
      throw syntax::TextError(name.position, fmt("{} has two elements called {}", name_, name.text),
                              "rename one with AS");
    }
  }
}

std::unique_ptr<Relation> open(const syntax::Name& name, std::span<const syntax::Expression> arguments, View& user) {
  return syntax::at(name.position, [&] {
    Compilation& compilation = user.compilation();
    compilation.count_data_source();
    if (const syntax::Definition* definition = compilation.definition(name.text)) {
      return open_view(std::make_unique<View>(compilation, *definition, &user, arguments));
    }
    const Table* table = compilation.table(name.text);
    if (table == nullptr) throw user.missing("the view or table " + name.text, "give a view's text with --cds");
    if (!arguments.empty()) throw Error(fmt("{} is a table, and takes no parameters", name.text));
    return open_table(*table, name.position, user);
  });
}

std::unique_ptr<Relation> open_view(std::unique_ptr<View> view) {
  std::unique_ptr<Relation> relation = open_query(view->definition().query, *view);
  relation->stand_for(std::move(view));
  return relation;
}

std::unique_ptr<Relation> open_query(const syntax::Query& query, View& view) {
  return query.branches.empty() ? open_select(query.select, view) : open_set_operation(query, view);
}

}  // namespace spile::cds::resolve
