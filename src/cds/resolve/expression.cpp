#include "cds/resolve/expression.h"

#include <utility>

namespace spile::cds::resolve {
namespace {

using syntax::Expression;
using Form = Expression::Form;

Value evaluate_argument(const Expression& argument, const Scope& scope) {
  if (argument.form == Form::enumeration && argument.text.starts_with('#')) return text_literal(argument.text);
  const bool keyword_all = argument.argument_name == "occurrence" && argument.path.size() == 1 &&
                           same_name(argument.path[0].name.text, "all");
  return keyword_all ? text_literal("ALL") : evaluate(argument, scope);
}

Value evaluate_call(const Expression& expression, const Scope& scope) {
  const bool converts = expression.text == "fltp_to_dec";
  if (converts != expression.type.has_value() || (converts && expression.operands.size() != 1)) {
    throw Error("only fltp_to_dec takes a type, as in fltp_to_dec(value as abap.dec(10,2))");
  }
  if (converts) return cast(evaluate(expression.operands[0], scope), scope.view.type(*expression.type), false);

  std::vector<Argument> arguments;
  for (const Expression& operand : expression.operands) {
    arguments.push_back({operand.argument_name, evaluate_argument(operand, scope)});
  }
  const bool shifts = expression.text == "get_numeric_value" || expression.text == "curr_to_decfloat_amount";
  if (shifts && arguments.size() == 1 && arguments[0].value.type.code == "CURR" && scope.currency) {
    if (const auto currency = scope.currency(expression.operands[0])) arguments.push_back({"currency", *currency});
  }
  return call(expression.text, arguments, scope.view);
}

Value evaluate_choice(const Expression& expression, const Scope& scope) {
  std::span<const Expression> operands = expression.operands;
  std::optional<Value> tested;
  if (expression.form == Form::simple_choice) {
    tested = evaluate(operands[0], scope);
    operands = operands.subspan(1);
  }
  Strings conditions;
  std::vector<Value> results;
  for (; operands.size() >= 2; operands = operands.subspan(2)) {
    const Expression& test = operands[0];
    conditions.push_back(syntax::at(test.position, [&] {
      return tested ? compare(*tested, "=", evaluate(test, scope)) : evaluate_condition(test, scope);
    }));
    results.push_back(evaluate(operands[1], scope));
  }
  if (!operands.empty()) results.push_back(evaluate(operands[0], scope));

  const abap::DictionaryType type = common_type(results);
  Sql sql = "(CASE";
  for (std::size_t index = 0; index < results.size(); ++index) {
    sql += index < conditions.size() ? fmt(" WHEN {} THEN ", conditions[index]) : " ELSE ";
    sql += widen(results[index], type).sql;
  }
  return {sql + " END)", type};
}

Value evaluate_form(const Expression& expression, const Scope& scope) {
  const auto operand = [&](std::size_t index) { return evaluate(expression.operands[index], scope); };
  switch (expression.form) {
    case Form::path:
    case Form::projection:
      if (!scope.field) throw Error("a field cannot be used here");
      return scope.field(expression);
    case Form::parameter:
      return scope.view.parameter(expression.text);
    case Form::session:
      return scope.view.session(expression.text);
    case Form::text:
      return text_literal(expression.text);
    case Form::number:
      return number_literal(expression.text);
    case Form::typed_literal:
      return typed_literal(scope.view.type(*expression.type), expression.text);
    case Form::null:
      return null_value();
    case Form::negate:
      return negate(operand(0));
    case Form::arithmetic: {
      // In this order, so that every compiler numbers the slots alike.
      const Value left = operand(0);
      return arithmetic(expression.text[0], left, operand(1), scope.view);
    }
    case Form::cast:
      return cast(operand(0), scope.view.type(*expression.type), expression.preserving_type);
    case Form::call:
      return evaluate_call(expression, scope);
    case Form::choice:
    case Form::simple_choice:
      return evaluate_choice(expression, scope);
    case Form::enumeration:
      throw Error(fmt("the enumerated constant {} is not supported", expression.text), "write its value as a literal");
    default:
      throw Error(fmt("{} cannot be used here", expression.text), "aggregates belong in the select list or in HAVING");
  }
}

std::string constant_text(const Value& value) {
  if (!value.constant) throw Error("the pattern and the escape character of LIKE must be literals");
  return *value.constant;
}

Sql evaluate_test(const Expression& test, const Scope& scope) {
  std::vector<Value> values;
  for (const Expression& operand : test.operands) values.push_back(evaluate(operand, scope));
  switch (test.form) {
    case Form::between:
      return fmt("{} AND {}", compare(values[0], ">=", values[1]), compare(values[0], "<=", values[2]));
    case Form::like:
      return like(values[0], constant_text(values[1]), values.size() > 2 ? constant_text(values[2]) : "");
    case Form::is_null:
      return values[0].sql + " IS NULL";
    case Form::is_initial:
      return is_initial(values[0]);
    default:
      return compare(values[0], test.text, values[1]);
  }
}

Sql evaluate_logic(const Expression& condition, const Scope& scope) {
  const auto operand = [&](const Expression& part) { return evaluate_condition(part, scope); };
  if (condition.form == Form::negation) return "NOT " + operand(condition.operands[0]);
  if (condition.form == Form::all_of) return join(condition.operands, " AND ", operand);
  if (condition.form == Form::any_of) return join(condition.operands, " OR ", operand);
  return evaluate_test(condition, scope);
}

/// Runs `work` for one level of an expression, which gets any Error's position. Reuse can double the SQL at each
/// level, hence the limit on its size.
template <typename Work>
Value one_level(const Expression& expression, Compilation& compilation, const Work& work) {
  return syntax::at(expression.position, [&] {
    compilation.enter_expression();
    Value value = work();
    compilation.leave_expression();
    if (value.sql.size() <= max_expression_bytes) return value;
    throw Error(fmt("the SQL of this expression exceeds {} MiB", max_expression_bytes >> 20),
                "move a part of it into a view of its own");
  });
}

}  // namespace

Value evaluate(const Expression& expression, const Scope& scope) {
  return one_level(expression, scope.view.compilation(), [&] {
    const auto grouped = scope.grouped ? scope.grouped(expression) : std::nullopt;
    return grouped ? *grouped : evaluate_form(expression, scope);
  });
}

Sql evaluate_condition(const Expression& condition, const Scope& scope) {
  const auto work = [&] { return Value{fmt("({})", evaluate_logic(condition, scope))}; };
  return one_level(condition, scope.view.compilation(), work).sql;
}

void for_each_part(const Expression& expression, const std::function<void(const Expression&)>& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) for_each_part(operand, visit);
}

bool has_aggregate(const Expression& expression) {
  bool found = false;
  for_each_part(expression, [&](const Expression& part) { found = found || part.form == Form::aggregate; });
  return found;
}

}  // namespace spile::cds::resolve
