#include "cds/sql/restriction.h"

#include "cds/sql/operations.h"

namespace spile::cds::sql {
namespace {

/// Putting definitions into one another can double a term at each level.
constexpr std::size_t max_term_bytes = 4000;

/// The stored value that a term is made from, as far as its order tells where the term's rows are.
struct Origin {
  Sql value;
  bool trimmed = false;    ///< The term is the value without its trailing blanks.
  bool cut = false;        ///< The term is any prefix of the value.
  bool defaulted = false;  ///< The term may be anything where the value is NULL.
};

std::optional<Origin> origin_of(std::string_view term) {
  term = unwrapped(term);
  if (is_field(term)) return Origin{Sql(term)};
  const std::optional<Call> call = as_call(term);
  if (!call) return std::nullopt;
  const std::string& function = call->function;
  std::optional<Origin> origin = origin_of(call->arguments.front());
  if (!origin) return std::nullopt;
  if (function == "cast") {
    if (origin->trimmed || origin->cut) return same_name(call->arguments.back(), "varchar") ? origin : std::nullopt;
    // DuckDB knows which casts keep the order, and moves those to the bounds.
    origin->value = fmt("TRY_CAST({} AS {})", origin->value, call->arguments.back());
  } else if (function == "abap_text") {
    origin->trimmed = true;
  } else if (function == "abap_substring" && call->arguments.at(1) == "1") {
    origin->cut = true;
  } else if (function == "coalesce") {
    origin->defaulted = true;
  } else {
    return std::nullopt;
  }
  return origin;
}

/// Conditions with constant bounds that every row of `table` meets if it satisfies `restriction`. DuckDB derives such
/// bounds from a join only for plain columns under plain equality, and ABAP text is compared without trailing blanks.
Strings bounds(Script& script, const TableState& table, const Restriction& restriction) {
  Strings measures = {Sql(any_row_sql)};
  std::vector<std::pair<Sql, Sql>> tests;  // What precedes and what follows each further measure.
  for (const Term& term : restriction.terms) {
    const std::optional<Origin> origin = origin_of(term.value);
    if (!origin) continue;
    const bool is_key = contains(table.key, replace_all(*fields_in(origin->value).begin(), "\"", ""));
    const bool null_matches = !is_key && (restriction.has_nulls || origin->defaulted);
    const Sql or_null = null_matches ? fmt(" OR {} IS NULL", origin->value) : "";
    measures.push_back(fmt("min({})", term.column));
    tests.emplace_back(origin->value + " >= ", or_null);
    if (origin->cut) continue;
    // A text with any number of blanks after it sorts before that text with a ! after it.
    measures.push_back(fmt("max({}{})", term.column, origin->trimmed ? " || '!'" : ""));
    tests.emplace_back(origin->value + " <= ", or_null);
  }
  Strings members;
  for (const Sql& measure : measures) members.push_back(fmt("m{} := {}", members.size(), measure));
  const Sql variable = script.remember(fmt("SELECT struct_pack({}) FROM {}", join(members, ", "), restriction.keys));
  Strings conditions = {variable + ".m0"};
  for (const auto& [before, after] : tests) {
    conditions.push_back(fmt("{}{}.m{}{}", before, variable, conditions.size(), after));
  }
  return conditions;
}

/// Few stored values end in a blank, and testing for one is several times faster than trimming.
Sql with_quick_trim(Sql term) {
  for (const std::string& field : fields_in(term)) {
    const Sql trimmed = fmt("abap_text({})", field);
    term = replace_all(term, trimmed, fmt("(CASE WHEN suffix({0}, ' ') THEN {1} ELSE {0} END)", field, trimmed));
  }
  return term;
}

std::optional<Sql> term_through(const Sql& term, const Replacements& values) {
  Replacements replacements;
  for (const std::string& slot : slots_in(term)) {
    const auto found = values.find(slot);
    if (found == values.end()) continue;
    const std::optional<Sql> value = fit_for_try(found->second);
    if (!value) return std::nullopt;
    replacements[slot] = *value;
  }
  Sql result = substitute(term, replacements);
  if (result.size() > max_term_bytes) return std::nullopt;
  return result;
}

}  // namespace

Names Restriction::slots() const {
  Names result;
  for (const Term& term : terms) result.merge(slots_in(term.value));
  return result;
}

Restriction Restriction::over(const Strings& slots) const {
  Restriction result = *this;
  std::erase_if(result.terms, [&](const Term& term) { return !all_among(slots_in(term.value), slots); });
  return result;
}

Sql Restriction::match() const {
  Strings conditions;
  for (const Term& term : terms) {
    // A term meets rows that the view drops before it evaluates the expression. TRY must be all of one side of a
    // join's comparison: DuckDB 1.5.1 reads out of bounds for one inside a CASE or a filter of several conditions.
    conditions.push_back(fmt("{} {} {}({})", term.column, has_nulls ? "IS NOT DISTINCT FROM" : "=",
                             can_fail(term.value) ? "TRY" : "", term.value));
  }
  return conjunction(conditions);
}

Names slots_in(const Restrictions& restrictions) {
  Names slots;
  for (const Restriction& restriction : restrictions) slots.merge(restriction.slots());
  return slots;
}

Restrictions over(const Restrictions& restrictions, const Strings& slots) {
  Restrictions result;
  for (const Restriction& restriction : restrictions) result.push_back(restriction.over(slots));
  return result;
}

Restriction restrict_to(Script& script, const Relation& rows, const Strings& values, const Strings& slots,
                        bool has_nulls) {
  Restriction result{.has_nulls = has_nulls};
  Strings columns;
  Strings conditions;
  for (std::size_t index = 0; index < values.size(); ++index) {
    result.terms.push_back({slots[index], fmt("key_{}", index + 1)});
    columns.push_back(fmt("{} AS {}", values[index], result.terms.back().column));
    if (!has_nulls) conditions.push_back(values[index] + " IS NOT NULL");
  }
  const Sql list = columns.empty() ? "true AS key_0" : join(columns, ", ");
  result.keys = script.store(fmt("SELECT DISTINCT {} FROM {} WHERE {}", list, rows, conjunction(conditions)));
  return result;
}

Restrictions through(Script& script, const Restrictions& restrictions, const Replacements& values) {
  Restrictions results;
  for (const Restriction& restriction : restrictions) {
    Restriction result{.keys = restriction.keys, .has_nulls = restriction.has_nulls};
    Restriction constants = result;
    for (const Term& term : restriction.terms) {
      const std::optional<Sql> value = term_through(term.value, values);
      if (!value) continue;
      const bool is_constant = slots_in(*value).empty() && fields_in(*value).empty();
      (is_constant ? constants : result).terms.push_back({*value, term.column});
    }
    // A constant, such as the one that tells the branches of a union apart, chooses among the keys instead.
    if (!constants.terms.empty()) {
      result.keys = script.define(fmt("SELECT * FROM {} WHERE {}", result.keys, constants.match()));
    }
    results.push_back(std::move(result));
  }
  return results;
}

Sql matching(const Relation& rows, const Restrictions& restrictions) {
  Sql result = rows;
  for (std::size_t index = 0; index < restrictions.size(); ++index) {
    const Restriction& restriction = restrictions[index];
    const Relation keys = restriction.terms.empty() ? fmt("(FROM {} LIMIT 1)", restriction.keys) : restriction.keys;
    result += fmt(" SEMI JOIN {} AS keys_{} ON {}", keys, index + 1, restriction.match());
  }
  return result;
}

Sql matching_stored(Script& script, const TableState& table, const Restrictions& restrictions) {
  Strings conditions;
  Restrictions joined;
  for (Restriction restriction : restrictions) {
    conditions.append_range(bounds(script, table, restriction));
    for (Term& term : restriction.terms) term.value = with_quick_trim(term.value);
    if (!restriction.terms.empty()) joined.push_back(std::move(restriction));
  }
  if (conditions.empty()) return table.rows;
  return matching(fmt("(FROM {} WHERE {})", table.rows, conjunction(conditions)), joined);
}

}  // namespace spile::cds::sql
