#include "frontend/sql/cursor.h"

#include <algorithm>

#include "base/batch.h"

namespace spile::sql {
namespace {

constexpr std::size_t max_name_bytes = 255;
constexpr std::size_t max_shown_bytes = 60;

bool is_plain_text(std::string_view text) { return !text.contains('\0') && is_utf8(text); }

}  // namespace

bool may_hold_secret(std::string_view text) {
  const std::string folded = lower(text);
  return folded.contains("credential") || folded.contains("configuration") || folded.contains("password") ||
         folded.contains("secret") || (folded.contains("://") && folded.contains('@'));
}

Cursor::Cursor(const Statement& statement) : statement_(statement) {
  if (!is_plain_text(statement.text))
    throw statement.place.error("the statement is not UTF-8 text", "save it as UTF-8");
  if (statement.text.size() > max_statement_bytes) {
    throw statement.place.error("the statement is longer than 16 MiB",
                                "look for a quote that is not closed, or read large data from a file with read_csv");
  }
  tokens_ = tokenize(statement.text);
  const auto open = std::ranges::find(tokens_, Token::Kind::unclosed, &Token::kind);
  if (open == tokens_.end()) return;
  if (open->source.starts_with("/*")) refuse(*open, "this comment is never closed", "each /* needs a */");
  refuse(*open, "this quote is never closed", "write a quote inside quotes twice");
}

const Token& Cursor::peek(std::size_t ahead) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }

const Token& Cursor::take() {
  const Token& token = peek();
  if (!at_end()) ++position_;
  expected_.clear();
  return token;
}

bool Cursor::accept(std::string_view phrase) {
  const Strings words = split(phrase, ' ');
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (peek(index).is(words[index])) continue;
    expected_.push_back(phrase.size() == 1 ? fmt("\"{}\"", phrase) : std::string(phrase));
    return false;
  }
  position_ += words.size();
  expected_.clear();
  return true;
}

void Cursor::expect(std::string_view phrase) {
  if (accept(phrase)) return;
  const std::size_t blank = phrase.find(' ');
  if (blank == std::string_view::npos || !peek().is(phrase.substr(0, blank))) fail();
  take();
  expect(phrase.substr(blank + 1));
}

std::string_view Cursor::choose(std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (accept(phrase)) return phrase;
  }
  fail();
}

void Cursor::expect_end() {
  if (!at_end()) fail("the end of the statement");
}

std::string Cursor::name(const std::string& what) {
  if (!peek().is_name()) fail(what);
  std::string name = peek().value();
  if (name.empty() || name.size() > max_name_bytes)
    refuse(peek(), fmt("a name has 1 to {} bytes", max_name_bytes), "choose another");
  take();
  return name;
}

Strings Cursor::qualified_name(const std::string& what, std::size_t most) {
  Strings parts = {name(what)};
  while (parts.size() < most && peek().is(".")) {
    take();
    parts.push_back(name("a name"));
  }
  return parts;
}

std::string Cursor::own_name(const std::string& what) {
  return peek().kind == Token::Kind::word ? upper(name(what)) : name(what);
}

std::string Cursor::own_name_in_schema(const std::string& what) {
  if (peek().is_name() && peek(1).is(".")) position_ += 2;
  return own_name(what);
}

std::string Cursor::text(const std::string& what) {
  if (peek().kind != Token::Kind::text) fail(what + " in single quotes");
  std::string value = peek().value();
  if (!is_plain_text(value)) refuse(peek(), "the escapes in this text do not give UTF-8 text", "write its characters");
  take();
  return value;
}

std::string Cursor::literal(const std::string& what) {
  return peek().kind == Token::Kind::number ? take().value() : text(what);
}

std::string Cursor::spelling(std::span<const Token> tokens) {
  std::string text;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (index > 0 && tokens[index - 1].source.end() != tokens[index].source.begin()) text += ' ';
    text += tokens[index].source;
  }
  return text;
}

void Cursor::fail(const std::string& also) {
  if (!also.empty()) expected_.push_back(also);
  const std::string last = expected_.back();
  expected_.pop_back();
  std::string what = "expected " + (expected_.empty() ? last : join(expected_, ", ") + " or " + last);
  if (at_end()) {
    what += ", but the statement ends";
  } else if (peek().source.size() <= max_shown_bytes && !may_hold_secret(statement_.text)) {
    what += fmt(", not {}", peek().source);
  }
  refuse(peek(), what, {});
}

void Cursor::refuse(const Token& token, const std::string& what, const std::string& hint) const {
  throw statement_.place.after({statement_.text.data(), token.source.begin()}).error(what, hint);
}

}  // namespace spile::sql
