#pragma once

#include <optional>
#include <string>

#include "cds/plan.h"

namespace spile::cds::values {

/// `pattern` with the operands in place of $0, $1 and so on. However often it names one, a long operand is written and
/// evaluated once, so that nested calls do not grow exponentially. A pattern never holds a user's text.
Sql fill_in(const std::string& pattern, const Strings& operands);

/// An operation that some values are not fit for. Its texts are patterns, as for fill_in().
struct Check {
  Strings operands;
  std::string attempt;  ///< Gives NULL where it does not work.
  std::string problem;  ///< The message, in plain words.
  std::string hint;
  std::optional<std::string> otherwise;  ///< The result where the attempt does not work, instead of a failure.
};

/// Fails only for a row that reaches it, and never where an operand is NULL.
Sql checked(const Check& check);

}  // namespace spile::cds::values
