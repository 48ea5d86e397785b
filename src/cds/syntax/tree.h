#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cds/syntax/position.h"

/// What a CDS text says. Names keep their letter case, and nothing has been looked up.
namespace spile::cds::syntax {

/// Values by their full names in lower case, whether written dotted or nested: `a.b[0].c`. One without is "true".
using Annotations = std::map<std::string, std::string>;

/// The value of the annotation `name`; empty if there is none.
inline std::string annotation(const Annotations& annotations, const std::string& name) {
  const auto found = annotations.find(lower(name));
  return found == annotations.end() ? "" : found->second;
}

struct Name {
  std::string text;
  Position position;
};

struct TypeName {
  Name name;
  bool builtin = false;  ///< Written with `abap.`; otherwise a data element.
  int length = 0;
  int decimals = 0;
};

enum class Cardinality : std::uint8_t { unstated, to_one, to_many };
enum class JoinKind : std::uint8_t { inner, left, right, cross };

struct Expression;

/// One name of a path, with what is in its parentheses and brackets.
struct Step {
  Name name;
  std::vector<Expression> arguments;
  Cardinality cardinality = Cardinality::unstated;
  std::optional<JoinKind> join;
  std::vector<Expression> filter;  ///< At most one.
  std::string signature;           ///< Equal for steps whose arguments and filters are written alike.
};

using Path = std::vector<Step>;

struct Expression {
  enum class Form : std::uint8_t {
    path,
    projection,  ///< `$projection.text`
    parameter,
    session,
    text,
    number,
    typed_literal,
    enumeration,
    null,
    negate,
    arithmetic,  ///< `text` is the operator.
    cast,
    call,
    aggregate,
    choice,         ///< A searched CASE: pairs of a condition and a result, then the ELSE result if there is one.
    simple_choice,  ///< The same with the tested value first, and values for conditions.
    compare,        ///< This and those below are conditions. `text` is the comparator.
    between,
    like,  ///< The value, the pattern and perhaps the escape character.
    is_null,
    is_initial,
    negation,
    all_of,
    any_of,
  };

  Form form = Form::null;
  Position position;
  std::string text;
  std::vector<Expression> operands;
  Path path;
  std::optional<TypeName> type;
  std::string argument_name;  ///< If it is a named argument.
  bool distinct = false;
  bool preserving_type = false;

  [[nodiscard]] bool is_condition() const { return form >= Form::compare; }
};

/// What follows FROM: one entity or a path from it, or else a join of two sides.
struct From {
  Path path;
  std::string alias;
  JoinKind join = JoinKind::inner;
  std::vector<From> sides;
  std::optional<Expression> on;
};

struct Association {
  Name name;
  Name target;
  Cardinality cardinality = Cardinality::unstated;
  bool to_parent = false;
  std::optional<Expression> on;  ///< A composition has none: its child's association to the parent has it.
  std::optional<Expression> default_filter;
  Path redefined;  ///< The source's association, if this one only filters and redirects it.
};

/// An entry of a select list.
struct Item {
  Name name;  ///< Empty for an expression with no alias.
  Expression value;
  bool key = false;
  bool star = false;  ///< `*`, or `alias.*` with the alias as the value's path.
  bool is_virtual = false;
  bool localized = false;
  bool language = false;  ///< Annotated as the language of a text.
  std::string currency;   ///< The element that is annotated as the currency of this amount.
  std::optional<Name> redirected;
};

struct Select {
  Position position;
  bool distinct = false;
  From from;  ///< Empty in an extension.
  std::vector<Association> associations;
  std::vector<Item> items;
  std::optional<Expression> where;
  std::vector<Expression> group_by;
  std::optional<Expression> having;
};

struct Query {
  enum class Operation : std::uint8_t { select, union_all, union_distinct, except, intersect };

  Operation operation = Operation::select;
  Position position;
  Select select;
  std::vector<Query> branches;
};

struct Parameter {
  Name name;
  TypeName type;
  std::string system_field;  ///< The session value that it defaults to, such as #SYSTEM_DATE.
};

struct Definition {
  std::string kind;
  Name name;
  std::string extends;
  bool selectable = false;
  bool classic = false;  ///< A view that is not a view entity.
  Annotations annotations;
  std::vector<Parameter> parameters;
  std::vector<Name> element_names;  ///< A classic view's name list.
  Query query;
  std::string spelling;  ///< The whole text without comments, layout and letter case.
};

}  // namespace spile::cds::syntax
