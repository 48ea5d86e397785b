#include "engine/expressions.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/objects.h"
#include "engine/view/definition.h"
#include "filter/predicate.h"

namespace spile {
namespace {

using Tree = nlohmann::json;

Error bad_expression(const std::string& sql, const std::string& why) {
  return usage_error(fmt("cannot use {}: {}", sql, why),
                     "an expression is DuckDB's SQL over the columns of one row, with a result that only they decide");
}

/// An expression as DuckDB's syntax tree.
class Expression {
 public:
  Expression(duck::Connection& connection, const std::string& sql)
      : connection_(connection),
        sql_(sql),
        statement_(Tree::parse(
            connection.value(fmt("SELECT json_serialize_sql({})", quote_text(fmt("SELECT ({}\n)", sql)))))) {
    if (statement_["error"] == true)
      throw bad_expression(sql, statement_.value("error_message", "it is no expression"));
  }

  Tree& root() { return statement_["statements"][0]["node"]["select_list"][0]; }

  /// Only this part of it, as text.
  std::string text_of(const Tree& part) {
    Tree statement = Tree::parse(connection_.value("SELECT json_serialize_sql('SELECT 1')"));
    statement["statements"][0]["node"]["select_list"][0] = part;
    return connection_.value(fmt("SELECT json_deserialize_sql({})", quote_text(statement.dump())))
        .substr(std::string_view("SELECT ").size());
  }

  /// Replaces each column by what `rename` makes of the parts of its name.
  void rename_columns(const std::function<std::string(const Strings&)>& rename) {
    visit(root(), [&](Tree& node) {
      if (node["class"] == "COLUMN_REF") node["column_names"] = Strings{rename(node["column_names"])};
    });
  }

  /// A target could not be kept equal to a value that also depends on other rows or on the moment.
  void refuse_unsteady() {
    Strings functions;
    visit(root(), [&](Tree& node) {
      const std::string kind = node["class"];
      if (contains({"SUBQUERY", "WINDOW", "STAR", "PARAMETER", "POSITIONAL_REFERENCE"}, kind))
        throw bad_expression(sql_, fmt("it has a {}", lower(kind)));
      if (kind == "FUNCTION" && node["is_operator"] == false)
        functions.push_back(lower(node["function_name"].get<std::string>()));
    });
    if (functions.empty()) return;
    const std::string unsteady = connection_.value(fmt(
        "SELECT function_name FROM duckdb_functions() WHERE function_name IN ({}) AND (function_type = 'aggregate' OR "
        "stability <> 'CONSISTENT' OR regexp_matches(function_name, "
        "'^(current_|local|spile_|get_?(variable|env)|ago?e?$|unnest$)'))",
        join(functions, ", ", quote_text)));
    if (!unsteady.empty()) throw bad_expression(sql_, fmt("the row alone does not decide the value of {}", unsteady));
  }

 private:
  static void visit(Tree& node, const std::function<void(Tree&)>& on_node) {
    if (node.is_object() && node.contains("class")) on_node(node);
    if (!node.is_structured()) return;
    for (Tree& child : node) visit(child, on_node);
  }

  duck::Connection& connection_;
  std::string sql_;
  Tree statement_;
};

Expression unqualified(duck::Connection& connection, const std::string& sql, const Table& table,
                       const Strings& table_names) {
  Expression expression(connection, sql);
  expression.rename_columns([&](const Strings& parts) {
    const auto is_table = [&](const std::string& name) { return same_name(name, parts[parts.size() - 2]); };
    if (parts.size() > 1 && std::ranges::none_of(table_names, is_table))
      throw bad_expression(sql, "the query has no table " + parts[parts.size() - 2]);
    return require_column(table.columns, parts.back(), table.name.display()).name;
  });
  expression.refuse_unsteady();
  return expression;
}

void bind_output(duck::Connection& connection, Output& output, const Table& table) {
  Expression expression(connection, output.sql);
  output.reads.clear();
  std::string row = "1";
  expression.rename_columns([&](const Strings& parts) {
    const Column& column = require_column(table.columns, parts.back(), table.name.display());
    if (!contains(output.reads, column.name)) {
      output.reads.push_back(column.name);
      row +=
          fmt(", CAST(NULL AS {}) AS {}", replicated_type(table, column).duckdb_name(), converted_field(column.name));
    }
    return converted_field(column.name);
  });
  if (expression.root()["class"] == "COLUMN_REF" && !output.name.empty()) return;

  const std::string sql = expression.text_of(expression.root());
  std::string type;
  try {
    type = connection.value(fmt("SELECT typeof({}) FROM (SELECT {})", sql, row));
  } catch (const Error& error) {
    throw bad_expression(output.sql, replace_all(split(error.what(), '\n')[0], "converted_c_", ""));
  }
  output.type = Type::of_duckdb(type);
  if (output.type.kind == Kind::unsupported)
    throw bad_expression(output.sql, fmt("no target takes its type {}; CAST it", type));
  // After a column was widened, the cast could round.
  output.bound =
      fmt("CASE WHEN typeof({0}) = {1} THEN CAST({0} AS {2}) ELSE {3} END", sql, quote_text(type),
          output.type.duckdb_name(),
          duck::fail_sql("'a column that an expression reads was dropped or changed'", "run the command again"));
}

bool is_filter(const std::string& text, const Table& table) {
  return best_effort([&] { std::ignore = filter::bind(filter::parse(text), table.columns, {}); });
}

void interpret_where(duck::Connection& connection, Definition& definition, const std::string& where, const Table& table,
                     const Strings& table_names) {
  if (is_filter(where, table)) {
    definition.where = trim(where);
    return;
  }
  Expression expression = unqualified(connection, where, table, table_names);
  const Tree& root = expression.root();
  Strings filters;
  Strings others;
  for (const Tree& part : root["type"] == "CONJUNCTION_AND" ? root["children"] : Tree::array({root})) {
    const std::string text = expression.text_of(part);
    (is_filter(text, table) ? filters : others).push_back(text);
  }
  definition.where = join(filters, " AND ");
  definition.condition.sql = join(others, " AND ");
}

}  // namespace

void interpret_query(SourceLink& source, Subscription& subscription, const std::vector<Output>& outputs,
                     const std::string& where, const Strings& table_names) {
  Definition& definition = subscription.definition;
  ObjectFinder finder(source.source());
  const ObjectName& object = subscription.object;
  const Table table =
      subscription.is_of_view
          ? resolve_view(finder.library(definition.cds_paths, object.schema), object.name, definition, true).table
          : finder.dictionary().describe(object);
  if (!subscription.is_of_view && table.client.empty()) definition.client.clear();
  duck::Connection& connection = source.run().duckdb();
  interpret_where(connection, definition, where, table, table_names);

  bool has_all = outputs.empty();
  bool is_plain = true;
  for (Output output : outputs) {
    if (output.sql == "*") {
      has_all = true;
    } else {
      Expression expression = unqualified(connection, output.sql, table, table_names);
      const Tree& root = expression.root();
      const std::string column = root["class"] == "COLUMN_REF" ? root["column_names"][0] : "";
      if (output.name.empty()) output.name = column;
      if (output.name.empty())
        throw usage_error(fmt("the expression {} has no name", output.sql), "add AS and the name of its target column");
      is_plain = is_plain && output.name == column;
      output.sql = expression.text_of(root);
    }
    definition.outputs.push_back(std::move(output));
  }
  bind_expressions(connection, definition, table);
  for (const Output& output : definition.outputs) {
    for (const std::string& name : output.reads) {
      if (!has_all && !contains(definition.columns, name)) definition.columns.push_back(name);
    }
  }
  if (is_plain && definition.condition.sql.empty()) definition.outputs.clear();
  for (const std::string& name : definition.condition.reads) {
    if (!has_all && !contains(definition.columns, name)) definition.columns.push_back(name);
  }
}

void bind_expressions(duck::Connection& connection, Definition& definition, const Table& table) {
  for (Output& output : definition.outputs) {
    if (output.sql != "*") bind_output(connection, output, table);
  }
  if (definition.condition.sql.empty()) return;
  bind_output(connection, definition.condition, table);
  if (definition.condition.type.kind != Kind::boolean)
    throw bad_expression(definition.condition.sql, "it is no condition");
}

}  // namespace spile
