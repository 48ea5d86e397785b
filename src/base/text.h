#pragma once

#include <cstdint>
#include <format>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spile {

using Strings = std::vector<std::string>;

std::string format_arguments(std::string_view pattern, std::format_args arguments);

/// std::format, with its machinery compiled once instead of in every file.
template <typename... Arguments>
std::string fmt(std::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return format_arguments(pattern.get(), std::make_format_args(arguments...));
}

/// The texts that `to_text` makes of `items`, with `separator` between them.
template <typename Items, typename ToText = std::identity>
std::string join(const Items& items, std::string_view separator, const ToText& to_text = {}) {
  std::string result;
  bool first = true;
  for (const auto& item : items) {
    if (!first) result += separator;
    result += std::invoke(to_text, item);
    first = false;
  }
  return result;
}

Strings split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
std::string_view without_trailing_blanks(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(const Strings& items, std::string_view item);

/// These change and ignore the case of ASCII letters only, as SQL does for names.
std::string upper(std::string_view text);
std::string lower(std::string_view text);
bool same_name(std::string_view left, std::string_view right);

/// Empty unless all of `text` is a whole number.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// For numbers that a database printed; 0 for NULL.
std::int64_t to_integer(std::string_view text);
/// 1234567 as "1,234,567".
std::string with_commas(std::int64_t number);

/// A name or a text as standard SQL, which SQLite, PostgreSQL and DuckDB all read.
std::string quote_name(std::string_view name);
std::string quote_text(std::string_view text);

std::string to_hex(std::string_view bytes);
std::string random_hex(std::size_t digits);
/// The first `digits` hexadecimal digits of a hash that never changes between releases.
std::string digest(std::string_view text, std::size_t digits);

/// The candidate that is a few typing mistakes away from `name`, if there is one.
std::optional<std::string> nearest(std::string_view name, const Strings& candidates);

}  // namespace spile
