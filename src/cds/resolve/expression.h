#pragma once

#include <functional>
#include <optional>

#include "cds/resolve/view.h"

namespace spile::cds::resolve {

/// What the names in an expression mean at one place in a view. A function that is not set allows nothing.
struct Scope {
  View& view;
  /// The value of a path or of `$projection.name`.
  std::function<Value(const syntax::Expression&)> field;
  /// The currency key of such a field, where annotations tell it.
  std::function<std::optional<Value>(const syntax::Expression&)> currency;
  /// Above a GROUP BY: the value of an aggregate or of an expression that is grouped by; empty for any other.
  std::function<std::optional<Value>(const syntax::Expression&)> grouped;
};

Value evaluate(const syntax::Expression& expression, const Scope& scope);
Sql evaluate_condition(const syntax::Expression& condition, const Scope& scope);

/// Calls `visit` with `expression` and with each operand below it.
void for_each_part(const syntax::Expression& expression, const std::function<void(const syntax::Expression&)>& visit);
bool has_aggregate(const syntax::Expression& expression);

}  // namespace spile::cds::resolve
