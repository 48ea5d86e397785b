#include "cds/sql/table_reads.h"

#include <algorithm>

namespace spile::cds::sql {
namespace {

/// Each adds two joins to a statement.
constexpr std::size_t max_reused_reads = 3;

bool is_never_null(std::string_view term, const TableState& table) {
  const std::optional<Call> call = as_call(term);
  if (call) return call->function == "abap_text" && is_never_null(unwrapped(call->arguments.front()), table);
  return std::ranges::any_of(table.key, [&](const std::string& field) { return term == quote_name(field); });
}

/// A view's key is a table's key with a default that it never takes. Without that, equal terms have equal texts.
Sql without_idle_default(std::string_view term, const TableState& table) {
  term = unwrapped(term);
  const std::optional<Call> call = as_call(term);
  if (!call || call->function != "coalesce") return Sql(term);
  const Sql value = without_idle_default(call->arguments.front(), table);
  return is_never_null(value, table) ? value : Sql(term);
}

/// A query for the keys of `wanted` that ask for rows outside `known`. Empty unless `wanted` has all its terms.
std::optional<Sql> keys_outside(const Restriction& wanted, const Restriction& known) {
  Strings conditions;
  for (const Term& term : known.terms) {
    const auto same = std::ranges::find(wanted.terms, term.value, &Term::value);
    if (same == wanted.terms.end()) return std::nullopt;
    conditions.push_back(
        fmt("wanted.{} {} known.{}", same->column, known.has_nulls ? "IS NOT DISTINCT FROM" : "=", term.column));
  }
  return fmt("FROM {} AS wanted ANTI JOIN {} AS known ON {}", wanted.keys, known.keys, conjunction(conditions));
}

}  // namespace

Relation TableReads::rows(Restrictions restrictions) {
  if (std::ranges::all_of(restrictions, [](const Restriction& one) { return one.terms.empty(); }))
    return script_.define("FROM " + matching_stored(script_, table_, restrictions));
  for (Restriction& restriction : restrictions) {
    for (Term& term : restriction.terms) term.value = without_idle_default(term.value, table_);
  }
  const auto [answer, is_new] = answers_.try_emplace(matching(table_.rows, restrictions));
  if (!is_new) return answer->second;

  // Each part takes its keys away from the later ones, so no row comes twice.
  Strings parts;
  Restrictions open = restrictions;
  for (const Read& read : reads_) {
    if (parts.size() == max_reused_reads) break;
    for (Restriction& restriction : open) {
      const std::optional<Sql> outside = keys_outside(restriction, read.restriction);
      if (!outside) continue;
      parts.push_back("FROM " + matching(read.rows, open));
      restriction.keys = script_.define(*outside);
      break;
    }
  }
  parts.push_back("FROM " + matching_stored(script_, table_, open));
  answer->second = script_.store(join(parts, " UNION ALL "));
  if (restrictions.size() == 1) reads_.emplace_back(restrictions.front(), answer->second);
  return answer->second;
}

}  // namespace spile::cds::sql
