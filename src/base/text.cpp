#include "base/text.h"

#include <sodium.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <ranges>

namespace spile {
namespace {

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : left) {
    std::size_t diagonal = row[0]++;
    for (std::size_t index = 1; index < row.size(); ++index) {
      const std::size_t replaced = diagonal + (letter == right[index - 1] ? 0 : 1);
      diagonal = row[index];
      row[index] = std::min({replaced, row[index] + 1, row[index - 1] + 1});
    }
  }
  return row.back();
}

std::string shift_letters(std::string_view text, char first, char new_first) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= first && letter < first + 26) letter = static_cast<char>(letter - first + new_first);
  }
  return result;
}

}  // namespace

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

Strings split(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<Strings>();
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string_view without_trailing_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t found = text.find(from); found != std::string_view::npos; found = text.find(from)) {
    result.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return result.append(text);
}

bool contains(const Strings& items, std::string_view item) { return std::ranges::contains(items, item); }

std::string upper(std::string_view text) { return shift_letters(text, 'a', 'A'); }
std::string lower(std::string_view text) { return shift_letters(text, 'A', 'a'); }

bool same_name(std::string_view left, std::string_view right) {
  return left.size() == right.size() && upper(left) == upper(right);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::int64_t to_integer(std::string_view text) { return parse_integer(text).value_or(0); }

std::string with_commas(std::int64_t number) {
  std::string result = std::to_string(number);
  for (auto index = std::ssize(result) - 3; index > (number < 0 ? 1 : 0); index -= 3) result.insert(index, ",");
  return result;
}

std::string quote_name(std::string_view name) { return '"' + replace_all(name, "\"", "\"\"") + '"'; }
std::string quote_text(std::string_view text) { return '\'' + replace_all(text, "'", "''") + '\''; }

std::string to_hex(std::string_view bytes) {
  std::string result(bytes.size() * 2, '\0');
  sodium_bin2hex(result.data(), result.size() + 1, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return result;
}

std::string random_hex(std::size_t digits) {
  std::string bytes(digits, '\0');
  randombytes_buf(bytes.data(), bytes.size());
  return to_hex(bytes).substr(0, digits);
}

std::string digest(std::string_view text, std::size_t digits) {
  std::string hash(crypto_hash_sha256_BYTES, '\0');
  crypto_hash_sha256(reinterpret_cast<unsigned char*>(hash.data()), reinterpret_cast<const unsigned char*>(text.data()),
                     text.size());
  return to_hex(hash).substr(0, digits);
}

std::optional<std::string> nearest(std::string_view name, const Strings& candidates) {
  std::optional<std::string> best;
  std::size_t best_distance = std::min<std::size_t>(name.size() / 3, 3) + 1;
  const std::string wanted = upper(name);
  for (const std::string& candidate : candidates) {
    if (candidate.size() + best_distance <= name.size()) continue;
    const std::size_t distance = edit_distance(wanted, upper(candidate));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

}  // namespace spile
