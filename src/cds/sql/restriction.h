#pragma once

#include <string>
#include <vector>

#include "cds/delta.h"
#include "cds/sql/expression.h"
#include "cds/sql/script.h"

namespace spile::cds::sql {

struct Term {
  Sql value;           ///< Over a node's slots, and fit_for_try().
  std::string column;  ///< Of the restriction's keys.
};

/// Asks for the rows whose terms all equal the columns of some row of `keys`, where NULL equals NULL. With no terms,
/// it asks for all rows if `keys` has any, and else for none.
struct Restriction {
  Relation keys;
  std::vector<Term> terms;
  bool has_nulls = true;  ///< False if no key holds a NULL.

  [[nodiscard]] Names slots() const;
  /// The weaker restriction that has only the terms over `slots`.
  [[nodiscard]] Restriction over(const Strings& slots) const;
  /// The terms as the condition of a join of rows and keys, or as a filter on keys if all are constant.
  [[nodiscard]] Sql match() const;
};

/// A row must satisfy all of them.
using Restrictions = std::vector<Restriction>;

Names slots_in(const Restrictions& restrictions);
Restrictions over(const Restrictions& restrictions, const Strings& slots);

/// Stores the distinct values that `rows` has for `values`, and asks for the rows that have them in `slots`. Unless
/// `has_nulls`, NULL equals nothing, as in a join.
Restriction restrict_to(Script& script, const Relation& rows, const Strings& values, const Strings& slots,
                        bool has_nulls);

/// `restrictions` for the input of a node that defines slots as `values`. May ask for more rows than they do.
Restrictions through(Script& script, const Restrictions& restrictions, const Replacements& values);

/// What follows FROM to keep those of `rows` that satisfy `restrictions`.
Sql matching(const Relation& rows, const Restrictions& restrictions);

/// The same for the stored rows of `table`, with terms over its fields. It lets DuckDB skip the row groups that cannot
/// hold such a row.
Sql matching_stored(Script& script, const TableState& table, const Restrictions& restrictions);

}  // namespace spile::cds::sql
