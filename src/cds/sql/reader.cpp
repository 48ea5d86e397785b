#include "cds/sql/reader.h"

#include <algorithm>
#include <ranges>

namespace spile::cds::sql {
namespace {

/// Whether no row that satisfies `restrictions` can have NULL in all of `slots`.
bool rejects_nulls(const Restrictions& restrictions, const Strings& slots) {
  return std::ranges::any_of(restrictions, [&](const Restriction& restriction) {
    const auto is_one_of_them = [&](const Term& term) { return contains(slots, term.value); };
    return !restriction.has_nulls && std::ranges::any_of(restriction.terms, is_one_of_them);
  });
}

int stacked_aggregates(const Node& node) {
  int below = 0;
  for (const Node& input : node.inputs) below = std::max(below, stacked_aggregates(input));
  return below + (node.operation == Operation::aggregate ? 1 : 0);
}

/// What follows FROM for a join of `kind`, SEMI or ANTI, of the table's stored `rows` with its changed keys.
Sql against_changed_keys(const Relation& rows, std::string_view kind, const TableState& table) {
  Strings same_key;
  for (const std::string& field : table.key) same_key.push_back(fmt("held.{0} = changed.{0}", field));
  return fmt("{} AS held {} JOIN (FROM {}) AS changed ON {}", rows, kind, table.changed, conjunction(same_key));
}

std::string client_field(const Plan& plan, const std::string& table) {
  return Column{std::ranges::find(plan.tables, table, &BaseTable::name)->client_column}.field();
}

std::string_view set_operator(Operation operation) {
  if (operation == Operation::union_all) return " UNION ALL ";
  return operation == Operation::except ? " EXCEPT " : " INTERSECT ";
}

}  // namespace

Reader::Reader(const Plan& plan, const TableStates& tables, Script& script)
    : plan_(plan), tables_(tables), script_(script) {
  for (const auto& [name, table] : tables) reads_.try_emplace(name, table, script);
  for (const BaseTable& table : plan.tables) {
    if (!table.looked_up) continue;
    Names fields;
    for (const std::string& column : table.columns) fields.insert(Column{column}.field());
    const Relation rows = table_rows(table.name, fields, State::after, {});
    script.define_as(table_sql(table.name), select_query(fields, rows));
  }
}

Relation Reader::at_least(const Node& node, const Request& request) {
  const auto over_input = [&](Names needed, Restrictions restrictions) {
    const Relation input = at_least(node.inputs[0], request.with(std::move(needed), std::move(restrictions)));
    return script_.define(row_query(node, input, request.needed));
  };
  switch (node.operation) {
    case Operation::scan:
      return scan(node, request);
    case Operation::filter:
      return over_input(request.needed + compared_slots(node), request.restrictions);
    case Operation::extend:
      return over_input(input_slots(node, request.needed),
                        through(script_, request.restrictions, defined_values(node)));
    case Operation::inner_join:
    case Operation::left_join:
      return join(node, request);
    case Operation::aggregate:
      return aggregate(node, request);
    default:
      return combination(node, request);
  }
}

Relation Reader::exactly(const Node& node, const Request& request) {
  const Restrictions& restrictions = request.restrictions;
  const Relation rows = at_least(node, request.with(request.needed + slots_in(restrictions), restrictions));
  return restrictions.empty() ? rows : script_.define(select_query(request.needed, matching(rows, restrictions)));
}

Relation Reader::nothing(const Node& node, const Names& needed) {
  return script_.define(select_query(needed, at_least(node, {.needed = needed}) + " WHERE false"));
}

Relation Reader::removed(const Node& scan) {
  const TableState& table = tables_.at(scan.table);
  // The terms are those that other reads of this scan have, so that each can use the rows of the other.
  const Replacements values = defined_values(scan);
  Strings terms;
  for (const std::string& field : key_within_client(scan.table)) {
    const Sql trimmed = fmt("abap_text({})", quote_name(field));
    terms.push_back(std::ranges::contains(values | std::views::values, trimmed) ? trimmed : quote_name(field));
  }
  const Relation rows = reads_.at(scan.table).rows({restrict_to(script_, table.changed, terms, terms, false)});
  return script_.define("FROM " + against_changed_keys(rows, "SEMI", table));
}

Relation Reader::table_rows(const std::string& name, const Names& fields, State state,
                            const Restrictions& restrictions) {
  const TableState& table = tables_.at(name);
  const Relation before = reads_.at(name).rows(restrictions);
  if (state == State::before || table.added.empty()) return script_.define(select_query(fields, before));
  const Sql kept = against_changed_keys(before, "ANTI", table);
  return script_.define(fmt("{} UNION ALL {}", select_query(fields, kept), select_query(fields, table.added)));
}

Relation Reader::scan(const Node& node, const Request& request) {
  const Relation rows = table_rows(node.table, scanned_fields(node, request.needed), request.state,
                                   through(script_, request.restrictions, defined_values(node)));
  return script_.define(row_query(node, rows, request.needed));
}

Relation Reader::aggregate(const Node& node, const Request& request) {
  const Replacements groups = group_values(node);
  const Restrictions of_groups = over(request.restrictions, replaced_names(groups));
  Request input = request.with(input_slots(node, request.needed), through(script_, of_groups, groups));
  input.counts_duplicates = !all_among(request.needed, replaced_names(groups));
  // A part of a group would give a row that the node does not have.
  const Sql query = aggregate_query(node, exactly(node.inputs[0], input), request.needed);
  // DuckDB's planning time doubles with each aggregate over another, back to the last one that is materialised.
  constexpr int max_aggregates_planned_together = 6;
  const bool cuts_plan = stacked_aggregates(node) % max_aggregates_planned_together == 0;
  const Relation rows = cuts_plan ? script_.share(query) : script_.define(query);
  // So would an input that was skipped, if there are no groups.
  return groups.empty() ? script_.define(select_query(request.needed, matching(rows, of_groups))) : rows;
}

Relation Reader::combination(const Node& node, const Request& request) {
  const bool is_union = node.operation == Operation::union_all;
  const Names compared = is_union ? request.needed : Names(std::from_range, node.slots);
  Strings queries;
  for (std::size_t branch = 0; branch < node.inputs.size(); ++branch) {
    Request input = request.with(branch_inputs(node, branch, compared),
                                 through(script_, request.restrictions, branch_slots(node, branch)));
    input.counts_duplicates = is_union && request.counts_duplicates;
    // For a row outside the restrictions, the other inputs may lack what would remove it.
    const bool must_be_exact = node.operation == Operation::except && branch == 0;
    const Relation rows = must_be_exact ? exactly(node.inputs[branch], input) : at_least(node.inputs[branch], input);
    queries.push_back(branch_query(node, branch, rows, compared));
  }
  const Relation rows = script_.define(spile::join(queries, set_operator(node.operation)));
  return is_union ? rows : script_.define(select_query(request.needed, rows));
}

Relation Reader::join(const Node& node, const Request& request) {
  const Node& left = node.inputs[0];
  const Node& right = node.inputs[1];
  const auto selectivity_on = [&](const Node& side) {
    return selectivity(side, slots_in(over(request.restrictions, side.slots)));
  };
  const std::size_t first = selectivity_on(right) > selectivity_on(left) ? 1 : 0;
  if (node.operation == Operation::inner_join || rejects_nulls(request.restrictions, right.slots)) {
    return joined(node, request, first, JoinKind::inner);
  }
  if (first == 1 && request.detours > 0) {
    const Relation matched = joined(node, request, 1, JoinKind::inner);
    return script_.define(fmt("FROM {} UNION ALL FROM {}", matched, padded(node, request)));
  }
  if (!request.counts_duplicates && all_among(request.needed, left.slots)) {
    return at_least(left, request.with(request.needed, over(request.restrictions, left.slots)));
  }
  return joined(node, request, 0, JoinKind::left);
}

std::pair<Relation, Relation> Reader::join_inputs(const Node& node, const Request& request, std::size_t first) {
  const Names needed = request.needed + compared_slots(node);
  const Node& leader = node.inputs[first];
  const Node& follower = node.inputs[1 - first];
  const Restrictions of_leader = over(request.restrictions, leader.slots);
  Relation leading = exactly(leader, request.with(among(needed, leader.slots), of_leader));
  Restrictions of_follower;
  if (!request.restrictions.empty()) {
    leading = script_.store("FROM " + leading);
    of_follower.push_back(restrict_to(script_, leading, equal_slots(node, first), equal_slots(node, 1 - first), false));
  }
  // A left row must meet all its matches, whatever their values, or it would be padded.
  if (node.operation == Operation::inner_join || first == 1) {
    for (Restriction& own : over(request.restrictions, follower.slots)) {
      if (!own.terms.empty()) of_follower.push_back(std::move(own));
    }
  }
  const Relation following = at_least(follower, request.with(among(needed, follower.slots), of_follower));
  return first == 0 ? std::pair(leading, following) : std::pair(following, leading);
}

Relation Reader::joined(const Node& node, const Request& request, std::size_t first, JoinKind kind) {
  const auto [left, right] = join_inputs(node, request, first);
  return script_.define(select_query(request.needed, joined_rows(script_, node, kind, left, right)));
}

Relation Reader::padded(const Node& node, const Request& request) {
  const Node& optional = node.inputs[1];
  // Only keys that a row of NULLs satisfies matter. Mostly there are none, and then no table is read.
  Request narrowed = request;
  --narrowed.detours;
  for (Restriction& restriction : narrowed.restrictions) {
    const Restriction of_nulls = restriction.over(optional.slots);
    if (of_nulls.terms.empty()) continue;
    const Relation nulls =
        script_.store(fmt("FROM (SELECT 1) LEFT JOIN {} ON true", nothing(optional, of_nulls.slots())));
    restriction.keys = script_.define(fmt("FROM {} SEMI JOIN {} ON {}", restriction.keys, nulls, of_nulls.match()));
  }
  const auto [left, right] = join_inputs(node, narrowed, 0);
  Replacements nulls;
  for (const std::string& slot : among(request.needed, optional.slots)) nulls[slot] = "NULL";
  const Sql unmatched = joined_rows(script_, node, JoinKind::anti, left, right);
  return script_.define(fmt("SELECT {} FROM {}", select_list(request.needed, nulls), unmatched));
}

double Reader::selectivity(const Node& node, const Names& slots) const {
  if (slots.empty()) return 0;
  if (node.operation == Operation::scan) return scan_selectivity(node, slots);
  if (node.operation == Operation::extend) return selectivity(node.inputs[0], input_slots(node, slots));
  if (node.operation == Operation::aggregate) {
    const Replacements groups = group_values(node);
    const Names grouped = among(slots, replaced_names(groups));
    return selectivity(node.inputs[0], slots_in(substitute(spile::join(grouped, ", "), groups)));
  }
  double best = 0;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    const Node& input = node.inputs[index];
    const Names own = node.branches.empty() ? among(slots, input.slots) : branch_inputs(node, index, slots);
    best = std::max(best, selectivity(input, own));
  }
  return best;
}

Strings Reader::key_within_client(const std::string& table) const {
  Strings key = tables_.at(table).key;
  std::erase(key, client_field(plan_, table));
  return key;
}

double Reader::scan_selectivity(const Node& scan, const Names& slots) const {
  Names fields = scanned_fields(scan, slots);
  fields.erase(client_field(plan_, scan.table));
  const Strings key = key_within_client(scan.table);
  if (fields.empty()) return 0;
  constexpr double of_other_fields = 0.1;
  // Rows are stored in key order, so each field of the key counts half as much as the one before it.
  double covered = 0;
  double total = 0;
  for (double weight = 1; const std::string& field : key) {
    if (fields.contains(field)) covered += weight;
    total += weight;
    weight /= 2;
  }
  return covered == 0 ? of_other_fields : covered / total;
}

}  // namespace spile::cds::sql
