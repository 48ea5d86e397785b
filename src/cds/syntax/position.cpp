#include "cds/syntax/position.h"

#include <algorithm>

namespace spile::cds::syntax {
namespace {

constexpr std::size_t shown_before_caret = 100;
constexpr std::size_t shown_after_caret = 60;

/// One entry for each character, with a stand-in for what a terminal would not show or would act on.
Strings printable_characters(std::string_view text) {
  Strings characters;
  while (!text.empty()) {
    const std::size_t bytes = character_bytes(text);
    const bool control = bytes == 1 && (text[0] < ' ' || text[0] == '\x7f');
    characters.emplace_back(text[0] == '\t' ? " " : bytes == 0 || control ? "?" : text.substr(0, bytes));
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return characters;
}

std::string describe(Position position, const std::string& why) {
  if (position.source == nullptr) return why;
  const std::string_view text = position.source->text;
  std::string_view head = text.substr(0, position.offset);
  const auto line = std::ranges::count(head, '\n') + 1;
  if (head.starts_with(byte_order_mark)) head.remove_prefix(byte_order_mark.size());
  head.remove_prefix(head.rfind('\n') + 1);
  const std::string_view tail = text.substr(position.offset, shown_after_caret * 4);

  Strings before = printable_characters(head);
  Strings after = printable_characters(tail.substr(0, tail.find_first_of("\r\n")));
  const std::size_t column = before.size() + 1;
  if (before.size() > shown_before_caret) before.erase(before.begin(), before.end() - shown_before_caret);
  after.resize(std::min(after.size(), shown_after_caret));
  return fmt("{}:{}:{}: {}\n  {}{}\n  {}^", position.source->origin, line, column, why, join(before, ""),
             join(after, ""), std::string(before.size(), ' '));
}

}  // namespace

TextError::TextError(Position position, const std::string& why, std::string hint, ErrorKind kind)
    : Error(describe(position, why), std::move(hint), kind) {}

std::size_t character_bytes(std::string_view text) {
  const auto byte = [&](std::size_t index) { return index < text.size() ? text[index] & 0xFF : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return text.empty() ? 0 : 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // These leads limit the second byte, to rule out overlong forms, surrogates and what lies beyond Unicode.
  if ((lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xED && byte(1) > 0x9F)) return 0;
  if ((lead == 0xF0 && byte(1) < 0x90) || (lead == 0xF4 && byte(1) > 0x8F)) return 0;
  const std::size_t bytes = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t index = 1; index < bytes; ++index) {
    if ((byte(index) & 0xC0) != 0x80) return 0;
  }
  return bytes;
}

}  // namespace spile::cds::syntax
