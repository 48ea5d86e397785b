#include "cds/syntax/cursor.h"

#include <algorithm>
#include <span>

namespace spile::cds::syntax {

const Token& Cursor::peek(std::size_t ahead) const { return tokens_[std::min(index_ + ahead, tokens_.size() - 1)]; }

bool Cursor::sees(std::string_view phrase, std::size_t ahead) const {
  const std::size_t blank = phrase.find(' ');
  if (peek(ahead).spelling != phrase.substr(0, blank)) return false;
  return blank == std::string_view::npos || sees(phrase.substr(blank + 1), ahead + 1);
}

bool Cursor::sees_any(std::initializer_list<std::string_view> phrases, std::size_t ahead) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return sees(phrase, ahead); });
}

bool Cursor::sees_name(std::size_t ahead) const {
  if (sees(Token::Kind::quoted_name, ahead)) return true;
  return sees(Token::Kind::word, ahead) &&
         !sees_any(
             {"and",  "as",  "association", "case", "cast", "cross", "distinct", "from",  "group", "having", "inner",
              "join", "key", "not",         "null", "on",   "or",    "select",   "union", "when",  "where"},
             ahead);
}

const Token& Cursor::take() {
  const Token& token = peek();
  if (token.kind != Token::Kind::end) ++index_;
  return token;
}

bool Cursor::accept(std::string_view phrase) {
  if (!sees(phrase)) return false;
  index_ += std::ranges::count(phrase, ' ') + 1;
  return true;
}

bool Cursor::accept_any(std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return accept(phrase); });
}

void Cursor::expect(std::string_view phrase) {
  for (const std::string& part : split(phrase, ' ')) {
    if (!accept(part)) fail_expecting(fmt("`{}`", part));
  }
}

Name Cursor::name(std::string_view what) {
  if (!sees_name()) fail_expecting(what);
  return word(what);
}

Name Cursor::word(std::string_view what) {
  if (!sees(Token::Kind::word) && !sees(Token::Kind::quoted_name)) fail_expecting(what);
  const Token& token = take();
  return {token.text, token.position};
}

void Cursor::fail_expecting(std::string_view what) const {
  std::string found = fmt("`{}`", peek().text);
  if (sees(Token::Kind::end)) found = "the end of the text";
  if (sees(Token::Kind::text) || sees(Token::Kind::quoted_name)) found = "a quoted text";
  throw TextError(position(), fmt("expected {}, but found {}", what, found));
}

std::string Cursor::spelling_since(std::size_t mark) const {
  return join(std::span(tokens_).subspan(mark, index_ - mark), " ", &Token::spelling);
}

void Nesting::check(int height) const {
  if (height <= max_nesting) return;
  throw TextError(cursor_.position(), fmt("this is nested more than {} levels deep", max_nesting),
                  "move a part of it into a view of its own");
}

}  // namespace spile::cds::syntax
