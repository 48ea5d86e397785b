#pragma once

#include "source/source.h"

namespace spile {

/// Reading by key ranges, for any database that speaks standard SQL. A range is a condition.
class SqlSource : public Source {
 public:
  std::int64_t count(const Selection& selection) override;
  Strings split(const Selection& selection, std::int64_t rows) override;

 protected:
  /// The query for a range; `values` is its select list.
  static std::string range_query(const Selection& selection, const std::string& values, const std::string& range);

  /// `pattern` as an operand of LIKE, with its ESCAPE clause.
  static std::string like_pattern(const std::string& pattern);

  /// An expression that spells the value of `column` as a literal.
  [[nodiscard]] virtual std::string literal_of(const std::string& column) const = 0;
  /// Runs a query whose ORDER BY an index serves.
  virtual Rows query_in_index_order(const std::string& sql) { return session().query(sql); }
};

/// The refusal of an object that exists but is no table. `kind` is as in ObjectInfo.
Error not_a_table(const ObjectName& name, const std::string& kind);
Error missing_table(const ObjectName& name);

}  // namespace spile
