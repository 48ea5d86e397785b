#include "cds/values/checked.h"

#include <algorithm>

#include "base/duck.h"

namespace spile::cds::values {
namespace {

/// Room for a slot or a literal in a call or two, but not for another check.
constexpr std::size_t max_repeated_bytes = 80;

std::string substitute(std::string_view pattern, const Strings& operands) {
  std::string result;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] == '$') {
      result += operands.at(pattern.at(++index) - '0');
    } else {
      result += pattern[index];
    }
  }
  return result;
}

/// The pattern of an expression that gives `problem` with the operands' values in it.
std::string message_pattern(const std::string& problem) {
  Strings parts = split(problem, '$');
  for (std::size_t index = 1; index < parts.size(); ++index) {
    parts[index] = fmt("${}, {}", parts[index][0], quote_text(parts[index].substr(1)));
  }
  parts[0] = quote_text(parts[0]);
  return fmt("concat({})", join(parts, ", "));
}

}  // namespace

Sql fill_in(const std::string& pattern, const Strings& operands) {
  Strings fields;
  Strings names;
  bool repeats_much = false;
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const std::string mark = fmt("${}", index);
    repeats_much |= operands[index].size() > max_repeated_bytes && pattern.find(mark) != pattern.rfind(mark);
    fields.push_back(fmt("'v{}': {}", index, operands[index]));
    names.push_back(fmt("struct_extract(operands, 'v{}')", index));
  }
  if (!repeats_much) return substitute(pattern, operands);
  // SQL has no other way to name a value inside an expression. The short operands go the same way, as a lambda's body
  // may hold neither an aggregate nor a subquery.
  return fmt("list_extract(list_transform([{{{}}}], lambda operands: {}), 1)", join(fields, ", "),
             substitute(pattern, names));
}

Sql checked(const Check& check) {
  if (check.otherwise == "NULL") return fill_in(check.attempt, check.operands);
  Strings known;
  for (std::size_t index = 0; index < check.operands.size(); ++index) known.push_back(fmt("${} IS NOT NULL", index));
  const std::string otherwise = check.otherwise.value_or(duck::fail_sql(message_pattern(check.problem), check.hint));
  return fill_in(fmt("coalesce({}, CASE WHEN {} THEN {} END)", check.attempt, join(known, " AND "), otherwise),
                 check.operands);
}

}  // namespace spile::cds::values
