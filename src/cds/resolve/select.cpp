#include <algorithm>
#include <utility>

#include "cds/resolve/rows.h"

namespace spile::cds::resolve {
namespace {

using syntax::Expression;
using syntax::Item;
using Form = Expression::Form;

/// One SELECT. Its nodes are, from below: rows, WHERE, GROUP BY, HAVING, DISTINCT, and the elements' expressions.
class Select final : public Relation {
 public:
  Select(const syntax::Select& select, View& view)
      : Relation(view.compilation(), view.name()),
        select_(select),
        view_(view),
        rows_(select, view, [this](const syntax::Name& name) { return item_value(require(name), Level::row); }),
        groups_(view.compilation()),
        distinct_(view.compilation()) {
    for (const Item& item : select.items) item.star ? expand(item) : add(item);
    grouped_ = grouped_ || !select.group_by.empty() || select.having.has_value();
  }

  bool is_association(std::size_t index) override {
    const Item& item = *items_[index];
    if (item.redirected) return true;
    if (item.key || item.localized || !is_path(index)) return false;
    auto known = associations_.find(index);
    if (known == associations_.end()) known = associations_.emplace(index, rows_.is_association(item.value.path)).first;
    return known->second;
  }

  std::optional<Value> currency(std::size_t index) override {
    const auto value = item_currency(index, top_level());
    return value ? above_distinct(*value) : std::nullopt;
  }

  Relation* projected() override {
    return grouped_ || select_.distinct || !select_.from.sides.empty() ? nullptr : rows_.sources().relations()[0];
  }

 private:
  /// Whether a value is one of a row or, above GROUP BY, of a group.
  enum class Level : std::uint8_t { row, group };

  [[nodiscard]] Level top_level() const { return grouped_ ? Level::group : Level::row; }
  [[nodiscard]] bool is_path(std::size_t index) const { return items_[index]->value.form == Form::path; }
  [[nodiscard]] bool is_plain(std::size_t index) const override { return is_path(index); }

  void add(const Item& item) {
    const auto* declared = item.value.path.size() == 1 ? rows_.declared(item.value.path) : nullptr;
    add_member({.name = item.name,
                .key = item.key,
                .is_virtual = item.is_virtual,
                .language = item.language,
                .to_parent = declared != nullptr && declared->to_parent});
    items_.push_back(&item);
    grouped_ = grouped_ || has_aggregate(item.value);
  }

  void add_path(syntax::Path path, bool key) {
    const syntax::Name name = path.back().name;
    add(expanded_.emplace_back(name, Expression{.form = Form::path, .position = name.position, .path = std::move(path)},
                               key));
  }

  /// `*` stands for the source's fields, with its key, and for the select's own associations.
  void expand(const Item& star) {
    const syntax::Position position = star.name.position;
    const syntax::Path& prefix = star.value.path;
    const bool only_source = select_.from.sides.empty();
    Relation* source = prefix.empty() ? rows_.sources().relations()[0] : rows_.sources().find(prefix[0].name.text);
    if (source == nullptr) throw syntax::TextError(position, fmt("there is no data source {}", prefix[0].name.text));
    if (prefix.empty() && !only_source)
      throw syntax::TextError(position, "`*` cannot be used with a join", "list the elements");
    const bool takes_key = only_source && std::ranges::none_of(select_.items, &Item::key);
    for (std::size_t index = 0; index < source->members().size(); ++index) {
      const Member& member = source->members()[index];
      if (member.client || !source->has_value(index)) continue;
      syntax::Path path = prefix;
      path.push_back({{member.name.text, position}});
      add_path(std::move(path), takes_key && member.key);
    }
    if (!prefix.empty()) return;
    for (const syntax::Association& association : select_.associations) add_path({{association.name}}, false);
  }

  /// A value of the rows at `level`; empty if the groups do not have it.
  std::optional<Value> lift(const Value& value, Level level) {
    if (level == Level::row || value.constant) return value;
    resolve_groups();
    return groups_.find(value);
  }

  void resolve_groups() {
    if (std::exchange(groups_resolved_, true)) return;
    for (const Expression& group : select_.group_by) groups_.group_by(evaluate(group, scope(Level::row)));
  }

  Value field(const Expression& field, Level level, bool localized) {
    if (field.form == Form::projection) return item_value(require({field.text, field.position}), level);
    if (const auto value = lift(rows_.value(field.path, localized), level)) return *value;
    throw Error(fmt("{} must be in GROUP BY or inside an aggregate", field.path.back().name.text));
  }

  std::optional<Value> field_currency(const Expression& field, Level level) {
    if (field.form == Form::projection) return item_currency(require({field.text, field.position}), level);
    const auto currency = field.form == Form::path ? rows_.currency(field.path) : std::nullopt;
    return currency ? lift(*currency, level) : std::nullopt;
  }

  std::optional<Value> item_currency(std::size_t index, Level level) {
    const Item& item = *items_[index];
    if (!item.currency.empty()) return item_value(require({item.currency, item.name.position}), level);
    return is_path(index) ? field_currency(item.value, level) : std::nullopt;
  }

  Value aggregate_value(const Expression& call) {
    std::optional<Value> argument;
    if (!call.operands.empty()) argument = evaluate(call.operands[0], scope(Level::row));
    const auto type = call.type ? std::optional(view_.type(*call.type)) : std::nullopt;
    return groups_.add_aggregate(aggregate(call.text, argument, call.distinct, type));
  }

  std::optional<Value> grouped_value(const Expression& expression) {
    if (expression.form == Form::aggregate) return aggregate_value(expression);
    const bool may_be_group = !expression.operands.empty() && !has_aggregate(expression) &&
                              std::ranges::contains(select_.group_by, expression.form, &Expression::form);
    return may_be_group ? lift(evaluate(expression, scope(Level::row)), Level::group) : std::nullopt;
  }

  Scope scope(Level level, bool localized = false) {
    Scope result{view_, [=, this](const Expression& path) { return field(path, level, localized); },
                 [=, this](const Expression& path) { return field_currency(path, level); }};
    if (level == Level::group) result.grouped = [this](const Expression& part) { return grouped_value(part); };
    return result;
  }

  Value item_value(std::size_t index, Level level) {
    const Item& item = *items_[index];
    if (item.is_virtual) throw Error(fmt("{} is a virtual element, and has no value in the database", item.name.text));
    const auto [entry, first_use] = values_.try_emplace({index, level});
    if (first_use) entry->second = evaluate(item.value, scope(level, item.localized));
    if (!entry->second) throw Error(fmt("{} is computed from itself", item.name.text));
    return *entry->second;
  }

  /// The slot of the built node for a value of the top level; empty if DISTINCT does not keep it.
  std::optional<Value> above_distinct(const Value& value) {
    if (!select_.distinct) return hold(value);
    resolve_all_elements();
    return value.constant ? hold(value) : distinct_.find(value);
  }

  void resolve_all_elements() {
    for (std::size_t index = 0; index < items_.size(); ++index) {
      if (has_value(index)) element(index);
    }
  }

  Value resolve_element(std::size_t index) override {
    const Value value = item_value(index, top_level());
    return select_.distinct ? distinct_.group_by(value) : hold(value);
  }

  Association resolve_association(std::size_t index) override {
    const Item& item = *items_[index];
    if (!is_path(index)) throw syntax::TextError(item.value.position, "only an association can be redirected");
    Association association = rows_.association(item.value.path);
    if (item.redirected) association.target = *item.redirected;
    // Its condition may use aggregates only if it is declared here, where they are computed.
    const bool declared_here = association.view == &view_;
    association.source = [this, declared_here, below = association.source](const Expression& field) {
      if (declared_here && field.form == Form::projection) return element(syntax::Name{field.text, field.position});
      const auto value = lift(below(field), top_level());
      if (const auto slot = value ? above_distinct(*value) : std::nullopt) return *slot;
      throw Error(fmt("{} exposes this association without this field of its condition", name()));
    };
    return association;
  }

  Sql clause(const std::optional<Expression>& condition, Level level) {
    const Sql sql = condition ? evaluate_condition(*condition, scope(level)) : "";
    view_.compilation().count_sql(sql);
    return sql;
  }

  Node build_rows() override {
    if (select_.distinct) resolve_all_elements();
    for (const Item* item : items_) {
      for_each_part(item->value, [&](const Expression& part) {
        if (part.form == Form::path) rows_.keep_rows(part.path, item->localized);
      });
    }
    resolve_groups();
    const Sql where = clause(select_.where, Level::row);
    const Sql having = clause(select_.having, Level::group);

    Node node = rows_.build();
    if (!where.empty()) node = filtered(std::move(node), where);
    if (grouped_) node = groups_.over(std::move(node));
    if (!having.empty()) node = filtered(std::move(node), having);
    return select_.distinct ? distinct_.over(std::move(node)) : std::move(node);
  }

  const syntax::Select& select_;
  View& view_;
  Rows rows_;
  std::vector<const Item*> items_;
  std::deque<Item> expanded_;
  std::map<std::size_t, bool> associations_;
  /// An entry is empty while it is being computed.
  std::map<std::pair<std::size_t, Level>, std::optional<Value>> values_;
  bool grouped_ = false;
  bool groups_resolved_ = false;
  Grouping groups_;
  Grouping distinct_;
};

}  // namespace

std::unique_ptr<Relation> open_select(const syntax::Select& select, View& view) {
  return std::make_unique<Select>(select, view);
}

}  // namespace spile::cds::resolve
