#include <algorithm>

#include "cds/syntax/grammar.h"

namespace spile::cds::syntax {
namespace {

using Operation = Query::Operation;

From parse_from(Cursor& cursor);

template <typename Tree>
int height(const Tree& tree, std::vector<Tree> Tree::* children) {
  int below = 0;
  for (const Tree& child : tree.*children) below = std::max(below, height(child, children));
  return below + 1;
}

std::optional<JoinKind> parse_join_kind(Cursor& cursor) {
  if (cursor.accept("cross join")) return JoinKind::cross;
  const std::size_t start = cursor.mark();
  JoinKind kind = JoinKind::inner;
  if (cursor.sees_any({"left", "right"})) {
    kind = cursor.take().spelling == "left" ? JoinKind::left : JoinKind::right;
    cursor.accept("outer");
  } else {
    cursor.accept("inner");
  }
  // A join's cardinality is a promise that nothing checks, so it is not kept.
  parse_cardinality_words(cursor);
  if (cursor.mark() == start && !cursor.sees("join")) return std::nullopt;
  cursor.expect("join");
  return kind;
}

bool sees_bare_alias(const Cursor& cursor) {
  return cursor.sees_name() && !cursor.sees_any({"left", "right", "full", "composition", "redefine", "except",
                                                 "intersect", "to", "one to", "many to", "exact one"});
}

From parse_data_source(Cursor& cursor) {
  if (cursor.accept("(")) {
    From inner = parse_from(cursor);
    cursor.expect(")");
    return inner;
  }
  From source{parse_path(cursor, "a table or a view")};
  if (cursor.accept("as") || sees_bare_alias(cursor)) source.alias = cursor.name("an alias").text;
  return source;
}

From parse_from(Cursor& cursor) {
  Nesting nesting(cursor);
  From result = parse_data_source(cursor);
  while (const auto kind = parse_join_kind(cursor)) {
    nesting.deepen();
    From joined{.join = *kind};
    joined.sides.push_back(std::move(result));
    // In `a join b join c on x on y`, the right side runs up to the ON that is left over.
    joined.sides.push_back(*kind == JoinKind::cross ? parse_data_source(cursor) : parse_from(cursor));
    if (*kind != JoinKind::cross) {
      cursor.expect("on");
      joined.on = parse_condition(cursor);
    }
    result = std::move(joined);
  }
  nesting.check(height(result, &From::sides));
  return result;
}

/// What follows the bracket of `[1]`, `[0..*]` and the like.
Cardinality parse_cardinality_numbers(Cursor& cursor) {
  if (cursor.accept("]")) return Cardinality::to_many;
  std::string most;
  do {
    if (!cursor.sees("*") && !cursor.sees(Token::Kind::number)) cursor.fail_expecting("a number or `*`");
    most = cursor.take().text;
  } while (cursor.accept_any({"..", ","}));
  cursor.expect("]");
  return most == "1" ? Cardinality::to_one : Cardinality::to_many;
}

/// From behind ASSOCIATION or COMPOSITION up to the target.
Cardinality parse_association_cardinality(Cursor& cursor, bool composition) {
  Cardinality cardinality = cursor.accept("[") ? parse_cardinality_numbers(cursor) : Cardinality::unstated;
  const bool has_of = cursor.accept("of");
  if (const Cardinality words = parse_cardinality_words(cursor); words != Cardinality::unstated) return words;
  if (!has_of) cursor.expect(composition ? "of" : "to");
  if (cursor.sees_name(1)) {
    if (cursor.accept_any({"one", "exact one"})) return Cardinality::to_one;
    if (cursor.accept("many")) return Cardinality::to_many;
  }
  return cardinality;
}

Name parse_redirection(Cursor& cursor) {
  cursor.expect("redirected to");
  if (cursor.sees_name(1)) cursor.accept_any({"composition child", "parent"});
  return cursor.name("a view");
}

Association parse_redefinition(Cursor& cursor) {
  Association association;
  association.redefined = parse_path(cursor, "an association");
  association.name = cursor.accept("as") ? cursor.name("an alias") : association.redefined.back().name;
  association.target = parse_redirection(cursor);
  return association;
}

void parse_associations(Cursor& cursor, Select& select) {
  while (cursor.sees_any({"association", "composition", "redefine association"})) {
    const bool redefines = cursor.accept("redefine association");
    select.associations.push_back(redefines ? parse_redefinition(cursor) : parse_association(cursor));
  }
}

void parse_element(Cursor& cursor, Item& item) {
  item.value = parse_value(cursor);
  item.name.position = item.value.position;
  if (cursor.accept("as")) {
    item.name = cursor.word("an alias");
  } else if (item.value.form == Expression::Form::path) {
    item.name = item.value.path.back().name;
  }
  if (!cursor.accept(":")) return;
  item.localized = cursor.accept("localized");
  if (!item.localized) item.redirected = parse_redirection(cursor);
}

Item parse_item(Cursor& cursor) {
  Annotations annotations = parse_annotations(cursor);
  Item item;
  item.key = cursor.accept("key");
  item.name.position = cursor.position();
  if (cursor.sees("virtual") && cursor.sees_name(1)) {
    cursor.take();
    item.is_virtual = true;
    item.name = cursor.name("a name");
    cursor.expect(":");
    parse_type(cursor);
  } else if (cursor.sees("*") || cursor.sees(". *", 1)) {
    item.star = true;
    if (!cursor.sees("*")) item.value.path.push_back({cursor.name("an alias")});
    cursor.accept(".");
    cursor.expect("*");
  } else {
    parse_element(cursor, item);
  }
  parse_trailing_annotations(cursor, annotations);
  item.language = annotation(annotations, "Semantics.language") == "true";
  item.currency = annotation(annotations, "Semantics.amount.currencyCode");
  return item;
}

std::vector<Item> parse_items(Cursor& cursor) {
  std::vector<Item> items;
  do {
    // It only marks the place where extensions may add elements.
    if (!cursor.accept("$extension . *")) items.push_back(parse_item(cursor));
  } while (cursor.accept(",") && !cursor.sees("}"));
  return items;
}

void parse_clauses(Cursor& cursor, Select& select) {
  if (cursor.accept("where")) select.where = parse_condition(cursor);
  if (cursor.accept("group")) {
    cursor.expect("by");
    do {
      select.group_by.push_back(parse_value(cursor));
    } while (cursor.accept(","));
  }
  if (cursor.accept("having")) select.having = parse_condition(cursor);
}

/// What follows the FROM clause. The old form has its list before FROM.
Query parse_select_body(Cursor& cursor, Select select) {
  parse_associations(cursor, select);
  if (select.items.empty()) select.items = parse_select_list(cursor);
  parse_clauses(cursor, select);
  return {Operation::select, select.position, std::move(select)};
}

Query parse_select(Cursor& cursor) {
  if (cursor.accept("(")) {
    Query inner = parse_query(cursor);
    cursor.expect(")");
    return inner;
  }
  Select select{cursor.position()};
  cursor.expect("select");
  select.distinct = cursor.accept("distinct");
  if (!cursor.sees("from")) select.items = parse_items(cursor);
  cursor.expect("from");
  select.from = parse_from(cursor);
  return parse_select_body(cursor, std::move(select));
}

Query parse_added_select(Cursor& cursor) {
  if (!cursor.accept("(")) return parse_select_body(cursor, {cursor.position()});
  Query inner = parse_extension(cursor);
  cursor.expect(")");
  return inner;
}

std::optional<Operation> parse_set_operator(Cursor& cursor) {
  if (cursor.accept("union all")) return Operation::union_all;
  if (cursor.accept("union")) return Operation::union_distinct;
  if (cursor.accept("except")) return Operation::except;
  if (cursor.accept("intersect")) return Operation::intersect;
  return std::nullopt;
}

/// Set operators apply from left to right. A run of one kind of union becomes one operation.
Query parse_branches(Cursor& cursor, Query (*parse_branch)(Cursor&)) {
  Nesting nesting(cursor);
  Query result = parse_branch(cursor);
  while (true) {
    const Position position = cursor.position();
    const auto operation = parse_set_operator(cursor);
    if (!operation) break;
    if (*operation != result.operation || *operation == Operation::except || *operation == Operation::intersect) {
      nesting.deepen();
      Query combined{*operation, position};
      combined.branches.push_back(std::move(result));
      result = std::move(combined);
    }
    result.branches.push_back(parse_branch(cursor));
  }
  nesting.check(height(result, &Query::branches));
  return result;
}

}  // namespace

Association parse_association(Cursor& cursor) {
  const bool composition = cursor.take().spelling == "composition";
  Association association;
  association.cardinality = parse_association_cardinality(cursor, composition);
  association.to_parent = cursor.sees_name(1) && cursor.accept("parent");
  association.target = cursor.name("a table or a view");
  association.name = cursor.accept("as") ? cursor.name("an alias") : association.target;
  if (cursor.accept("on")) {
    association.on = parse_condition(cursor);
  } else if (!composition && !cursor.sees_any({";", "}"})) {
    // Only an abstract entity, whose elements end so, may leave the condition out.
    cursor.fail_expecting("`on`");
  }
  if (cursor.accept("with default filter")) association.default_filter = parse_condition(cursor);
  return association;
}

std::vector<Item> parse_select_list(Cursor& cursor) {
  cursor.expect("{");
  std::vector<Item> items = parse_items(cursor);
  if (!cursor.accept("}")) cursor.fail_expecting("`,` or `}`");
  return items;
}

Query parse_query(Cursor& cursor) { return parse_branches(cursor, parse_select); }

Query parse_projection(Cursor& cursor) {
  Select select{cursor.position()};
  select.from = parse_data_source(cursor);
  return parse_select_body(cursor, std::move(select));
}

Query parse_extension(Cursor& cursor) { return parse_branches(cursor, parse_added_select); }

}  // namespace spile::cds::syntax
