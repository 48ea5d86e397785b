#include "frontend/sql/failure.h"

#include "frontend/sql/cursor.h"

namespace spile::sql {
namespace {

/// DuckDB ends a message with this, a line number, that line of the statement, and a line with a caret.
constexpr std::string_view excerpt_mark = "\n\nLINE ";

std::string without_secrets(std::string message) {
  message = message.substr(0, message.find(excerpt_mark));
  return message.starts_with("Parser Error")
             ? "Parser Error: syntax error (not shown, as the statement may hold a secret)"
             : message;
}

std::string with_script_lines(std::string message, std::int64_t first_line) {
  const std::size_t mark = message.rfind(excerpt_mark);
  if (mark == std::string::npos) return message;
  const std::size_t start = mark + excerpt_mark.size();
  const std::string old_number = message.substr(start, message.find(':', start) - start);
  const auto line = parse_integer(old_number);
  if (!line || *line < 1 || *line > std::int64_t{max_statement_bytes}) return message;
  const std::string number = std::to_string(*line + first_line - 1);
  if (number.size() > old_number.size())
    message.insert(message.rfind('\n') + 1, number.size() - old_number.size(), ' ');
  return message.replace(start, old_number.size(), number);
}

}  // namespace

Error statement_failure(const Statement& statement, const Error& error, bool with_line) {
  const std::string message = may_hold_secret(statement.text) ? without_secrets(error.what())
                                                              : with_script_lines(error.what(), statement.place.line);
  return Error(with_line ? fmt("line {}: {}", statement.place.line, message) : message, error.hint());
}

}  // namespace spile::sql
