#pragma once

#include <string>
#include <vector>

#include "cds/syntax/lexer.h"
#include "cds/syntax/tree.h"

namespace spile::cds::syntax {

inline constexpr int max_nesting = 200;

/// The parser's place among the tokens. A phrase is keywords or symbols in lower case, with blanks between them.
class Cursor {
 public:
  explicit Cursor(const SourceText& source) : tokens_(tokenize(source)) {}

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] Position position() const { return peek().position; }
  [[nodiscard]] bool sees(std::string_view phrase, std::size_t ahead = 0) const;
  [[nodiscard]] bool sees(Token::Kind kind, std::size_t ahead = 0) const { return peek(ahead).kind == kind; }
  [[nodiscard]] bool sees_any(std::initializer_list<std::string_view> phrases, std::size_t ahead = 0) const;
  /// Whether a word is there that is no reserved keyword.
  [[nodiscard]] bool sees_name(std::size_t ahead = 0) const;

  const Token& take();
  bool accept(std::string_view phrase);
  bool accept_any(std::initializer_list<std::string_view> phrases);
  void expect(std::string_view phrase);
  /// `what` says what is expected, for the error.
  Name name(std::string_view what);
  /// The same where no keyword can stand, so that any word is a name.
  Name word(std::string_view what);
  [[noreturn]] void fail_expecting(std::string_view what) const;

  [[nodiscard]] std::size_t mark() const { return index_; }
  /// The spelling of the tokens taken since `mark`.
  [[nodiscard]] std::string spelling_since(std::size_t mark) const;

 private:
  friend class Nesting;

  std::vector<Token> tokens_;
  std::size_t index_ = 0;
  int depth_ = 0;
};

/// Bounds the depth of the tree, and so the stack of everything that walks it. Counts one level while it lives.
class Nesting {
 public:
  explicit Nesting(Cursor& cursor) : cursor_(cursor), outer_depth_(cursor.depth_) { deepen(); }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { cursor_.depth_ = outer_depth_; }

  void deepen() { check(++cursor_.depth_); }
  /// For the tree of a chain such as `a + b + c`, where each operator has pushed all before it one level down.
  void check(int height) const;

 private:
  Cursor& cursor_;
  int outer_depth_;
};

}  // namespace spile::cds::syntax
