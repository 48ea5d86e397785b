#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "cds/plan.h"

/// What can be told about a plan's SQL expressions from their tokens. Text literals are never looked into.
namespace spile::cds::sql {

using Names = std::set<std::string>;
using Replacements = std::map<std::string, Sql>;

Names operator+(Names left, const Names& right);
/// Those of `names` that are in `list`.
Names among(const Names& names, const Strings& list);
bool all_among(const Names& names, const Strings& list);

/// All words and quoted names, the latter with their quotes.
Names names_in(std::string_view sql);
Names slots_in(std::string_view sql);
Names fields_in(std::string_view sql);
bool is_slot(std::string_view sql);
bool is_field(std::string_view sql);

/// `sql` with each name replaced by its expression.
Sql substitute(std::string_view sql, const Replacements& replacements);

/// `sql` without parentheses around all of it.
std::string_view unwrapped(std::string_view sql);
/// How deep its parentheses go.
int nesting(std::string_view sql);

struct Call {
  std::string function;  ///< In lower case.
  Strings arguments;     ///< CAST has two: the operand and the type.
};

/// Empty unless all of `sql` is one call.
std::optional<Call> as_call(std::string_view sql);

/// Conditions that all hold exactly when `condition` does; none for `true`.
Strings conjuncts(std::string_view condition);
Sql conjunction(const Strings& conditions);
/// The two operands if all of `condition` is one comparison; otherwise none.
Strings comparison_operands(std::string_view condition);

bool has_subquery(std::string_view sql);
/// False only if no row can make `sql` raise an error.
bool can_fail(std::string_view sql);
/// An expression that TRY accepts, and that equals `sql` wherever that raises no error. Empty for a subquery.
std::optional<Sql> fit_for_try(std::string_view sql);

}  // namespace spile::cds::sql
