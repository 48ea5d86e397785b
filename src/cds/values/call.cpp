#include "cds/values/call.h"

#include <algorithm>

#include "cds/values/convert.h"

namespace spile::cds {
namespace values {
namespace {

/// An enumeration, such as #FAIL or #cdsboolean.true, without what comes before its value.
std::string bare_word(const std::string& text) {
  const std::size_t mark = text.find_last_of("#.");
  return std::string(without_trailing_blanks(text.substr(mark == std::string::npos ? 0 : mark + 1)));
}

Sql column_text(const Table& table, const std::string& column) {
  return as_text(column_value(require_column(table.columns, column, table.name.name)));
}

/// The rate types that TCURF may put in the place of another.
Sql alternative_rate_types(Environment& environment) {
  const Table factors = environment.look_up("TCURF", {"ABWCT"});
  return fmt("SELECT {} FROM {}", column_text(factors, "ABWCT"), table_sql(factors.name.name));
}

const std::vector<Function>& all_functions() {
  static const std::vector<Function> functions = [] {
    std::vector<Function> all;
    for (const auto& group : {text_functions(), number_functions(), time_functions(), amount_functions()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return functions;
}

}  // namespace

Call::Call(const Function& function, const std::vector<Argument>& arguments, Environment& environment)
    : name_(function.name), environment_(environment) {
  const Strings declared = function.parameters.empty() ? Strings() : split(function.parameters, ' ');
  const std::string usage = fmt("write {}({})", name_, join(declared, ", "));
  Strings names;
  for (const std::string& parameter : declared) names.push_back(replace_all(parameter, "?", ""));
  if (arguments.size() > names.size()) throw Error(fmt("{} has too many arguments", name_), usage);
  for (const Argument& argument : arguments) {
    const std::string parameter = argument.name.empty() ? names[arguments_.size()] : lower(argument.name);
    if (!contains(names, parameter)) throw Error(fmt("{} has no parameter {}", name_, argument.name), usage);
    if (has(parameter)) throw Error(fmt("{} is given {} twice", name_, parameter), usage);
    arguments_.push_back({parameter, argument.value});
  }
  for (const std::string& parameter : declared) {
    if (!parameter.ends_with('?') && !has(parameter)) throw Error(fmt("{} lacks its {}", name_, parameter), usage);
  }
}

bool Call::has(std::string_view parameter) const {
  return std::ranges::contains(arguments_, parameter, &Argument::name);
}

const Value& Call::any(std::string_view parameter) const {
  return arguments_.at(std::ranges::find(arguments_, parameter, &Argument::name) - arguments_.begin()).value;
}

Error Call::needs(std::string_view parameter, const std::string& wanted, const std::string& hint) const {
  const Value& value = any(parameter);
  const std::string given =
      value.constant ? fmt("'{}'", *value.constant) : fmt("a value of the type {}", display(value.type));
  return Error(fmt("the {} of {} must be {}, not {}", parameter, name_, wanted, given), hint);
}

Value Call::text(std::string_view parameter) const {
  const Value& value = any(parameter);
  if (family(value) != Family::text) throw needs(parameter, "a text", "cast it to abap.char");
  return value.type.code == "STRG" ? widen(value, {"SSTR"}) : value;
}

Value Call::number(std::string_view parameter) const {
  if (!is_numeric(any(parameter).type)) throw needs(parameter, "a number", "cast it to a numeric type");
  Value value = any(parameter);
  value.type.domain.clear();
  return value;
}

Value Call::exact_number(std::string_view parameter) const {
  Value value = exact_constant(number(parameter));
  if (family(value) == Family::binary_float) throw needs(parameter, "an integer or a decimal", "use fltp_to_dec");
  return value;
}

Sql Call::whole_number(std::string_view parameter) const {
  const Value& value = any(parameter);
  return widen(value.type.code == "NUMC" ? value : exact_number(parameter), standard_type("INT8")).sql;
}

Sql Call::digits(std::string_view parameter, const std::string& code) const {
  const Value& value = any(parameter);
  if (value.constant && family(value) == Family::integer) return quote_text(*value.constant);
  if (family(value) != Family::text && family(value) != family(DictionaryType{code}))
    throw needs(parameter, "a " + code);
  return value.sql;
}

const std::string& Call::literal(std::string_view parameter) const {
  if (!any(parameter).constant) throw needs(parameter, "a literal");
  return *any(parameter).constant;
}

int Call::literal_number(std::string_view parameter, int least, int greatest) const {
  const auto value = parse_integer(literal(parameter));
  if (!value || *value < least || *value > greatest) throw needs(parameter, fmt("from {} to {}", least, greatest));
  return static_cast<int>(*value);
}

std::string Call::choice(std::string_view parameter, const Strings& choices) const {
  std::string word = has(parameter) ? bare_word(literal(parameter)) : choices[0];
  if (!contains(choices, word)) throw needs(parameter, "one of " + join(choices, ", ", quote_text));
  return word;
}

bool Call::flag(std::string_view parameter, bool otherwise) const {
  if (!has(parameter)) return otherwise;
  const std::string word = choice(parameter, {"X", "true", "", "false"});
  return word == "X" || word == "true";
}

Value Call::client() const { return has("client") ? text("client") : environment_.client(); }

Sql Call::rules(const std::vector<abap::RuleTable>& tables, const std::optional<Sql>& rate_type) const {
  Strings queries;
  for (const abap::RuleTable& wanted : tables) {
    const Table table = environment_.look_up(wanted.name, wanted.columns);
    Strings fields = {quote_text(wanted.name)};
    for (const std::string& column : wanted.columns) fields.push_back(column_text(table, column));
    Sql condition = wanted.has_client && client().constant ? fmt("{} = {}", fields[1], client().sql) : "true";
    if (rate_type && wanted.name == "TCURR") {
      condition += fmt(" AND ({0} = {1} OR {0} IN ({2}))", column_text(table, "KURST"), *rate_type,
                       alternative_rate_types(environment_));
    }
    const std::string row =
        join(fields, ", ", [](const Sql& field) { return fmt("{}, chr({})", field, int{abap::Rules::field_end}); });
    queries.push_back(fmt("SELECT concat({}) AS rule FROM {} WHERE {}", row, table_sql(table.name.name), condition));
  }
  return fmt("(SELECT abap_rules(coalesce(string_agg(rule, chr({})), '')) FROM ({}))", int{abap::Rules::row_separator},
             join(queries, " UNION ALL "));
}

}  // namespace values

Value call(const std::string& name, const std::vector<Argument>& arguments, Environment& environment) {
  Strings names;
  for (const values::Function& function : values::all_functions()) {
    if (function.name == name) return function.compile(values::Call(function, arguments, environment));
    names.emplace_back(function.name);
  }
  const auto similar = nearest(name, names);
  throw Error(
      fmt("{} is not a built-in function", name),
      similar ? fmt("did you mean {}?", *similar) : "functions that are implemented in AMDP cannot be replicated");
}

}  // namespace spile::cds
