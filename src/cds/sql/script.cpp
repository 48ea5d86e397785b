#include "cds/sql/script.h"

#include "cds/sql/expression.h"

namespace spile::cds::sql {
namespace {

// DuckDB counts each common table expression of a query, and each level of subqueries, against max_expression_depth.
// Names read better, so they come first; past this many, only every so many levels of subqueries get one.
constexpr std::size_t max_plain_definitions = 200;
constexpr int max_subquery_nesting = 24;

}  // namespace

Relation Script::define(const Sql& query) {
  if (const auto found = defined_.find(query); found != defined_.end()) return found->second;
  if (definitions_.size() >= max_plain_definitions && nesting(query) < max_subquery_nesting) return fmt("({})", query);
  const std::string name = fmt("step_{}", definitions_.size() + 1);
  define_as(name, query);
  return defined_[query] = name;
}

Relation Script::share(const Sql& query) {
  const std::string name = "shared_" + digest(query, 16);
  if (shared_.insert(name).second) define_as(name, query);
  return name;
}

void Script::define_as(const std::string& name, const Sql& query) {
  positions_[name] = definitions_.size();
  definitions_.emplace_back(name, query);
}

Relation Script::store(const Sql& query) {
  const auto [entry, is_new] = stored_.try_emplace(query, fmt("cds_delta_{}", statements_.size() + 1));
  if (is_new) statements_.push_back(fmt("CREATE TEMPORARY TABLE {} AS\n{}", entry->second, complete(query)));
  return entry->second;
}

Sql Script::remember(const Sql& query) {
  const std::string name = fmt("cds_bounds_{}", remembered_.size() + 1);
  const auto [entry, is_new] = remembered_.try_emplace(query, fmt("getvariable('{}')", name));
  if (is_new) statements_.push_back(fmt("SET VARIABLE {} = ({})", name, complete(query)));
  return entry->second;
}

Sql Script::complete(const Sql& query) const {
  std::set<std::size_t> needed;
  for (std::vector<const Sql*> unread = {&query}; !unread.empty();) {
    const Names names = names_in(*unread.back());
    unread.pop_back();
    for (const std::string& name : names) {
      const auto found = positions_.find(name);
      if (found != positions_.end() && needed.insert(found->second).second) {
        unread.push_back(&definitions_[found->second].second);
      }
    }
  }
  if (needed.empty()) return query;
  const auto definition = [&](std::size_t position) {
    const auto& [name, sql] = definitions_[position];
    return fmt("  {} AS {}MATERIALIZED ({})", name, shared_.contains(name) ? "" : "NOT ", sql);
  };
  return fmt("WITH\n{}\n{}", join(needed, ",\n", definition), query);
}

}  // namespace spile::cds::sql
