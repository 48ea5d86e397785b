#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// UTF-8 text, counted as ABAP counts it: in UTF-16 units, from 1. A result has no trailing blanks. There is none for
/// a negative length, or where it would hold half of a character that takes two units.
namespace spile::abap::characters {

std::int64_t length(std::string_view text);
/// 0 if `text` does not hold `part`.
std::int64_t position(std::string_view text, std::string_view part);

std::optional<std::string_view> substring(std::string_view text, std::int64_t start, std::int64_t count);
std::optional<std::string_view> right(std::string_view text, std::int64_t count);

/// Cuts a longer text on the right. An empty `filler` adds nothing.
std::optional<std::string> pad_left(std::string_view text, std::int64_t count, std::string_view filler);
std::optional<std::string> pad_right(std::string_view text, std::int64_t count, std::string_view filler);

/// `mapped` is `text` in another letter case. Puts back what ABAP leaves alone: ß, and characters of two units.
std::string restore_caseless(std::string_view text, std::string_view mapped);

}  // namespace spile::abap::characters
