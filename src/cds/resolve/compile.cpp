#include "cds/compile.h"

#include <algorithm>
#include <set>

#include "cds/resolve/mapping.h"
#include "cds/resolve/relation.h"
#include "cds/syntax/lexer.h"
#include "cds/syntax/parser.h"

namespace spile::cds {
namespace {

using resolve::Compilation;
using resolve::Relation;
using Indexes = std::vector<std::size_t>;

std::string description(const syntax::Definition& definition) {
  return syntax::annotation(definition.annotations, "EndUserText.label");
}

Indexes named_members(const Relation& view, const Strings& names) {
  Indexes indexes;
  for (const std::string& name : names) {
    const std::size_t index = view.require({name});
    if (!std::ranges::contains(indexes, index)) indexes.push_back(index);
  }
  return indexes;
}

/// The members of a view that become the plan's key and columns.
struct Choice {
  Indexes key;
  std::set<std::size_t> columns;
};

Choice choose_members(Relation& view, bool classic, Compilation& compilation) {
  const Options& options = compilation.options();
  const Indexes wanted = named_members(view, options.columns);
  Choice choice{named_members(view, options.key), {wanted.begin(), wanted.end()}};
  std::optional<std::size_t> client;
  for (std::size_t index = 0; index < view.members().size(); ++index) {
    const bool key = options.key.empty() && view.members()[index].key;
    if (!key && !(wanted.empty() && view.has_value(index))) continue;
    // A classic view may list its client column, but its entity does not have it.
    if (classic && !client && compilation.is_client(view.element(index))) {
      client = index;
      continue;
    }
    choice.columns.insert(index);
    if (key) choice.key.push_back(index);
  }
  if (client && choice.key.empty() && view.members()[*client].key) choice.key.push_back(*client);
  if (client && choice.columns.empty()) choice.columns.insert(*client);
  choice.columns.insert(choice.key.begin(), choice.key.end());
  return choice;
}

void build_root(Relation& view, const Choice& choice, Compilation& compilation, Plan& plan) {
  if (choice.columns.empty()) throw Error(fmt("{} has no element with a value", view.name()));
  plan.root.operation = Node::Operation::extend;
  for (const std::size_t index : choice.columns) {
    const syntax::Name& name = view.members()[index].name;
    syntax::at(name.position, [&] {
      const Value value = final_value(view.element(index));
      plan.columns.push_back(element_column(name.text, value.type));
      plan.slots.push_back(compilation.define(value, plan.root.definitions).sql);
    });
  }
  for (const std::size_t index : choice.key) plan.key.push_back(view.members()[index].name.text);
  plan.root.inputs.push_back(view.build());
}

}  // namespace

Plan compile(const std::string& name, const Options& options, Catalog& catalog) {
  Compilation compilation(options, catalog);
  const syntax::Definition* definition = compilation.definition(name);
  if (definition == nullptr) throw Error(fmt("cannot find the view {}", name), "give its text with --cds");
  const auto view = syntax::at(definition->name.position, [&] {
    return resolve::open_view(
        std::make_unique<resolve::View>(compilation, *definition, nullptr, std::span<const syntax::Expression>()));
  });

  Plan plan{definition->name.text, description(*definition)};
  build_root(*view, choose_members(*view, definition->classic, compilation), compilation, plan);
  for (const auto& parameter : definition->parameters) plan.parameters.push_back(parameter.name.text);
  compilation.describe_reads(plan);
  resolve::check_mapping(*definition, *view, compilation, plan);
  return plan;
}

Summary summarize(const SourceText& source) {
  const syntax::Definition definition = syntax::parse(source);
  return {.entity = definition.name.text,
          .sql_view = definition.classic ? syntax::annotation(definition.annotations, "AbapCatalog.sqlViewName") : "",
          .extends = definition.extends,
          .kind = definition.kind,
          .description = description(definition),
          .selectable = definition.selectable};
}

std::optional<TextDifference> first_difference(const SourceText& old, const SourceText& now) {
  const std::vector<syntax::Token> was = syntax::tokenize(old);
  const std::vector<syntax::Token> is = syntax::tokenize(now);
  const auto [old_token, new_token] =
      std::ranges::mismatch(was, is, {}, &syntax::Token::spelling, &syntax::Token::spelling);
  if (old_token == was.end() || new_token == is.end()) return std::nullopt;
  const auto lines_before = [](const syntax::Token& token) {
    return std::ranges::count(std::string_view(token.position.source->text).substr(0, token.position.offset), '\n');
  };
  const auto line_of = [&](const syntax::Token& token) {
    if (token.kind == syntax::Token::Kind::end) return std::string();
    return std::string(trim(split(token.position.source->text, '\n').at(lines_before(token))));
  };
  return TextDifference{line_of(*old_token), line_of(*new_token), lines_before(*new_token) + 1};
}

}  // namespace spile::cds
