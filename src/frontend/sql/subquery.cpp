#include "frontend/sql/subquery.h"

#include <nlohmann/json.hpp>

namespace spile::sql {
namespace {

using Tokens = std::span<const Token>;

[[noreturn]] void refuse_clause(const Cursor& cursor, const std::string& clause) {
  cursor.refuse(cursor.peek(), fmt("a subscription's query cannot have {}", clause),
                "it takes columns, expressions and WHERE over one virtual table; join, group and unite in a CDS view, "
                "and sort or limit when you read the target");
}

void refuse_other_clauses(const Cursor& cursor) {
  const Token& token = cursor.peek();
  const Token& next = cursor.peek(1);
  if (token.is_any({"GROUP", "ORDER"}) && next.is("BY")) refuse_clause(cursor, upper(token.source) + " BY");
  if (token.is_any({"HAVING", "QUALIFY", "WINDOW", "LIMIT", "OFFSET", "FETCH", "UNION", "INTERSECT", "EXCEPT"}) ||
      (token.is("MINUS") && next.is_any({"SELECT", "("})))
    refuse_clause(cursor, upper(token.source));
}

void refuse_join(const Cursor& cursor) {
  if (cursor.peek().is_any({",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "SEMI", "ANTI", "ASOF"}))
    refuse_clause(cursor, "a join");
}

/// Up to the comma, FROM or closing bracket that ends it.
Tokens take_expression(Cursor& cursor, const std::string& what) {
  const Token* begin = &cursor.peek();
  std::string closers;
  for (Token last; !cursor.at_end(); last = cursor.take()) {
    const Token& token = cursor.peek();
    if (last.is(".") && token.is_name()) continue;
    if (token.is("SELECT") || (token.is("FROM") && last.is("("))) refuse_clause(cursor, "a query inside it");
    if (closers.empty()) {
      if (token.is_any({",", ")"}) || (token.is("FROM") && !last.is("DISTINCT"))) break;
      refuse_other_clauses(cursor);
    }
    if (token.is_any({"(", "[", "{"})) closers += token.is("(") ? ')' : (token.is("[") ? ']' : '}');
    if (!token.is_any({")", "]", "}"})) continue;
    if (!closers.ends_with(token.source)) cursor.refuse(token, "this bracket closes nothing", "pair the brackets");
    closers.pop_back();
  }
  if (begin == &cursor.peek()) cursor.fail(what);
  return {begin, &cursor.peek()};
}

/// Whether `last` names the value that ends with `before`, although no AS is between them.
bool is_bare_alias(const Token& before, const Token& last) {
  const bool needs_more = before.kind == Token::Kind::symbol
                              ? !before.is_any({")", "]", "}"})
                              : before.is_any({"AND", "OR", "NOT", "IS", "IN", "LIKE", "ILIKE", "GLOB", "TO", "ESCAPE",
                                               "FROM", "COLLATE", "ZONE", "EXCLUDE", "INTERVAL"});
  // As in 1e5, whose exponent is a word here.
  const bool is_attached = before.kind == Token::Kind::number && before.source.end() == last.source.begin();
  return !needs_more && !is_attached &&
         !last.is_any({"END",    "NULL",    "TRUE",   "FALSE",   "ISNULL", "NOTNULL", "PRECISION", "ZONE",
                       "YEAR",   "YEARS",   "MONTH",  "MONTHS",  "DAY",    "DAYS",    "HOUR",      "HOURS",
                       "MINUTE", "MINUTES", "SECOND", "SECONDS", "WEEK",   "WEEKS"});
}

Json parse_output(Cursor& cursor) {
  Tokens item = take_expression(cursor, "a column or an expression");
  std::string name;
  if (item.size() > 1 && item.back().is_name()) {
    const Token& before = item[item.size() - 2];
    if ((before.is("AS") && item.size() > 2) || is_bare_alias(before, item.back())) {
      name = item.back().value();
      item = item.first(item.size() - (before.is("AS") && item.size() > 2 ? 2 : 1));
    }
  }
  const bool is_star = item.size() == 3 && item[1].is(".") && item[2].is("*");
  return {{"sql", is_star ? "*" : Cursor::spelling(item)}, {"name", name}};
}

}  // namespace

Json parse_subquery(Cursor& cursor) {
  cursor.expect("(");
  const Token* first = &cursor.peek();
  cursor.expect("SELECT");
  if (cursor.peek().is("DISTINCT")) refuse_clause(cursor, "DISTINCT");
  if (cursor.peek().is("TOP") && cursor.peek(1).kind == Token::Kind::number) refuse_clause(cursor, "TOP");
  if (cursor.peek().is("ALL")) cursor.take();
  Json outputs = Json::array({parse_output(cursor)});
  while (cursor.accept(",")) outputs.push_back(parse_output(cursor));

  cursor.expect("FROM");
  if (cursor.peek().is("(")) refuse_clause(cursor, "a query inside it");
  const std::string table = cursor.own_name_in_schema("a virtual table");
  std::string alias = table;
  refuse_join(cursor);
  refuse_other_clauses(cursor);
  if (cursor.accept("AS") || (cursor.peek().is_name() && !cursor.peek().is("WHERE"))) alias = cursor.name("an alias");
  refuse_join(cursor);
  refuse_other_clauses(cursor);

  const std::string where = cursor.accept("WHERE") ? Cursor::spelling(take_expression(cursor, "a condition")) : "";
  const std::string text(first->source.begin(), cursor.peek().source.begin());
  cursor.expect(")");
  return {{"table", table}, {"text", trim(text)}, {"alias", alias}, {"outputs", outputs}, {"where", where}};
}

}  // namespace spile::sql
