#include <algorithm>
#include <span>

#include "cds/syntax/grammar.h"

namespace spile::cds::syntax {
namespace {

using Form = Expression::Form;

// A parenthesis may open a value or a condition, so one grammar reads both and the callers check what they got.
Expression parse_either(Cursor& cursor);
Expression parse_sum(Cursor& cursor);

Expression as_value(Expression expression) {
  if (expression.is_condition()) throw TextError(expression.position, "expected a value, but found a condition");
  return expression;
}

Expression as_condition(const Cursor& cursor, Expression expression) {
  if (!expression.is_condition()) cursor.fail_expecting("a comparison");
  return expression;
}

Expression over(Form form, Position position, Expression operand) {
  Expression result{form, position};
  result.operands.push_back(std::move(operand));
  return result;
}

int parse_size(Cursor& cursor) {
  constexpr int max_size = 1'000'000;
  const auto size = cursor.sees(Token::Kind::number) ? parse_integer(cursor.peek().text) : std::nullopt;
  if (!size || *size > max_size) cursor.fail_expecting("a length");
  cursor.take();
  return static_cast<int>(*size);
}

Expression parse_text(Cursor& cursor) {
  if (!cursor.sees(Token::Kind::text)) cursor.fail_expecting("a text in quotes");
  const Token& token = cursor.take();
  return {Form::text, token.position, token.text};
}

bool sees_step_arguments(const Cursor& cursor, std::size_t ahead) {
  return cursor.sees("(", ahead) && cursor.sees_name(ahead + 1) && cursor.sees(":", ahead + 2);
}

void parse_step_arguments(Cursor& cursor, Step& step) {
  const std::size_t start = cursor.mark();
  cursor.expect("(");
  do {
    const Name name = cursor.name("a parameter's name");
    cursor.expect(":");
    step.arguments.push_back(parse_value(cursor));
    step.arguments.back().argument_name = name.text;
  } while (cursor.accept(","));
  cursor.expect(")");
  step.signature += cursor.spelling_since(start);
}

Cardinality parse_step_cardinality(Cursor& cursor) {
  if (cursor.sees("..", 1)) {
    cursor.take();
    cursor.take();
  }
  if (cursor.accept("1 :")) return Cardinality::to_one;
  if (cursor.accept("* :")) return Cardinality::to_many;
  const Cardinality cardinality = parse_cardinality_words(cursor);
  if (cardinality != Cardinality::unstated) cursor.expect(":");
  return cardinality;
}

void parse_step_attributes(Cursor& cursor, Step& step) {
  step.cardinality = parse_step_cardinality(cursor);
  if (cursor.accept("inner")) {
    step.join = JoinKind::inner;
  } else if (cursor.accept("left outer")) {
    step.join = JoinKind::left;
  }
  if (cursor.accept("where") || !cursor.sees("]")) {
    const std::size_t start = cursor.mark();
    step.filter.push_back(parse_condition(cursor));
    step.signature += fmt("[{}]", cursor.spelling_since(start));
  }
  cursor.expect("]");
}

Expression parse_case(Cursor& cursor) {
  Expression result{Form::choice, cursor.take().position};
  if (!cursor.sees("when")) {
    result.form = Form::simple_choice;
    result.operands.push_back(parse_value(cursor));
  }
  cursor.expect("when");
  do {
    result.operands.push_back(result.form == Form::choice ? parse_condition(cursor) : parse_value(cursor));
    cursor.expect("then");
    result.operands.push_back(parse_value(cursor));
  } while (cursor.accept("when"));
  if (cursor.accept("else")) result.operands.push_back(parse_value(cursor));
  cursor.expect("end");
  return result;
}

Expression parse_cast(Cursor& cursor) {
  const Position position = cursor.take().position;
  cursor.expect("(");
  Expression result = over(Form::cast, position, parse_value(cursor));
  cursor.expect("as");
  result.type = parse_type(cursor);
  result.preserving_type = cursor.accept("preserving type");
  cursor.expect(")");
  return result;
}

void parse_call_arguments(Cursor& cursor, Expression& call) {
  if (cursor.sees(")")) return;
  do {
    std::string name;
    if (cursor.sees("=>", 1)) {
      name = lower(cursor.word("an argument's name").text);
      cursor.take();
    }
    call.operands.push_back(parse_value(cursor));
    call.operands.back().argument_name = name;
  } while (cursor.accept(","));
}

Expression parse_call(Cursor& cursor) {
  const bool aggregate = cursor.sees_any({"min", "max", "sum", "avg", "count"});
  Expression result{aggregate ? Form::aggregate : Form::call, cursor.position(), cursor.peek().spelling};
  cursor.take();
  cursor.expect("(");
  if (!aggregate) {
    parse_call_arguments(cursor, result);
  } else if (result.text != "count" || !cursor.accept("*")) {
    result.distinct = !cursor.accept("all") && cursor.accept("distinct");
    result.operands.push_back(parse_value(cursor));
  }
  if (cursor.accept("as")) result.type = parse_type(cursor);
  cursor.expect(")");
  return result;
}

Expression parse_enumeration(Cursor& cursor) {
  const Token& token = cursor.take();
  // #DOMAIN.'value' is a literal that SAP checks against the domain's fixed values.
  if (cursor.accept(".")) return parse_text(cursor);
  return {Form::enumeration, token.position, upper(token.text)};
}

Expression parse_typed_literal(Cursor& cursor) {
  Expression result{Form::typed_literal, cursor.position()};
  result.type = parse_type(cursor);
  result.text = parse_text(cursor).text;
  return result;
}

Expression parse_reference(Cursor& cursor) {
  const Position position = cursor.position();
  if (cursor.accept_any({":", "$parameters ."})) return {Form::parameter, position, cursor.word("a parameter").text};
  if (cursor.accept("$session .")) return {Form::session, position, lower(cursor.word("a session variable").text)};
  if (cursor.accept("$projection .")) return {Form::projection, position, cursor.word("an element").text};
  Expression result{Form::path, position};
  result.path = parse_path(cursor, "a field or a value");
  if (!cursor.sees(".") || !cursor.sees(Token::Kind::enumeration, 1)) return result;
  cursor.take();
  return {Form::enumeration, position, result.path.back().name.text + "." + cursor.take().text};
}

Expression parse_primary(Cursor& cursor) {
  const Position position = cursor.position();
  if (cursor.accept("(")) {
    Expression inner = parse_either(cursor);
    cursor.expect(")");
    return inner;
  }
  if (cursor.sees(Token::Kind::text)) return parse_text(cursor);
  if (cursor.sees(Token::Kind::number)) return {Form::number, position, cursor.take().text};
  if (cursor.sees(Token::Kind::enumeration)) return parse_enumeration(cursor);
  if (cursor.accept("null")) return {Form::null, position};
  if (cursor.sees("case")) return parse_case(cursor);
  if (cursor.sees("cast")) return parse_cast(cursor);
  if (cursor.sees("abap .") && cursor.sees(Token::Kind::text, 3)) return parse_typed_literal(cursor);
  if (cursor.sees_name() && cursor.sees("(", 1) && !sees_step_arguments(cursor, 1)) return parse_call(cursor);
  return parse_reference(cursor);
}

Expression parse_signed(Cursor& cursor) {
  if (!cursor.sees_any({"-", "+"})) return parse_primary(cursor);
  const Nesting nesting(cursor);
  const Token& sign = cursor.take();
  if (sign.text == "+") return as_value(parse_signed(cursor));
  if (cursor.sees(Token::Kind::number)) return {Form::number, sign.position, "-" + cursor.take().text};
  return over(Form::negate, sign.position, as_value(parse_signed(cursor)));
}

int height(std::span<const Expression> expressions) {
  int most = 0;
  for (const Expression& expression : expressions) {
    most = std::max(most, height(expression.operands) + 1);
    for (const Step& step : expression.path)
      most = std::max({most, height(step.arguments) + 1, height(step.filter) + 1});
  }
  return most;
}

Expression parse_chain(Cursor& cursor, std::initializer_list<std::string_view> operators,
                       Expression (*parse_operand)(Cursor&)) {
  Expression result = parse_operand(cursor);
  if (!cursor.sees_any(operators)) return result;
  Nesting nesting(cursor);
  while (cursor.sees_any(operators)) {
    nesting.deepen();
    const Token& symbol = cursor.take();
    result = over(Form::arithmetic, symbol.position, as_value(std::move(result)));
    result.text = symbol.text;
    result.operands.push_back(as_value(parse_operand(cursor)));
  }
  nesting.check(height({&result, 1}));
  return result;
}

Expression parse_product(Cursor& cursor) { return parse_chain(cursor, {"*", "/"}, parse_signed); }
Expression parse_sum(Cursor& cursor) { return parse_chain(cursor, {"+", "-"}, parse_product); }

/// What follows IS, or the value before BETWEEN or LIKE, and their NOT.
void parse_test(Cursor& cursor, bool after_is, Expression& test) {
  if (after_is) {
    if (!cursor.sees_any({"null", "initial"})) cursor.fail_expecting("`null` or `initial`");
    test.form = cursor.take().spelling == "null" ? Form::is_null : Form::is_initial;
  } else if (cursor.accept("between")) {
    test.form = Form::between;
    test.operands.push_back(as_value(parse_sum(cursor)));
    cursor.expect("and");
    test.operands.push_back(as_value(parse_sum(cursor)));
  } else {
    cursor.expect("like");
    test.form = Form::like;
    test.operands.push_back(as_value(parse_primary(cursor)));
    if (cursor.accept("escape")) test.operands.push_back(as_value(parse_primary(cursor)));
  }
}

Expression parse_comparison(Cursor& cursor) {
  Expression left = parse_sum(cursor);
  const bool compares = cursor.sees_any({"=", "<>", "!=", "<", "<=", ">", ">="});
  if (!compares && !cursor.sees_any({"is", "between", "like", "not between", "not like"})) return left;
  Expression result = over(Form::compare, cursor.position(), as_value(std::move(left)));
  if (compares) {
    result.text = cursor.accept("!=") ? "<>" : cursor.take().text;
    result.operands.push_back(as_value(parse_sum(cursor)));
    return result;
  }
  const Position position = result.position;
  const bool after_is = cursor.accept("is");
  const bool negated = cursor.accept("not");
  parse_test(cursor, after_is, result);
  return negated ? over(Form::negation, position, std::move(result)) : std::move(result);
}

Expression parse_negation(Cursor& cursor) {
  if (!cursor.sees("not")) return parse_comparison(cursor);
  const Nesting nesting(cursor);
  const Position position = cursor.take().position;
  return over(Form::negation, position, as_condition(cursor, parse_negation(cursor)));
}

Expression parse_junction(Cursor& cursor, std::string_view keyword, Form form, Expression (*parse_operand)(Cursor&)) {
  Expression first = parse_operand(cursor);
  if (!cursor.sees(keyword)) return first;
  Expression result = over(form, cursor.position(), as_condition(cursor, std::move(first)));
  while (cursor.accept(keyword)) result.operands.push_back(as_condition(cursor, parse_operand(cursor)));
  return result;
}

Expression parse_conjunction(Cursor& cursor) { return parse_junction(cursor, "and", Form::all_of, parse_negation); }

Expression parse_either(Cursor& cursor) {
  const Nesting nesting(cursor);
  return parse_junction(cursor, "or", Form::any_of, parse_conjunction);
}

}  // namespace

Expression parse_value(Cursor& cursor) {
  const Nesting nesting(cursor);
  return as_value(parse_sum(cursor));
}

Expression parse_condition(Cursor& cursor) { return as_condition(cursor, parse_either(cursor)); }

TypeName parse_type(Cursor& cursor) {
  TypeName type;
  type.builtin = cursor.accept("abap .");
  type.name = cursor.name("a type");
  if (type.builtin && cursor.accept("(")) {
    type.length = parse_size(cursor);
    if (cursor.accept(",")) type.decimals = parse_size(cursor);
    cursor.expect(")");
  }
  return type;
}

Path parse_path(Cursor& cursor, std::string_view what) {
  Path path;
  do {
    if (std::ssize(path) == max_nesting) {
      throw TextError(cursor.position(), fmt("a path may have at most {} names", max_nesting));
    }
    Step step{path.empty() ? cursor.name(what) : cursor.word("a name")};
    if (sees_step_arguments(cursor, 0)) parse_step_arguments(cursor, step);
    if (cursor.accept("[")) parse_step_attributes(cursor, step);
    path.push_back(std::move(step));
  } while (!cursor.sees(Token::Kind::enumeration, 1) && cursor.accept("."));
  return path;
}

Cardinality parse_cardinality_words(Cursor& cursor) {
  if (!cursor.sees_any({"to one", "to many", "to exact one"}) &&
      !cursor.sees_any({"one to", "many to", "exact one to"})) {
    return Cardinality::unstated;
  }
  cursor.accept_any({"one", "many", "exact one"});
  cursor.expect("to");
  if (cursor.accept("many")) return Cardinality::to_many;
  cursor.accept("exact");
  cursor.expect("one");
  return Cardinality::to_one;
}

}  // namespace spile::cds::syntax
