#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/schema.h"

namespace spile::filter {

struct Literal {
  std::string text;
  bool quoted = true;
};

/// A condition on the stored values of one row. BETWEEN and the negated forms are spelled with these operations.
struct Predicate {
  enum class Operation : std::uint8_t { all, any, negation, comparison, in, like, is_null };

  Operation operation = Operation::all;  ///< `all` of nothing is true.
  std::vector<Predicate> operands;
  std::string column;
  std::string comparator;       ///< =, <>, <, <=, > or >=.
  std::vector<Literal> values;  ///< For LIKE: the pattern, then the escape character if there is one.

  static Predicate equals(std::string column, std::string value) {
    return {Operation::comparison, {}, std::move(column), "=", {{std::move(value)}}};
  }
};

/// Reads the text of a WHERE clause; an empty text is always true. Throws a usage error that points at the mistake.
Predicate parse(std::string_view text);

/// Gives each column its exact name and each literal the form of its column's stored values. Throws a usage error for
/// an unknown column or a literal that is no value of it. The functions below take only bound predicates.
Predicate bind(Predicate predicate, const Columns& columns, std::string_view owner);

/// DuckDB SQL over the fields of `columns`.
std::string to_sql(const Predicate& predicate, const Columns& columns);

Strings columns_used(const Predicate& predicate);

/// The conditions that must all hold for `predicate` to hold.
std::vector<Predicate> conjuncts(const Predicate& predicate);

}  // namespace spile::filter
