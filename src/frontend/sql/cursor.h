#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/sql_tokens.h"
#include "base/text.h"
#include "frontend/sql/splitter.h"

namespace spile::sql {

/// Whether the text could hold a password, also in a misspelt statement. No part of such a text is shown or stored.
bool may_hold_secret(std::string_view text);

/// Reads a statement's tokens in turn. It remembers all that was tried at the present one, so that an error can say
/// what would have been right. The methods that do not return a bool throw such an error.
class Cursor {
 public:
  /// `statement` must outlive it. Throws if that is too long, is not UTF-8, or leaves a quote open.
  explicit Cursor(const Statement& statement);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  [[nodiscard]] bool at_end() const { return peek().kind == Token::Kind::end; }

  /// Takes keywords or symbols, given with blanks between them, if all come next.
  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);
  /// Takes one of `phrases`, and returns it.
  std::string_view choose(std::initializer_list<std::string_view> phrases);
  void expect_end();

  /// A name as it is spelt. `what` describes it for the error.
  std::string name(const std::string& what);
  /// One to `most` names with dots between them.
  Strings qualified_name(const std::string& what, std::size_t most);
  /// The name of something that Spile keeps: in upper case unless it is quoted, as in HANA.
  std::string own_name(const std::string& what);
  /// The same, after a schema that may be there and is ignored: such names hold for the whole workspace.
  std::string own_name_in_schema(const std::string& what);
  std::string text(const std::string& what);
  /// A text or a number.
  std::string literal(const std::string& what);

  /// The text of some tokens, with blanks for its comments.
  static std::string spelling(std::span<const Token> tokens);

  /// Throws what was expected here, with `also` if it is not empty.
  [[noreturn]] void fail(const std::string& also = {});
  [[noreturn]] void refuse(const Token& token, const std::string& what, const std::string& hint) const;

 private:
  const Statement& statement_;
  std::vector<Token> tokens_;
  std::size_t position_ = 0;
  Strings expected_;
};

}  // namespace spile::sql
