#pragma once

#include <string>

#include "base/error.h"
#include "cds/catalog.h"

namespace spile::cds::syntax {

/// A place in a text, which must outlive it. The default is nowhere: a name that the user typed.
struct Position {
  const SourceText* source = nullptr;
  std::size_t offset = 0;
};

/// An Error that says "FILE:LINE:COLUMN: why", and then shows the line with a caret.
class TextError : public Error {
 public:
  TextError(Position position, const std::string& why, std::string hint = {}, ErrorKind kind = ErrorKind::failed);
};

/// Runs `work`, and gives `position` to an Error that has none yet.
template <typename Work>
decltype(auto) at(Position position, const Work& work) {
  try {
    return work();
  } catch (const TextError&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::cancelled || position.source == nullptr) throw;
    throw TextError(position, error.what(), error.hint(), error.kind());
  }
}

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The bytes of the UTF-8 character that `text` starts with; 0 if it starts with none.
std::size_t character_bytes(std::string_view text);

}  // namespace spile::cds::syntax
