#include "cds/resolve/view.h"

#include <algorithm>

#include "cds/resolve/expression.h"

namespace spile::cds::resolve {
namespace {

const std::string* find_option(const std::map<std::string, std::string>& options, const std::string& name) {
  const auto found = std::ranges::find_if(options, [&](const auto& option) { return same_name(option.first, name); });
  return found == options.end() ? nullptr : &found->second;
}

const syntax::Parameter& require_parameter(const syntax::Definition& view, const std::string& name) {
  for (const syntax::Parameter& parameter : view.parameters) {
    if (same_name(parameter.name.text, name)) return parameter;
  }
  throw Error(fmt("{} has no parameter {}", view.name.text, name));
}

abap::DictionaryType session_type(const std::string& name) {
  if (name == "system_language") return builtin_type("lang", 0, 0);
  if (name == "system_date" || name == "user_date") return builtin_type("dats", 0, 0);
  if (name == "system_time") return builtin_type("tims", 0, 0);
  if (name == "user") return builtin_type("char", 12, 0);
  if (name == "user_timezone" || name == "system_timezone") return builtin_type("char", 6, 0);
  if (name == "bs_instance_id" || name == "bs_zone_id") return builtin_type("sstring", 255, 0);
  throw Error(fmt("there is no session variable {}", name));
}

Value given_value(const abap::DictionaryType& type, const std::string& text, const std::string& option) {
  try {
    return typed_literal(type, text);
  } catch (const Error& error) {
    throw usage_error(fmt("{}: {}", option, error.what()), error.hint());
  }
}

}  // namespace

View::View(Compilation& compilation, const syntax::Definition& definition, View* user,
           std::span<const syntax::Expression> arguments)
    : compilation_(compilation), definition_(definition), user_(user), arguments_(arguments) {
  check_use();
  for (const syntax::Expression& argument : arguments) {
    syntax::at(argument.position, [&] { require_parameter(definition, argument.argument_name); });
  }
}

void View::check_use() const {
  if (!definition_.selectable) {
    const std::string needed = user_ == nullptr ? "" : ", needed by " + user_->chain();
    throw Error(fmt("cannot replicate the {} {}{}", definition_.kind, name(), needed),
                "only views that select from tables and from other such views can be replicated");
  }
  int depth = 1;
  for (const View* user = user_; user != nullptr; user = user->user_, ++depth) {
    if (same_name(user->name(), name())) throw Error(fmt("{} depends on itself, in the cycle {}", name(), chain()));
  }
  if (depth > max_stacked_views) throw Error(fmt("views are stacked more than {} levels deep", max_stacked_views));
}

std::string View::chain() const { return user_ == nullptr ? name() : user_->chain() + " -> " + name(); }

Error View::missing(const std::string& what, const std::string& hint) const {
  return Error(fmt("cannot find {}, needed by {}", what, chain()), hint);
}

void View::require_client_handling(const Table& table) const {
  if (syntax::annotation(definition_.annotations, "ClientDependent") == "false") {
    throw Error(fmt("{} reads all clients of {}, as it has @ClientDependent: false", name(), table.name.name),
                "a view is replicated for one client: give a copy without that annotation with --cds");
  }
  if (user_ != nullptr) user_->require_client_handling(table);
}

abap::DictionaryType View::type(const syntax::TypeName& type) {
  return syntax::at(type.name.position, [&] {
    if (type.builtin) return builtin_type(lower(type.name.text), type.length, type.decimals);
    if (const auto* element = compilation_.data_element(type.name.text)) return *element;
    throw missing("the data element " + type.name.text, "give its abapGit file with --cds");
  });
}

Value View::parameter(const std::string& name) {
  const syntax::Parameter& declared = require_parameter(definition_, name);
  return user_ == nullptr ? given_parameter(declared) : passed_parameter(declared);
}

Value View::passed_parameter(const syntax::Parameter& parameter) {
  for (const syntax::Expression& argument : arguments_) {
    if (!same_name(argument.argument_name, parameter.name.text)) continue;
    const abap::DictionaryType wanted = type(parameter.type);
    const Value value = evaluate(argument, {*user_});
    return syntax::at(argument.position, [&] {
      return value.constant ? typed_literal(wanted, *value.constant) : cast(value, wanted, false);
    });
  }
  throw Error(fmt("{} passes no value for the parameter {} of {}", user_->name(), parameter.name.text, name()));
}

Value View::given_parameter(const syntax::Parameter& parameter) {
  const std::string& parameter_name = parameter.name.text;
  const abap::DictionaryType wanted = type(parameter.type);
  const std::string option = "--parameter " + parameter_name;
  if (const auto* text = find_option(compilation_.options().parameters, parameter_name)) {
    return given_value(wanted, *text, option);
  }
  if (parameter.system_field.starts_with('#'))
    return cast(session(lower(parameter.system_field.substr(1))), wanted, false);
  return not_given(wanted, "the parameter " + parameter_name, option);
}

Value View::not_given(const abap::DictionaryType& type, const std::string& what, const std::string& option) const {
  if (compilation_.options().describe_only) return {fmt("CAST(NULL AS {})", storage_type(type).duckdb_name()), type};
  throw usage_error(fmt("{} needs a value for {}", chain(), what), fmt("give it with {}=VALUE", option));
}

Table View::look_up(const std::string& table, const Strings& columns) {
  const Table* found = compilation_.table(table);
  if (found == nullptr) throw missing("the table " + table, "a function of the view reads it from the source");
  compilation_.note_look_up(*found, columns);
  return *found;
}

Value View::client() {
  const Options& options = compilation_.options();
  if (options.client.empty() && !options.describe_only) {
    throw usage_error(fmt("{} is client-dependent, and no client was chosen", chain()),
                      "choose one with --client, such as --client 100");
  }
  return given_value(builtin_type("clnt", 0, 0), options.client.empty() ? "000" : options.client, "--client");
}

Sql View::now() {
  compilation_.note_time();
  return Sql(now_sql);
}

Value View::session(const std::string& name) {
  if (name == "client") return client();
  const abap::DictionaryType wanted = session_type(name);
  const std::string option = "--session " + name;
  if (const auto* text = find_option(compilation_.options().session, name)) return given_value(wanted, *text, option);
  if (name == "system_time") return {fmt("strftime({}, '%H%M%S')", now()), wanted};
  if (name != "system_date" && name != "user_date") return not_given(wanted, "$session." + name, option);
  compilation_.note_date();
  return {Sql(today_sql), wanted};
}

}  // namespace spile::cds::resolve
