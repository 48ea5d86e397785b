#include "engine/plan.h"

#include <algorithm>
#include <ranges>

#include "abap/conversion.h"
#include "engine/objects.h"
#include "engine/tracking.h"

namespace spile {
namespace {

using Operation = filter::Predicate::Operation;

/// A column that the target is to get.
struct Selected {
  Column column;
  std::string name;  ///< In the target.
  std::string expression;
  bool is_named = true;  ///< The user asked for it by name.
  Type cast;             ///< This and the next: as in Output.
  std::string key_column;

  /// The source's column whose place it has.
  [[nodiscard]] const std::string& stands_for() const { return expression.empty() ? column.name : key_column; }
  [[nodiscard]] bool has_cast() const { return cast.kind != Kind::unsupported; }
};

class Planner {
 public:
  Planner(const Table& table, const Subscription& subscription, const TargetTable& existing, const Target& target)
      : table_(table),
        definition_(subscription.definition),
        existing_(existing),
        target_(target),
        loading_(subscription.needs_load) {
    if (!loading_ && subscription.committed) accepted_ = subscription.committed->columns;
    was_committed_ = subscription.committed.has_value();
    may_overwrite_ = subscription.may_overwrite;
    has_outbox_ = subscription.has_outbox();
    starts_over_ = subscription.starts_over;
  }

  Plan plan() {
    plan_ = {.table = table_, .refuses_zero_character = target_.refuses_zero_character()};
    Layout& layout = plan_.layout;
    layout = {.table = existing_.name,
              .description = table_.description,
              .made_by_spile = !existing_.exists || existing_.made_by_spile};
    const bool fresh = loading_ && (!existing_.exists || is_replaceable());
    std::vector<Selected> selected;
    try {
      selected = selected_columns();
      plan_.filter = bound_filter(table_, definition_.client, definition_.where);
    } catch (const Error& error) {
      // What once worked is not a mistake of the user's.
      if (loading_ && !was_committed_) throw;
      throw Error(error.what(),
                  "the column was dropped or changed; give other --columns or another --where, with --reload");
    }
    check_changes();
    for (const Selected& each : selected) fresh ? map_to_new(each) : map_to_existing(each);
    for (const Mapping& mapping : plan_.mappings) {
      if (find_column(layout.columns, mapping.target.name) != nullptr)
        throw usage_error(fmt("two values would be written to the column {}", mapping.target.name),
                          "give one of them another name");
      layout.columns.push_back(mapping.target);
    }
    // The known keys also tell an outbox its inserts from its updates.
    layout.filter_reads_values = (has_outbox_ && !definition_.is_delta_only) || !plan_.condition.empty() ||
                                 std::ranges::any_of(filter::columns_used(plan_.filter),
                                                     [&](const auto& name) { return !contains(table_.key, name); });
    layout.tracking = adapt_tracking(definition_.tracking, plan_.mappings);
    for (const std::string& name : table_.key) {
      const auto is_it = [&](const Mapping& each) { return each.key_column == name; };
      layout.key.push_back(std::ranges::find_if(plan_.mappings, is_it)->target.name);
    }
    // Renaming the stage is quicker than copying it.
    if (fresh && existing_.exists) layout.replaces_table = starts_over_ || !has_same_layout() || !existing_.has_rows;
    if (!fresh && layout.made_by_spile && may_overwrite_ && layout.tracking.mode != Tracking::Mode::history) {
      for (const std::string& name : existing_.own_columns) {
        if (find_column(existing_.columns, name) != nullptr && find_column(layout.columns, name) == nullptr)
          layout.dropped.push_back(name);
      }
    }
    if (existing_.exists && !layout.replaces_table) check_constraints();
    // An outbox has no rows that would lack them.
    if (has_outbox_) plan_.gains_columns = false;
    choose_reads();
    return plan_;
  }

 private:
  /// Whether dropping the table would take nothing of the user's with it.
  [[nodiscard]] bool is_replaceable() const {
    return existing_.made_by_spile && existing_.is_bare &&
           std::ranges::all_of(existing_.columns,
                               [&](const Column& column) { return contains(existing_.own_columns, column.name); });
  }

  [[nodiscard]] Error refusal(const std::string& why, const std::string& hint) const {
    return Error(fmt("cannot write {} to the target table {}: {}", table_.name.display(), existing_.name.name, why),
                 hint);
  }

  [[nodiscard]] const Column& column_called(const std::string& name) const {
    return require_column(table_.columns, name, table_.name.display());
  }

  std::vector<Selected> selected_columns() {
    std::vector<Selected> selected;
    const auto add_all = [&] {
      for (const Column& column : table_.columns) selected.push_back({column, column.name, {}, false});
    };
    const auto read_converted = [&](const Output& output) {
      for (const std::string& name : output.reads) {
        if (find_column(plan_.converted_reads, name) != nullptr) continue;
        Column& column = plan_.converted_reads.emplace_back(column_called(name));
        column.conversion = conversion_of(column);
      }
      return output.bound;
    };
    for (const Output& output : definition_.outputs) {
      if (output.sql == "*") {
        add_all();
      } else if (output.bound.empty()) {
        selected.push_back({column_called(output.reads.at(0)), output.name, {}, true, output.cast});
      } else {
        selected.push_back({{.name = output.label.empty() ? output.sql : output.label, .type = output.type},
                            output.name,
                            read_converted(output),
                            true,
                            output.cast,
                            output.key_column});
      }
    }
    if (definition_.outputs.empty() && definition_.columns.empty()) add_all();
    if (definition_.outputs.empty()) {
      for (const std::string& name : definition_.columns)
        selected.push_back({column_called(name), column_called(name).name});
    }
    plan_.condition = read_converted(definition_.condition);

    for (const Column& column : std::views::reverse(table_.key_columns())) {
      const auto is_it = [&](const Selected& each) { return each.stands_for() == column.name; };
      if (std::ranges::none_of(selected, is_it)) selected.insert(selected.begin(), {column, column.name});
    }
    for (Mapping& mapping : tracking_mappings(definition_.tracking))
      selected.push_back({mapping.source, mapping.target.name, mapping.expression});
    return selected;
  }

  [[nodiscard]] Conversion conversion_of(const Column& column) const {
    return definition_.stored_types ? Conversion::none : replicated_conversion(table_, column);
  }

  [[nodiscard]] Type converted_type(const Column& column) const {
    return abap::converted_type(column.type, conversion_of(column));
  }

  void check_changes() const {
    if (may_overwrite_) return;
    Strings losses;
    for (const Column& old : accepted_) {
      const Column* now = find_column(table_.columns, old.name);
      if (now == nullptr || converted_type(*now).holds(converted_type(old))) continue;
      losses.push_back(fmt("{} was {} and is now {}", old.name, converted_type(old).display(),
                           now->type.kind == Kind::unsupported ? now->source_type : converted_type(*now).display()));
    }
    if (losses.empty()) return;
    throw Error(fmt("{} has changed in a way that could lose data: {}", table_.name.display(), join(losses, "; ")),
                "--reload loads the table again as it is now");
  }

  /// A key column that is selected twice is the key only the first time.
  [[nodiscard]] bool is_key(const Selected& selected) const {
    const auto has_it = [&](const Mapping& each) { return each.key_column == selected.stands_for(); };
    return contains(table_.key, selected.stands_for()) && std::ranges::none_of(plan_.mappings, has_it);
  }

  void add(const Selected& selected, Conversion conversion, Column target) {
    const Column& source = selected.column;
    const bool in_key = is_key(selected);
    if (in_key) target.nullable = false;
    const Column* old = find_column(accepted_, source.name);
    if (!loading_ && (old == nullptr || old->conversion != source.conversion)) plan_.gains_columns = true;
    plan_.mappings.push_back(
        {source, conversion, std::move(target), in_key, selected.expression, in_key ? selected.stands_for() : ""});
  }

  /// For a target column whose type the user chose.
  [[nodiscard]] Conversion conversion_into(const Type& type, const Selected& selected) const {
    const Column& column = selected.column;
    const bool as_stored =
        type.kind == Kind::text || (type.is_numeric() && column.conversion == Conversion::abap_timestamp);
    if (as_stored && !definition_.stored_types) return abap::as_stored_text(column);
    return selected.has_cast() && !as_stored ? column.conversion : conversion_of(column);
  }

  void map_to_new(const Selected& selected) {
    const Column& column = selected.column;
    const Type type = target_.column_type(selected.has_cast() ? selected.cast : converted_type(column));
    add(selected, selected.has_cast() ? conversion_into(type, selected) : conversion_of(column),
        {.name = selected.name, .type = type, .description = column.description});
  }

  [[nodiscard]] bool may_alter() const { return plan_.layout.made_by_spile || definition_.schema_changes; }

  void map_to_existing(const Selected& selected) {
    const Column& column = selected.column;
    const Column* found = match_column(existing_.columns, selected.name);
    // Where the source has both "a" and "A", the target's "a" is only for the first.
    if (found != nullptr && selected.name == column.name && found->name != column.name &&
        find_column(table_.columns, found->name) != nullptr)
      found = nullptr;
    if (found == nullptr) {
      map_to_missing(selected);
      return;
    }
    Column target = *found;
    const Column* old = find_column(accepted_, column.name);
    const Type wanted = target_.column_type(selected.has_cast() ? selected.cast : converted_type(column));
    const Type before = old == nullptr || selected.has_cast() ? wanted : target_.column_type(converted_type(*old));
    const bool is_own = contains(existing_.own_columns, target.name);
    if (old == nullptr && !accepted_.empty() && plan_.layout.made_by_spile && !is_own) {
      throw refusal(
          fmt("the source has a new column {}, and the table one of that name that Spile did not make", selected.name),
          "rename or drop the target's column");
    }
    const bool has_grown = before != wanted && may_alter() && (target.type == before || wanted.holds(target.type));
    if (target.type != wanted && (has_grown || (may_overwrite_ && is_own && wanted.holds(target.type)))) {
      target.type = wanted;
      plan_.layout.widened.push_back(target);
    }
    // PostgreSQL would round or respell a text on its way into such a type.
    const std::string& native = target.type.native;
    const bool respells =
        native != column.type.native && (native == "jsonb" || native.contains('(') || native.ends_with("[]"));
    if (target.type.kind == Kind::unsupported || respells) {
      throw refusal(fmt("its column {} has the type {}", target.name, target.source_type),
                    "change the column's type, or leave it out with --columns");
    }
    if (is_key(selected) &&
        (contains(existing_.inexact, target.name) ||
         (!target.type.native.empty() && target.type.native != column.type.native) ||
         (target.type.padded && !column.type.padded && conversion_of(column) != Conversion::abap_text))) {
      throw refusal(fmt("its key column {} would merge different keys, such as 'a', 'A' and 'a ', because of its type "
                        "or collation",
                        target.name),
                    "make the column plain text that is compared byte for byte");
    }
    const Conversion conversion = conversion_into(target.type, selected);
    add(selected, conversion, std::move(target));
  }

  void map_to_missing(const Selected& selected) {
    const bool key = is_key(selected);
    if (may_alter() && !key && !definition_.tracking.has_column(selected.name)) {
      map_to_new(selected);
      plan_.layout.added.push_back(plan_.mappings.back().target);
      plan_.gains_columns = true;
    } else if (key || selected.is_named) {
      throw refusal(fmt("it has no column {}", selected.name),
                    key ? "add it; a target needs the whole key" : "add it, or select other columns");
    } else {
      plan_.unwritten.push_back(selected.name);
    }
  }

  [[nodiscard]] bool has_index_on_key() const {
    Strings key = plan_.layout.key;
    if (definition_.tracking.mode == Tracking::Mode::history) key.push_back(plan_.layout.tracking.sequence);
    const auto is_key = [&](const Strings& index) { return std::ranges::is_permutation(index, key); };
    return std::ranges::any_of(existing_.unique_indexes, is_key);
  }

  [[nodiscard]] bool has_same_layout() const {
    const auto same = [](const Column& left, const Column& right) {
      return left.name == right.name && left.type == right.type;
    };
    return std::ranges::is_permutation(existing_.columns, plan_.layout.columns, same) &&
           (existing_.unique_indexes.empty() || has_index_on_key());
  }

  void check_constraints() {
    Layout& layout = plan_.layout;
    const auto is_written = [&](const std::string& name) { return find_column(layout.columns, name) != nullptr; };
    if (loading_ && existing_.made_by_spile && existing_.has_spiles_key && !has_index_on_key()) {
      throw refusal("its primary key is not the new key, and it has columns, indexes, grants or views of yours",
                    "drop the table, or choose another");
    }
    if (!existing_.referenced_by.empty()) {
      throw refusal(fmt("a foreign key of {} refers to it, so deleting a row would fail or change that table",
                        existing_.referenced_by),
                    "drop the foreign key; in PostgreSQL it may also be DEFERRABLE with NO ACTION");
    }
    if (const auto missing = std::ranges::find_if_not(existing_.required, is_written);
        missing != existing_.required.end()) {
      throw refusal(fmt("its column {} needs a value, and the source has none for it", *missing),
                    "give the column a default, or allow NULL");
    }
    if (layout.tracking.mode == Tracking::Mode::history) {
      const auto has_sequence = [&](const Strings& index) { return contains(index, layout.tracking.sequence); };
      if (std::ranges::all_of(existing_.unique_indexes, has_sequence)) return;
      throw refusal("a history has many rows for one key, which its primary key or a unique index forbids",
                    fmt("add {} to the index, or drop it", layout.tracking.sequence));
    }
    // Updates check such an index after each row, and so fail when two rows swap their values.
    const bool can_swap = std::ranges::any_of(existing_.unique_indexes, [&](const Strings& index) {
      const auto in_index = [&](const std::string& name) { return contains(index, name); };
      return !std::ranges::all_of(layout.key, in_index) && std::ranges::any_of(index, is_written);
    });
    const bool has_other_columns = std::ranges::any_of(column_names(existing_.columns), [&](const std::string& name) {
      return !is_written(name) && !contains(layout.dropped, name);
    });
    if (can_swap && has_other_columns) {
      throw refusal(
          "it has both columns of its own, which only an update keeps, and a unique index beside the key, whose values "
          "an update cannot swap",
          "drop the index, or make it a DEFERRABLE constraint");
    }
    layout.updates_in_place = has_other_columns || (!existing_.triggers.empty() && !can_swap);
  }

  void choose_reads() {
    Strings needed = filter::columns_used(plan_.filter);
    needed.append_range(column_names(plan_.converted_reads));
    for (const Mapping& mapping : plan_.mappings) {
      if (mapping.expression.empty()) needed.push_back(mapping.source.name);
    }
    const std::set<std::string> names(needed.begin(), needed.end());
    Strings unsupported;
    for (const Column& column : table_.columns) {
      if (!names.contains(column.name)) continue;
      plan_.reads.push_back(column);
      if (column.type.kind == Kind::unsupported) unsupported.push_back(fmt("{} ({})", column.name, column.source_type));
    }
    if (unsupported.empty()) return;
    throw Error(
        fmt("cannot replicate {}: the type of {} is not supported", table_.name.display(), join(unsupported, ", ")),
        "name the other columns with --columns");
  }

  const Table& table_;
  const Definition& definition_;
  const TargetTable& existing_;
  const Target& target_;
  bool loading_;
  bool was_committed_ = false;
  bool may_overwrite_ = false;
  bool has_outbox_ = false;
  bool starts_over_ = false;
  Columns accepted_;
  Plan plan_;
};

}  // namespace

filter::Predicate bound_filter(const Table& table, const std::string& client, const std::string& where) {
  filter::Predicate all{Operation::all, {filter::parse(where)}};
  if (!client.empty() && !table.client.empty()) all.operands.push_back(filter::Predicate::equals(table.client, client));
  return filter::bind(std::move(all), table.columns, table.name.display());
}

bool Plan::key_may_repeat() const {
  return !table.key_is_unique() || std::ranges::any_of(mappings, [](const Mapping& mapping) {
    // A column without a type can hold both 1 and '1'.
    return mapping.in_key && (mapping.conversion != Conversion::none ||
                              (mapping.source.type.is_string() && !mapping.source.keeps_length));
  });
}

Columns Plan::mapped_columns() const {
  Columns columns;
  for (const Mapping& mapping : mappings) columns.push_back(mapping.source);
  return columns;
}

Selection Plan::selection() const {
  Selection result{table, reads};
  for (const filter::Predicate& part : filter::conjuncts(filter)) {
    if (part.operation != Operation::in && part.comparator != "=") continue;
    const Column& column = require_column(table.columns, part.column, table.name.display());
    // Only where the database is sure to spell a value as Spile does.
    if (column.type.kind != Kind::text || !column.type.native.empty() || !is_declared_as_text(column)) continue;
    Preselection& preselection = result.preselections.emplace_back(column.name);
    for (const filter::Literal& literal : part.values) preselection.values.push_back(literal.text);
  }
  return result;
}

Plan make_plan(const Table& table, const Subscription& subscription, const TargetTable& existing,
               const Target& target) {
  return Planner(table, subscription, existing, target).plan();
}

}  // namespace spile
