#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cds/syntax/position.h"

namespace spile::cds::syntax {

inline constexpr std::size_t max_text_bytes = 1 << 20;
inline constexpr std::size_t max_name_characters = 120;

struct Token {
  enum class Kind : std::uint8_t { word, quoted_name, text, number, enumeration, symbol, end };

  Kind kind = Kind::end;
  std::string text;  ///< As written; a text literal or a quoted name has lost its quotes and escapes.
  /// Equal for two tokens exactly if they mean the same. Words are in lower case.
  std::string spelling;
  Position position;
};

/// The tokens of `source` without its comments. The last one is the end.
std::vector<Token> tokenize(const SourceText& source);

}  // namespace spile::cds::syntax
