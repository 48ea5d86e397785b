#include "cds/delta.h"

#include <algorithm>

#include "cds/sql/changes.h"
#include "cds/sql/operations.h"
#include "cds/sql/reader.h"

namespace spile::cds {
namespace {

using sql::Operation;

/// Each statement costs some milliseconds, however few rows it meets.
constexpr std::size_t max_statements = 5000;

Strings slots_of(const Plan& plan, const sql::Tree& tree, const Strings& columns) {
  Strings slots;
  for (const std::string& name : columns) {
    slots.push_back(tree.slots.at(&require_column(plan.columns, name, plan.name) - plan.columns.data()));
  }
  return slots;
}

Strings fields_of(const Plan& plan, const Strings& columns) {
  Strings fields;
  for (const std::string& name : columns) fields.push_back(require_column(plan.columns, name, plan.name).field());
  return fields;
}

/// The select list that gives each of `slots` as the matching one of `fields`.
Sql renamed(const Strings& slots, const Strings& fields) {
  Strings columns;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    columns.push_back(fmt("{} AS {}", slots[index], fields[index]));
  }
  return join(columns, ", ");
}

/// The view's rows in `state` that satisfy `restrictions`.
Sql view_query(const Plan& plan, const sql::Tree& tree, sql::Reader& reader, sql::State state,
               const sql::Restrictions& restrictions) {
  const sql::Relation rows = reader.exactly(
      tree.root, {.state = state, .needed = {std::from_range, tree.slots}, .restrictions = restrictions});
  return fmt("SELECT {} FROM {}", renamed(tree.slots, fields_of(plan, column_names(plan.columns))), rows);
}

/// Why a change to `table` needs the whole view recomputed, if it does.
std::optional<std::string> reason_to_recompute(const Plan& plan, const BaseTable& table) {
  if (plan.reads_time) return "the view reads the current time";
  if (plan.key.empty()) return "the view has no key";
  if (table.looked_up) return "a function looks values up in this table";
  return std::nullopt;
}

/// What `node` does about a change in its input `side`; empty if it just passes the rows on.
std::string_view reaction(const Node& node, std::size_t side) {
  switch (node.operation) {
    case Operation::inner_join:
    case Operation::left_join:
      if (node.equalities.empty()) return "a join with no equality, which reads all of its other side";
      if (node.operation == Operation::inner_join) return "an inner join";
      return side == 0 ? "a left join" : "the optional side of a left join";
    case Operation::aggregate:
      if (node.group_size == 0) return "an aggregate with no groups, which reads all of its rows again";
      return "a grouping, which reads the touched groups again";
    case Operation::union_all:
      return "a union";
    case Operation::except:
      return "an except";
    case Operation::intersect:
      return "an intersect";
    default:
      return {};
  }
}

/// Adds what lies between the scans of `table` and `node`, each kind once. Returns whether there is such a scan.
bool add_reactions(const Node& node, const std::string& table, Strings& reactions) {
  bool found = node.operation == Operation::scan && node.table == table;
  for (std::size_t side = 0; side < node.inputs.size(); ++side) {
    if (!add_reactions(node.inputs[side], table, reactions)) continue;
    found = true;
    const std::string_view text = reaction(node, side);
    if (!text.empty() && !contains(reactions, text)) reactions.emplace_back(text);
  }
  return found;
}

}  // namespace

std::string full_sql(const Plan& plan, const TableStates& tables) {
  sql::Script script;
  sql::Reader reader(plan, tables, script);
  return script.complete(view_query(plan, sql::simplify(plan), reader, sql::State::after, {}));
}

std::optional<Delta> delta_sql(const Plan& plan, const TableStates& tables) {
  const auto recomputes = [&](const BaseTable& table) {
    return !tables.at(table.name).added.empty() && reason_to_recompute(plan, table);
  };
  if (plan.reads_time || plan.key.empty() || std::ranges::any_of(plan.tables, recomputes)) return std::nullopt;

  const sql::Tree tree = sql::simplify(plan);
  sql::Script script;
  sql::Reader reader(plan, tables, script);
  sql::ChangeFinder finder(tables, reader, script);

  const Strings key_slots = slots_of(plan, tree, plan.key);
  const sql::Names needed(std::from_range, key_slots);
  const std::optional<sql::Touched> touched = finder.touched(tree.root, needed);
  const sql::Relation rows = touched ? finder.either(*touched) : reader.nothing(tree.root, needed);
  const sql::Restriction keys = sql::restrict_to(script, rows, key_slots, key_slots, true);

  // The old rows are computed from the tables' rows that the new ones need anyway. Looking them up would read all
  // columns of the whole view.
  Delta delta;
  delta.new_rows = script.store(view_query(plan, tree, reader, sql::State::after, {keys}));
  delta.old_rows = script.store(view_query(plan, tree, reader, sql::State::before, {keys}));
  delta.statements = script.statements();
  if (delta.statements.size() > max_statements) return std::nullopt;
  return delta;
}

std::string explain_delta(const Plan& plan, const std::string& table) {
  for (const BaseTable& base : plan.tables) {
    if (base.name != table) continue;
    if (const auto reason = reason_to_recompute(plan, base)) return "recomputes the view, because " + *reason;
  }
  Strings reactions;
  add_reactions(plan.root, table, reactions);
  return reactions.empty() ? "incremental" : "incremental, through " + join(reactions, "; ");
}

}  // namespace spile::cds
