#include "cds/resolve/compilation.h"

#include <algorithm>

#include "cds/syntax/parser.h"

namespace spile::cds::resolve {
namespace {

constexpr std::size_t digest_digits = 32;
constexpr const char* size_hint = "replicate fewer columns, or the views below it one by one";

/// Asks `load` once for each name.
template <typename Entry, typename Load>
const Entry* remembered(std::map<std::string, std::optional<Entry>>& entries, const std::string& name,
                        const Load& load) {
  auto found = entries.find(upper(name));
  if (found == entries.end()) found = entries.emplace(upper(name), load()).first;
  return found->second ? &*found->second : nullptr;
}

void collect_selects(syntax::Query& query, std::vector<syntax::Select*>& selects) {
  if (query.branches.empty()) selects.push_back(&query.select);
  for (syntax::Query& branch : query.branches) collect_selects(branch, selects);
}

void extend(syntax::Definition& view, syntax::Definition extension) {
  std::vector<syntax::Select*> selects;
  std::vector<syntax::Select*> additions;
  collect_selects(view.query, selects);
  collect_selects(extension.query, additions);
  if (additions.size() != selects.size()) {
    throw syntax::TextError(extension.query.position, fmt("{} has {} select lists, but this extension has {}",
                                                          view.name.text, selects.size(), additions.size()));
  }
  for (std::size_t index = 0; index < selects.size(); ++index) {
    syntax::Select& select = *selects[index];
    syntax::Select& added = *additions[index];
    if (added.where || added.having) throw syntax::TextError(added.position, "an extension cannot add a condition");
    std::ranges::move(added.associations, std::back_inserter(select.associations));
    std::ranges::move(added.items, std::back_inserter(select.items));
    std::ranges::move(added.group_by, std::back_inserter(select.group_by));
  }
  view.spelling += "\n" + extension.spelling;
}

}  // namespace

syntax::Definition Compilation::parse(SourceText source) {
  return syntax::parse(texts_.emplace_back(std::move(source)));
}

const syntax::Definition* Compilation::definition(const std::string& name) {
  return remembered(definitions_, name, [&]() -> std::optional<syntax::Definition> {
    auto source = catalog_.view(name);
    if (!source) return std::nullopt;
    syntax::Definition view = parse(std::move(*source));
    if (!view.selectable) return view;
    std::vector<syntax::Definition> extensions;
    for (SourceText& text : catalog_.extensions(view.name.text)) extensions.push_back(parse(std::move(text)));
    // The order of the elements must not depend on where the texts were found.
    std::ranges::sort(extensions, {}, &syntax::Definition::spelling);
    for (syntax::Definition& extension : extensions) extend(view, std::move(extension));
    return view;
  });
}

const Table* Compilation::table(const std::string& name) {
  return remembered(tables_, name, [&] { return catalog_.table(name); });
}

const abap::DictionaryType* Compilation::data_element(const std::string& name) {
  return remembered(data_elements_, name, [&] { return catalog_.data_element(name); });
}

Value Compilation::define(const Value& value, std::vector<Definition>& definitions) {
  count_sql(value.sql);
  const Value slot{fmt("s{}", ++slots_), value.type};
  definitions.push_back({slot.sql, value.sql});
  if (is_client(value)) mark_client(slot);
  return slot;
}

BaseTable& Compilation::note_read(const Table& table, const Strings& columns) {
  auto read = std::ranges::find(tables_read_, table.name.name, &BaseTable::name);
  if (read == tables_read_.end()) read = tables_read_.insert(read, {table.name.name, {}, table.client});
  Strings in_table_order;
  for (const Column& column : table.columns) {
    const auto is_column = [&](const std::string& name) { return same_name(name, column.name); };
    if (contains(read->columns, column.name) || std::ranges::any_of(columns, is_column)) {
      in_table_order.push_back(column.name);
    }
  }
  read->columns = std::move(in_table_order);
  return *read;
}

void Compilation::note_scan(const Table& table, const Strings& columns) {
  note_read(table, columns);
  client_dependent_ = client_dependent_ || !table.client.empty();
}

void Compilation::note_look_up(const Table& table, const Strings& columns) {
  BaseTable& read = note_read(table, columns);
  read.looked_up = true;
  read.client_column.clear();
}

void Compilation::describe_reads(Plan& plan) const {
  plan.tables = tables_read_;
  plan.client_dependent = client_dependent_;
  plan.reads_date = reads_date_;
  plan.reads_time = reads_time_;
  plan.text_digest =
      digest(join(views_read_, "\n", [](const auto& view) { return view.second->spelling; }), digest_digits);
}

void Compilation::count_data_source() {
  if (++data_sources_ <= max_data_sources) return;
  throw Error(fmt("the view reads more than {} tables and views, counting each use", with_commas(max_data_sources)),
              size_hint);
}

void Compilation::count_sql(const Sql& sql) {
  sql_bytes_ += sql.size();
  if (sql_bytes_ > max_sql_bytes) throw Error(fmt("the view's SQL exceeds {} MiB", max_sql_bytes >> 20), size_hint);
}

void Compilation::enter_expression() {
  if (++expression_depth_ <= max_expression_depth) return;
  throw Error(fmt("this is nested more than {} levels deep, counting what uses it", max_expression_depth), size_hint);
}

}  // namespace spile::cds::resolve
