#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abap/types.h"
#include "cds/catalog.h"
#include "cds/plan.h"

/// ABAP's types and operations as DuckDB SQL. A function here throws an Error without a position when its operands
/// do not suit it; the compiler adds the position.
namespace spile::cds {

/// A typed expression. Text never has trailing blanks, unless it is a STRING or a literal; dates and times are their
/// stored digits. NULL is SQL's until final_value().
struct Value {
  Sql sql;  ///< Safe as an operand: a slot, a literal, a call, or in parentheses. Its type is storage_type(type).
  abap::DictionaryType type;
  std::optional<std::string> constant;  ///< The text of a literal, a parameter or an enumeration such as #FAIL.
};

/// What functions need of the compiler.
class Environment {
 public:
  virtual ~Environment() = default;

  /// Notes that the view looks up `columns` of `table`, in all clients, and returns its description; the SQL reads it
  /// as table_sql(its name). Throws if it is missing.
  virtual Table look_up(const std::string& table, const Strings& columns) = 0;
  /// The chosen client; throws if there is none.
  virtual Value client() = 0;
  /// now_sql, and notes that the view reads it.
  virtual Sql now() = 0;
  /// The given value of `$session.name`; throws if there is none.
  virtual Value session(const std::string& name) = 0;
  [[nodiscard]] virtual bool in_view_entity() const = 0;
};

Type storage_type(const abap::DictionaryType& type);

/// The type `abap.name(length, decimals)`; a number that was left out is 0.
abap::DictionaryType builtin_type(const std::string& name, int length, int decimals);

/// A column of a table, over its field. A column that the dictionary lacks gets the nearest ABAP type.
Value column_value(const Column& column);

Value text_literal(const std::string& text);
Value number_literal(const std::string& text);
/// A typed literal, or what the user gave for a parameter or a session value.
Value typed_literal(const abap::DictionaryType& type, const std::string& text);
Value null_value();

/// `operation` is +, -, * or /.
Value arithmetic(char operation, const Value& left, const Value& right, Environment& environment);
Value negate(const Value& operand);
Value cast(const Value& operand, const abap::DictionaryType& type, bool preserving_type);

/// The type of a CASE, a COALESCE or a comparison over `values`.
abap::DictionaryType common_type(const std::vector<Value>& values);
/// `value` as a `type` that common_type() or a union's first branch chose. Nothing is cut: what does not fit fails.
Value widen(const Value& value, const abap::DictionaryType& type);

/// `comparator` is =, <>, <, <=, > or >=.
Sql compare(const Value& left, const std::string& comparator, const Value& right);
/// Whether comparing the two types for equality is DuckDB's plain = on their SQL.
bool compares_plainly(const abap::DictionaryType& left, const abap::DictionaryType& right);
Sql like(const Value& value, const std::string& pattern, const std::string& escape);
Sql is_initial(const Value& value);

struct Argument {
  std::string name;  ///< Empty for a positional one.
  Value value;
};

/// A built-in function other than an aggregate, coalesce included; `name` is in lower case. For fltp_to_dec use cast().
/// get_numeric_value and curr_to_decfloat_amount shift a CURR by its currency key, which only the compiler knows: it
/// adds that as an argument named `currency`. The ALL of replace_regexpr is the text literal 'ALL'.
Value call(const std::string& name, const std::vector<Argument>& arguments, Environment& environment);

/// min, max, sum, avg or count; `argument` is empty for count(*), `as_type` is that of avg(... as ...). The SQL holds
/// the aggregate call, and is the value of one definition of an aggregate node.
Value aggregate(const std::string& name, const std::optional<Value>& argument, bool distinct,
                const std::optional<abap::DictionaryType>& as_type);

/// `value` with NULL as its type's initial value, as a view hands it over.
Value final_value(const Value& value);
/// The column of a plan that holds values of `type`.
Column element_column(const std::string& name, const abap::DictionaryType& type);

}  // namespace spile::cds
