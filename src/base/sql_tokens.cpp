#include "base/sql_tokens.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace spile::sql {
namespace {

constexpr std::size_t not_closed = std::string_view::npos;

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// DuckDB takes Unicode's spaces, and a byte order mark, for blanks.
std::size_t blank_length(std::string_view text) {
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  if (static_cast<unsigned char>(text[0]) < 0x80) return 0;
  if (text.starts_with("\u00a0")) return 2;
  const std::string_view wide = text.substr(0, 3);
  const bool is_blank = (wide >= "\u2000" && wide <= "\xe2\x80\x8f") || wide == "\u202f" || wide == "\u205f" ||
                        wide == "\u2060" || wide == "\u3000" || wide == "\ufeff";
  return is_blank && wide.size() == 3 ? 3 : 0;
}

bool starts_word(std::string_view text) {
  const char letter = text[0];
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         (static_cast<unsigned char>(letter) >= 0x80 && blank_length(text) == 0);
}

std::size_t word_length(std::string_view text, bool with_dollars) {
  if (text.empty() || !starts_word(text)) return 0;
  std::size_t end = 1;
  while (end < text.size() &&
         (starts_word(text.substr(end)) || is_decimal_digit(text[end]) || (with_dollars && text[end] == '$')))
    ++end;
  return end;
}

std::size_t number_length(std::string_view text) {
  const auto after_digits = [&](std::size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size());
  };
  std::size_t end = after_digits(0);
  if (text.substr(end).starts_with('.')) end = after_digits(end + 1);
  return text.substr(0, end) == "." ? 0 : end;
}

std::size_t block_comment_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    ++at;
    pair == "/*" ? ++depth : --depth;
    if (depth == 0) return at + 1;
  }
  return not_closed;
}

/// `opening` is where the quote is: 1 after an E, which lets a backslash escape.
std::size_t quoted_length(std::string_view text, std::size_t opening) {
  const char quote = text[opening];
  for (std::size_t at = opening + 1; at < text.size(); ++at) {
    if (text[at] == quote && !text.substr(at + 1).starts_with(quote)) return at + 1;
    if (text[at] == quote || (opening == 1 && text[at] == '\\')) ++at;
  }
  return not_closed;
}

/// The $tag$ that `text` starts with; empty if there is none.
std::string_view dollar_quote(std::string_view text) {
  if (text[0] != '$') return {};
  const std::size_t end = 1 + word_length(text.substr(1), false);
  return text.substr(end).starts_with('$') ? text.substr(0, end + 1) : std::string_view();
}

std::pair<Token::Kind, std::size_t> measure_token(std::string_view text) {
  if (text[0] == '"') return {Token::Kind::quoted_name, quoted_length(text, 0)};
  if (text[0] == '\'') return {Token::Kind::text, quoted_length(text, 0)};
  if (text.starts_with("E'") || text.starts_with("e'")) return {Token::Kind::text, quoted_length(text, 1)};
  if (const std::string_view quote = dollar_quote(text); !quote.empty()) {
    const std::size_t closing = text.find(quote, quote.size());
    return {Token::Kind::text, closing == not_closed ? not_closed : closing + quote.size()};
  }
  if (const std::size_t length = word_length(text, true)) return {Token::Kind::word, length};
  if (const std::size_t length = number_length(text)) return {Token::Kind::number, length};
  return {Token::Kind::symbol, 1};
}

/// Appends the character that the escape after a backslash stands for, and returns the escape's length.
std::size_t append_escape(std::string_view escape, std::string& result) {
  const bool is_hex = escape[0] == 'x';
  const std::string_view digits = is_hex ? escape.substr(1, 2) : escape.substr(0, 3);
  unsigned code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8);
  if (error == std::errc()) {
    result += static_cast<char>(code);
    return end - escape.begin();
  }
  const std::size_t control = std::string_view("bfnrt").find(escape[0]);
  result += control == std::string_view::npos ? escape[0] : std::string_view("\b\f\n\r\t")[control];
  return 1;
}

}  // namespace

bool Token::is(std::string_view keyword) const {
  return (kind == Kind::word || kind == Kind::symbol) && source.size() == keyword.size() && same_name(source, keyword);
}

bool Token::is_any(std::initializer_list<std::string_view> keywords) const {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return is(keyword); });
}

std::string Token::value() const {
  if (kind != Kind::quoted_name && kind != Kind::text) return std::string(source);
  if (const std::size_t quote = dollar_quote(source).size())
    return std::string(source.substr(quote, source.size() - 2 * quote));
  const bool has_escapes = source[0] != source.back();
  const std::string_view inner = source.substr(0, source.size() - 1).substr(has_escapes ? 2 : 1);
  std::string result;
  for (std::size_t at = 0; at < inner.size(); ++at) {
    if (has_escapes && inner[at] == '\\') {
      at += append_escape(inner.substr(at + 1), result);
    } else {
      result += inner[at];
      if (inner[at] == source.back()) ++at;
    }
  }
  return result;
}

Token take_token(std::string_view& rest) {
  while (!rest.empty()) {
    std::size_t skipped = blank_length(rest);
    if (rest.starts_with("--")) skipped = std::min(rest.find_first_of("\r\n"), rest.size());
    if (rest.starts_with("/*")) skipped = block_comment_length(rest);
    const auto [kind, length] = skipped == 0 ? measure_token(rest) : std::pair(Token::Kind::end, skipped);
    const Token token{length == not_closed ? Token::Kind::unclosed : kind, rest.substr(0, length)};
    rest.remove_prefix(token.source.size());
    if (token.kind != Token::Kind::end) return token;
  }
  return {Token::Kind::end, rest};
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens = {take_token(text)};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(take_token(text));
  return tokens;
}

}  // namespace spile::sql
