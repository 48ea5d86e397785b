#include "cds/sql/expression.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

namespace spile::cds::sql {
namespace {

/// A view into the text that it was read from.
using Token = std::string_view;
using Tokens = std::span<const Token>;

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }
bool is_name(Token token) { return is_word_letter(token.front()) || token.front() == '"'; }

std::size_t token_end(std::string_view sql, std::size_t start) {
  const char first = sql[start];
  std::size_t end = start + 1;
  if (first == '\'' || first == '"') {
    // A doubled quote reads as two adjacent tokens, which does no harm.
    return std::min(sql.find(first, end), sql.size() - 1) + 1;
  }
  if (first == '<' || first == '>') return std::min(sql.find_first_not_of("=>", end), sql.size());
  while (is_word_letter(first) && end < sql.size() && is_word_letter(sql[end])) ++end;
  return end;
}

std::vector<Token> tokenize(std::string_view sql) {
  std::vector<Token> tokens;
  for (std::size_t start = 0; start < sql.size();) {
    const std::size_t end = token_end(sql, start);
    if (std::isspace(static_cast<unsigned char>(sql[start])) == 0) tokens.push_back(sql.substr(start, end - start));
    start = end;
  }
  return tokens;
}

std::string_view text_of(Tokens tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().begin(), tokens.back().end()};
}

int depth_change(Token token) {
  if (token == "(" || token == "[" || token == "{" || same_name(token, "case")) return 1;
  return token == ")" || token == "]" || token == "}" || same_name(token, "end") ? -1 : 0;
}

/// The index of the token that closes the one at `open`.
std::size_t closing(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t index = open; index < tokens.size(); ++index) {
    depth += depth_change(tokens[index]);
    if (depth == 0) return index;
  }
  return tokens.size() - 1;
}

bool starts_call(Tokens tokens, std::size_t index) {
  return index + 1 < tokens.size() && is_name(tokens[index]) && tokens[index + 1] == "(";
}

/// The parts between the `separator`s that are inside no bracket and no CASE.
Strings split_at(Tokens tokens, std::string_view separator) {
  Strings parts;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t index = 0; index <= tokens.size(); ++index) {
    if (index == tokens.size() || (depth == 0 && same_name(tokens[index], separator))) {
      parts.emplace_back(text_of(tokens.subspan(start, index - start)));
      start = index + 1;
    } else {
      depth += depth_change(tokens[index]);
    }
  }
  return parts;
}

Names names_where(std::string_view sql, bool (*wanted)(std::string_view)) {
  Names names;
  for (const Token token : tokenize(sql)) {
    if (wanted(token)) names.emplace(token);
  }
  return names;
}

bool call_can_fail(Tokens call) {
  // A parenthesis may follow these words, but they call nothing.
  static const Strings words = {"and", "or", "not", "in", "case", "when", "then", "else", "between", "like", "decimal"};
  static const Strings harmless = {"coalesce", "nullif", "concat", "rtrim",    "ltrim",  "replace",
                                   "upper",    "lower",  "hex",    "try_cast", "suffix", "spile_compare_numbers"};
  const std::string name = lower(call.front());
  // Spile's own functions give NULL for a value that they refuse.
  if (name != "cast") return !name.starts_with("abap_") && !contains(words, name) && !contains(harmless, name);
  const bool reads_row = std::ranges::any_of(call, [](Token token) { return is_slot(token) || is_field(token); });
  return reads_row && !same_name(call[call.size() - 2], "varchar");
}

}  // namespace

Names operator+(Names left, const Names& right) {
  left.insert(right.begin(), right.end());
  return left;
}

Names among(const Names& names, const Strings& list) {
  Names result;
  for (const std::string& name : list) {
    if (names.contains(name)) result.insert(name);
  }
  return result;
}

bool all_among(const Names& names, const Strings& list) { return among(names, list).size() == names.size(); }

Names names_in(std::string_view sql) { return names_where(sql, is_name); }
Names slots_in(std::string_view sql) { return names_where(sql, is_slot); }
Names fields_in(std::string_view sql) { return names_where(sql, is_field); }

bool is_slot(std::string_view sql) {
  return sql.size() > 1 && sql.front() == 's' && sql.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

bool is_field(std::string_view sql) {
  if (sql.size() > 2 && sql.front() == '"' && sql.back() == '"') sql = sql.substr(1, sql.size() - 2);
  return sql.starts_with("c_") && std::ranges::all_of(sql, is_word_letter);
}

Sql substitute(std::string_view sql, const Replacements& replacements) {
  Sql result;
  const char* copied = sql.data();
  for (const Token token : tokenize(sql)) {
    const auto found = replacements.find(std::string(token));
    if (found == replacements.end()) continue;
    const std::string_view value = unwrapped(found->second);
    result.append(copied, token.begin());
    result += is_slot(value) || is_field(value) || as_call(value) ? std::string(value) : fmt("({})", value);
    copied = token.data() + token.size();
  }
  return result.append(copied, sql.data() + sql.size());
}

std::string_view unwrapped(std::string_view sql) {
  const std::vector<Token> all = tokenize(sql);
  Tokens tokens = all;
  while (tokens.size() > 2 && tokens.front() == "(" && closing(tokens, 0) == tokens.size() - 1 &&
         !same_name(tokens[1], "select") && !same_name(tokens[1], "with")) {
    tokens = tokens.subspan(1, tokens.size() - 2);
  }
  return text_of(tokens);
}

int nesting(std::string_view sql) {
  int depth = 0;
  int deepest = 0;
  for (const Token token : tokenize(sql)) {
    depth += depth_change(token);
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

std::optional<Call> as_call(std::string_view sql) {
  const std::vector<Token> tokens = tokenize(unwrapped(sql));
  if (!starts_call(tokens, 0) || closing(tokens, 1) != tokens.size() - 1) return std::nullopt;
  std::string function = lower(tokens.front());
  if (function == "not") return std::nullopt;
  Strings arguments = split_at(Tokens(tokens).subspan(2, tokens.size() - 3), function == "cast" ? "as" : ",");
  return Call{std::move(function), std::move(arguments)};
}

Strings conjuncts(std::string_view condition) {
  condition = unwrapped(condition);
  if (same_name(condition, "true")) return {};
  const std::vector<Token> tokens = tokenize(condition);
  const Strings parts = split_at(tokens, "and");
  // AND binds tighter than OR, and BETWEEN has an AND of its own.
  if (parts.size() == 1 || split_at(tokens, "or").size() > 1 || split_at(tokens, "between").size() > 1) {
    return {std::string(condition)};
  }
  Strings result;
  for (const std::string& part : parts) result.append_range(conjuncts(part));
  return result;
}

Sql conjunction(const Strings& conditions) {
  if (conditions.size() < 2) return conditions.empty() ? "true" : conditions.front();
  return join(conditions, " AND ", [](const Sql& condition) { return fmt("({})", condition); });
}

Strings comparison_operands(std::string_view condition) {
  const std::vector<Token> tokens = tokenize(unwrapped(condition));
  const auto is_split_by = [&](std::string_view word) { return split_at(tokens, word).size() > 1; };
  if (std::ranges::any_of(Strings{"and", "or", "not", "is"}, is_split_by)) return {};
  for (const std::string_view comparator : {"=", "<>", "<", "<=", ">", ">="}) {
    if (Strings operands = split_at(tokens, comparator); operands.size() == 2) return operands;
  }
  return {};
}

bool has_subquery(std::string_view sql) {
  return std::ranges::any_of(tokenize(sql), [](Token token) { return same_name(token, "select"); });
}

bool can_fail(std::string_view sql) {
  const std::vector<Token> tokens = tokenize(sql);
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (std::string_view("+-*/%:^[").contains(tokens[index]) || same_name(tokens[index], "escape")) return true;
    if (starts_call(tokens, index) &&
        call_can_fail(Tokens(tokens).subspan(index, closing(tokens, index + 1) - index + 1))) {
      return true;
    }
  }
  return has_subquery(sql);
}

std::optional<Sql> fit_for_try(std::string_view sql) {
  const std::vector<Token> tokens = tokenize(sql);
  if (has_subquery(sql)) return std::nullopt;
  // TRY refuses an expression that calls error().
  Sql result;
  const char* copied = sql.data();
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (!starts_call(tokens, index) || !same_name(tokens[index], "error")) continue;
    result.append(copied, tokens[index].begin()).append("NULL");
    index = closing(tokens, index + 1);
    copied = tokens[index].data() + 1;
  }
  return result.append(copied, sql.data() + sql.size());
}

}  // namespace spile::cds::sql
