#include "cds/syntax/lexer.h"

#include <algorithm>

namespace spile::cds::syntax {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' || is_digit(letter);
}

class Lexer {
 public:
  explicit Lexer(const SourceText& source) : source_(source), text_(source.text) {}

  std::vector<Token> run() {
    if (text_.starts_with(byte_order_mark)) offset_ = byte_order_mark.size();
    // An unfinished text is reported where it stops, not on the empty line below.
    std::size_t end = offset_;
    for (skip_layout(); offset_ < text_.size(); skip_layout()) {
      Token token = next();
      follow_context(token);
      tokens_.push_back(std::move(token));
      end = offset_;
    }
    tokens_.push_back({.position = {&source_, end}});
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] char letter(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  [[nodiscard]] bool sees(std::string_view text) const { return text_.substr(offset_).starts_with(text); }
  [[nodiscard]] Position here() const { return {&source_, offset_}; }
  [[nodiscard]] bool follows(std::string_view spelling) const {
    return !tokens_.empty() && tokens_.back().spelling == spelling;
  }

  [[nodiscard]] std::size_t skip(std::size_t offset, bool (*matches)(char)) const {
    while (matches(letter(offset))) ++offset;
    return offset;
  }

  void skip_layout() {
    while (offset_ < text_.size()) {
      if (std::string_view(" \t\r\n\f\v").contains(text_[offset_])) {
        ++offset_;
      } else if (sees(no_break_space)) {
        offset_ += no_break_space.size();
      } else if (sees("//") || sees("--")) {
        while (offset_ < text_.size() && text_[offset_] != '\n' && text_[offset_] != '\r') ++offset_;
      } else if (sees("/*")) {
        const std::size_t end = text_.find("*/", offset_ + 2);
        if (end == std::string_view::npos) throw TextError(here(), "this comment is never closed", "end it with */");
        offset_ = end + 2;
      } else {
        return;
      }
    }
  }

  Token next() {
    const char first = text_[offset_];
    if (first == '\'') return quoted(Token::Kind::text);
    if (first == '"') return quoted(Token::Kind::quoted_name);
    if (is_digit(first)) return take(Token::Kind::number, number_end());
    if (first == '#') return take(Token::Kind::enumeration, name_end(offset_ + 1));
    if (first == '$') return take(Token::Kind::word, name_end(offset_ + 1));
    if (const std::size_t end = name_end(offset_); end > offset_) return take(Token::Kind::word, end);
    for (const std::string_view pair : {"<=", ">=", "<>", "!=", "=>", ".."}) {
      if (sees(pair)) return take(Token::Kind::symbol, offset_ + 2);
    }
    if (std::string_view("@(){}[],;:.+-*/=<>").contains(first)) return take(Token::Kind::symbol, offset_ + 1);
    throw TextError(here(), "this character has no meaning in CDS");
  }

  /// Slashes belong to a name where they enclose a namespace, as in /DMO/TRAVEL. Any other slash divides.
  [[nodiscard]] std::size_t name_end(std::size_t offset) const {
    while (true) {
      offset = skip(offset, is_name_letter);
      if (letter(offset) != '/') return offset;
      const std::size_t closing = skip(offset + 1, is_name_letter);
      if (closing == offset + 1 || letter(closing) != '/' || !is_name_letter(letter(closing + 1))) return offset;
      offset = closing + 1;
    }
  }

  [[nodiscard]] std::size_t number_end() const {
    std::size_t end = skip(offset_, is_digit);
    if (letter(end) == '.' && is_digit(letter(end + 1))) end = skip(end + 1, is_digit);
    if (letter(end) != 'e' && letter(end) != 'E') return end;
    const std::size_t exponent = end + (letter(end + 1) == '+' || letter(end + 1) == '-' ? 2 : 1);
    return is_digit(letter(exponent)) ? skip(exponent, is_digit) : end;
  }

  Token take(Token::Kind kind, std::size_t end) {
    if (end - offset_ > max_name_characters) {
      throw TextError(here(), fmt("a name or number may have at most {} characters", max_name_characters));
    }
    const std::string_view text = text_.substr(offset_, end - offset_);
    Token token{kind, std::string(text), lower(text), here()};
    offset_ = end;
    return token;
  }

  /// Annotations escape a quote or a backslash with a backslash, entities only a backslash, classic views nothing.
  [[nodiscard]] bool sees_backslash_escape() const {
    const bool annotation_value = in_annotation_ && (annotation_depth_ > 0 || follows(":"));
    return (sees("\\\\") && (annotation_value || in_entity_)) || (sees("\\'") && annotation_value);
  }

  Token quoted(Token::Kind kind) {
    Token token{.kind = kind, .position = here()};
    const char quote = text_[offset_++];
    while (letter(offset_) != quote || letter(offset_ + 1) == quote) {
      if (offset_ >= text_.size() || sees("\n") || sees("\r")) {
        throw TextError(token.position, "this quote is not closed on its line");
      }
      if (letter(offset_) == quote || sees_backslash_escape()) ++offset_;
      const std::size_t bytes = character_bytes(text_.substr(offset_));
      if (bytes == 0 || letter(offset_) == '\0') throw TextError(here(), "this is not UTF-8 text", "save it as UTF-8");
      token.text += text_.substr(offset_, bytes);
      offset_ += bytes;
    }
    ++offset_;
    token.spelling = kind == Token::Kind::text ? quote_text(token.text) : quote_name(lower(token.text));
    return token;
  }

  /// Keeps track of just enough grammar to know which escapes the next literal has.
  void follow_context(const Token& token) {
    const std::string& spelling = token.spelling;
    if (spelling == "@") {
      in_annotation_ = true;
      annotation_depth_ = 0;
    } else if (!in_annotation_) {
      in_entity_ =
          in_entity_ || (spelling == "entity" && follows("view")) || (spelling == "hierarchy" && follows("child"));
    } else if ((spelling == "{" || spelling == "[" || spelling == "(") &&
               (annotation_depth_ > 0 || follows(":") || follows("#"))) {
      ++annotation_depth_;
    } else if (annotation_depth_ > 0) {
      if (spelling == "}" || spelling == "]" || spelling == ")") --annotation_depth_;
    } else {
      in_annotation_ =
          spelling == "." || spelling == ":" || follows("@") || follows("<") || follows(".") || follows(":");
    }
  }

  const SourceText& source_;
  std::string_view text_;
  std::size_t offset_ = 0;
  std::vector<Token> tokens_;
  bool in_entity_ = false;
  bool in_annotation_ = false;
  int annotation_depth_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const SourceText& source) {
  if (source.text.size() > max_text_bytes) {
    throw TextError({&source, 0}, fmt("a definition may have at most {} bytes", with_commas(max_text_bytes)));
  }
  return Lexer(source).run();
}

}  // namespace spile::cds::syntax
