#include "frontend/sql/splitter.h"

#include "base/sql_tokens.h"
#include "base/text.h"

namespace spile::sql {

Place Place::after(std::string_view text) const {
  Place place = *this;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) {
      place = {place.line + 1, 1};
    } else if ((static_cast<unsigned char>(text[at]) & 0xC0U) != 0x80 && !text.substr(at).starts_with("\ufeff")) {
      ++place.column;
    }
  }
  return place;
}

Error Place::error(const std::string& what, const std::string& hint) const {
  return Error(fmt("line {}, column {}: {}", line, column, what), hint);
}

void Splitter::add(std::string_view piece) {
  script_.erase(0, std::exchange(taken_, 0));
  script_ += piece;
  may_be_complete_ = may_be_complete_ || piece.contains(';') || script_.size() > max_statement_bytes;
}

std::optional<Statement> Splitter::next() {
  while (may_be_complete_) {
    const std::string_view all = std::string_view(script_).substr(taken_);
    std::string_view rest = all;
    Token token = take_token(rest);
    const char* begin = token.source.data();
    const char* end = begin;
    for (; token.kind != Token::Kind::end && !token.is(";"); token = take_token(rest)) end = rest.data();
    const std::string_view text(begin, end);
    if (token.kind == Token::Kind::end) {
      may_be_complete_ = false;
      if (!is_finished_ && text.size() <= max_statement_bytes) break;
    }
    const Place start = place_.after({all.begin(), begin});
    place_ = start.after({begin, rest.begin()});
    taken_ += all.size() - rest.size();
    if (!text.empty()) return Statement{std::string(text), start};
  }
  return std::nullopt;
}

bool Splitter::is_empty() const {
  std::string_view rest = std::string_view(script_).substr(taken_);
  return take_token(rest).kind == Token::Kind::end;
}

}  // namespace spile::sql
