#include "abap/characters.h"

#include <algorithm>

#include "base/text.h"

namespace spile::abap::characters {
namespace {

constexpr std::size_t two_unit_bytes = 4;

/// Removes the first character of `text`, which is not empty.
std::string_view take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  std::size_t bytes = 1;
  if (lead >= 0xC0) bytes = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : two_unit_bytes);
  const std::string_view character = text.substr(0, bytes);
  text.remove_prefix(character.size());
  return character;
}

int take_units(std::string_view& text) { return take_character(text).size() == two_unit_bytes ? 2 : 1; }

/// The first `count` units, or all that there are, with their blanks.
std::optional<std::string_view> first(std::string_view text, std::int64_t count) {
  std::string_view rest = text;
  while (count > 0 && !rest.empty()) count -= take_units(rest);
  if (count < 0) return std::nullopt;
  return text.substr(0, text.size() - rest.size());
}

std::optional<std::string> pad(std::string_view text, std::int64_t count, std::string_view filler, bool on_left) {
  const std::int64_t missing = count - length(text);
  if (missing <= 0 || filler.empty()) return std::optional<std::string>(substring(text, 1, count));
  const std::int64_t filler_units = length(filler);
  const auto last = first(filler, missing % filler_units);
  if (!last) return std::nullopt;
  std::string result;
  for (std::int64_t copies = missing / filler_units; copies > 0; --copies) result += filler;
  result += *last;
  result.insert(on_left ? result.size() : 0, text);
  result.resize(without_trailing_blanks(result).size());
  return result;
}

}  // namespace

std::int64_t length(std::string_view text) {
  std::int64_t units = 0;
  while (!text.empty()) units += take_units(text);
  return units;
}

std::int64_t position(std::string_view text, std::string_view part) {
  const std::size_t found = text.find(part);
  return found == std::string_view::npos ? 0 : length(text.substr(0, found)) + 1;
}

std::optional<std::string_view> substring(std::string_view text, std::int64_t start, std::int64_t count) {
  const auto skipped = start < 1 ? std::nullopt : first(text, start - 1);
  if (!skipped) return std::nullopt;
  return first(text.substr(skipped->size()), count).transform(without_trailing_blanks);
}

std::optional<std::string_view> right(std::string_view text, std::int64_t count) {
  if (count < 0) return std::nullopt;
  return substring(text, std::max<std::int64_t>(length(text) - count, 0) + 1, count);
}

std::optional<std::string> pad_left(std::string_view text, std::int64_t count, std::string_view filler) {
  return pad(text, count, filler, true);
}

std::optional<std::string> pad_right(std::string_view text, std::int64_t count, std::string_view filler) {
  return pad(text, count, filler, false);
}

std::string restore_caseless(std::string_view text, std::string_view mapped) {
  std::string result;
  while (!text.empty() && !mapped.empty()) {
    const std::string_view before = take_character(text);
    const std::string_view after = take_character(mapped);
    result += before == "ß" || before.size() == two_unit_bytes ? before : after;
  }
  return result;
}

}  // namespace spile::abap::characters
