#pragma once

#include <utility>

#include "abap/number.h"
#include "cds/values/types.h"

namespace spile::cds::values {

/// How the SQL functions are told a way of rounding.
inline int rounding_sql(abap::Rounding rounding) { return std::to_underlying(rounding); }

/// `text`, the SQL of a number that has no surplus decimals, as a numeric `type`. Fails outside its range.
Value from_text(const Sql& text, const DictionaryType& type);

/// A literal with a point is FLTP, but next to a decimal it means exactly the digits written. Returns such a constant
/// as a decimal, and any other value as it is.
Value exact_constant(const Value& value);

}  // namespace spile::cds::values
