#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "cds/compile.h"
#include "cds/syntax/tree.h"
#include "cds/value.h"

namespace spile::cds::resolve {

inline constexpr int max_stacked_views = 100;
inline constexpr int max_data_sources = 2000;
inline constexpr int max_expression_depth = 800;
inline constexpr std::size_t max_expression_bytes = 1 << 20;
inline constexpr std::size_t max_sql_bytes = 32 << 20;

/// What all parts of one compile() share: the definitions read so far, the slots handed out, what the plan reads, and
/// the count of its size.
class Compilation {
 public:
  Compilation(const Options& options, Catalog& catalog) : options_(options), catalog_(catalog) {}

  [[nodiscard]] const Options& options() const { return options_; }

  /// With its extensions merged in. These three return null for a name that the catalog lacks.
  const syntax::Definition* definition(const std::string& name);
  const Table* table(const std::string& name);
  const abap::DictionaryType* data_element(const std::string& name);

  /// Appends a new slot that holds `value` to `definitions`.
  Value define(const Value& value, std::vector<Definition>& definitions);
  /// Whether `value` is a slot that holds a table's client column, or a copy of one.
  [[nodiscard]] bool is_client(const Value& value) const { return client_slots_.contains(value.sql); }
  void mark_client(const Value& slot) { client_slots_.insert(slot.sql); }

  void note_scan(const Table& table, const Strings& columns);
  void note_look_up(const Table& table, const Strings& columns);
  void note_view(const syntax::Definition& view) { views_read_[upper(view.name.text)] = &view; }
  void note_date() { reads_date_ = true; }
  void note_time() { reads_time_ = true; }
  /// Fills in what was noted.
  void describe_reads(Plan& plan) const;

  /// These throw past their limits.
  void count_data_source();
  void count_sql(const Sql& sql);
  void enter_expression();
  void leave_expression() { --expression_depth_; }

 private:
  syntax::Definition parse(SourceText source);
  BaseTable& note_read(const Table& table, const Strings& columns);

  const Options& options_;
  Catalog& catalog_;
  std::deque<SourceText> texts_;
  std::map<std::string, std::optional<syntax::Definition>> definitions_;
  std::map<std::string, std::optional<Table>> tables_;
  std::map<std::string, std::optional<abap::DictionaryType>> data_elements_;

  std::vector<BaseTable> tables_read_;
  std::map<std::string, const syntax::Definition*> views_read_;
  bool client_dependent_ = false;
  bool reads_date_ = false;
  bool reads_time_ = false;

  std::set<std::string> client_slots_;
  int slots_ = 0;
  int data_sources_ = 0;
  int expression_depth_ = 0;
  std::size_t sql_bytes_ = 0;
};

}  // namespace spile::cds::resolve
