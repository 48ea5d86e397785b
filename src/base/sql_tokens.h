#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

/// SQL text as tokens, by DuckDB's rules for quotes and comments.
namespace spile::sql {

struct Token {
  enum class Kind : std::uint8_t {
    end,
    word,
    quoted_name,
    text,  ///< In single quotes, with or without E before them, or in dollar quotes.
    number,
    symbol,    ///< One character.
    unclosed,  ///< A quote or comment that runs to the end.
  };

  Kind kind = Kind::end;
  std::string_view source;  ///< A part of the text that was read.

  /// Whether it is this keyword, in any letter case, or this symbol.
  [[nodiscard]] bool is(std::string_view keyword) const;
  [[nodiscard]] bool is_any(std::initializer_list<std::string_view> keywords) const;
  [[nodiscard]] bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
  /// What a name or a text stands for, without its quotes and escapes.
  [[nodiscard]] std::string value() const;
};

/// Takes the first token, and the blanks and comments before it, off `rest`.
Token take_token(std::string_view& rest);

/// All tokens, of which the last is the end.
std::vector<Token> tokenize(std::string_view text);

}  // namespace spile::sql
