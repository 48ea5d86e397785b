#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace spile::sql {

inline constexpr std::size_t max_statement_bytes = std::size_t{16} << 20U;

/// In a script. Columns count characters.
struct Place {
  std::int64_t line = 1;
  std::int64_t column = 1;

  [[nodiscard]] Place after(std::string_view text) const;
  [[nodiscard]] Error error(const std::string& what, const std::string& hint = {}) const;
};

/// From its first token to its last, without the semicolon.
struct Statement {
  std::string text;
  Place place;
};

/// Cuts a script into statements as its pieces arrive. It judges nothing: a statement that is too long or has an open
/// quote comes out as it is, for parse() to refuse in its turn.
class Splitter {
 public:
  void add(std::string_view piece);
  /// No piece follows, so what is left is a statement without its semicolon.
  void finish() { is_finished_ = may_be_complete_ = true; }

  /// Empty if no complete statement is left.
  std::optional<Statement> next();
  /// Whether only blanks and comments are left.
  [[nodiscard]] bool is_empty() const;

 private:
  std::string script_;
  std::size_t taken_ = 0;
  Place place_;  ///< Of the first byte that is not taken.
  bool may_be_complete_ = false;
  bool is_finished_ = false;
};

}  // namespace spile::sql
