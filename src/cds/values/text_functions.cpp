#include <algorithm>

#include "abap/characters.h"
#include "cds/values/call.h"
#include "cds/values/checked.h"

namespace spile::cds::values {
namespace {

constexpr const char* cut_hint =
    "a position counts from 1, a length is not negative, and neither may split a character of two UTF-16 units";

/// The type of a text of at most `length` characters that is made of `sources`.
DictionaryType text_type(std::int64_t length, const std::vector<Value>& sources) {
  const bool variable = std::ranges::any_of(sources, [](const Value& source) { return source.type.code == "SSTR"; });
  return {variable ? "SSTR" : "CHAR", length > max_text_length ? 0 : static_cast<int>(length)};
}

Value concatenate(const Call& call) {
  const Value left = call.text("left");
  const Value right = call.text("right");
  const int spaces = call.has("spaces") ? call.literal_number("spaces", 1, max_text_length) : 0;
  const bool bounded = left.type.length != 0 && right.type.length != 0;
  const DictionaryType type = text_type(bounded ? left.type.length + spaces + right.type.length : 0, {left, right});
  if (spaces == 0) return {fmt("({} || {})", left.sql, right.sql), type};
  return {fmt("abap_text({} || '{}' || {})", left.sql, std::string(spaces, ' '), right.sql), type};
}

Value length(const Call& call) {
  const DictionaryType type = standard_type("INT4");
  return {stored_as(fmt("abap_length({})", call.text("text").sql), type), type};
}

/// An argument whose trailing blanks count, as far as a literal has them.
Sql with_blanks(const Call& call, std::string_view parameter) {
  const Value value = call.text(parameter);
  return value.constant ? quote_text(*value.constant) : value.sql;
}

Value instr(const Call& call) {
  if (call.text("part").constant == "") throw call.needs("part", "at least one character");
  const DictionaryType type = standard_type("INT4");
  return {stored_as(fmt("abap_position({}, {})", call.text("text").sql, with_blanks(call, "part")), type), type};
}

DictionaryType part_type(const Call& call) {
  const Value text = call.text("text");
  if (!call.any("length").constant) return text_type(text.type.length, {text});
  return text_type(call.literal_number("length", 1, max_text_length), {text});
}

Value left_or_right(const Call& call) {
  const char* attempt = call.name() == "left" ? "abap_substring($0, 1, $1)" : "abap_right($0, $1)";
  return {checked({{call.text("text").sql, call.whole_number("length")},
                   attempt,
                   call.name() + "('$0', $1) has no result",
                   cut_hint}),
          part_type(call)};
}

Value substring(const Call& call) {
  const Value text = call.text("text");
  if (const auto& start = call.any("position").constant; start && to_integer(*start) < 1) {
    throw call.needs("position", "at least 1");
  }
  DictionaryType type = part_type(call);
  if (text.type.code == "NUMC") type.code = "NUMC";
  return {checked({{text.sql, call.whole_number("position"), call.whole_number("length")},
                   "abap_substring($0, $1, $2)",
                   "substring('$0', $1, $2) has no result",
                   cut_hint}),
          type};
}

Value pad(const Call& call) {
  const Value text = call.text("text");
  const int length = call.literal_number("length", 1, max_text_length);
  return {checked({{text.sql, with_blanks(call, "filler")},
                   fmt("abap_{}($0, {}, $1)", call.name(), length),
                   fmt("{}('$0', {}, '$1') has no result", call.name(), length),
                   cut_hint}),
          text_type(length, {text})};
}

Value trim_character(const Call& call) {
  const Value text = call.text("text");
  const std::string& character = call.literal("character");
  if (abap::characters::length(character) > 1) throw call.needs("character", "one character");
  // ABAP cannot tell an empty text field from a blank.
  return {fmt("abap_text({}({}, {}))", call.name(), text.sql, quote_text(character.empty() ? " " : character)),
          text_type(text.type.length, {text})};
}

Value replace(const Call& call) {
  const Value text = call.text("text");
  const Value old = call.text("old");
  const Value with = call.text("new");
  const std::int64_t shortest =
      std::max<std::int64_t>(abap::characters::length(without_trailing_blanks(old.constant.value_or(""))), 1);
  const std::int64_t growth = text.type.length / shortest * std::max<std::int64_t>(with.type.length - shortest, 0);
  return {fmt("abap_text(replace({}, {}, {}))", text.sql, old.sql, with.sql),
          text_type(with.type.length == 0 ? 0 : text.type.length + growth, {text, with})};
}

/// DuckDB's RE2 refuses what only PCRE has, such as a look-ahead.
Value replace_regexpr(const Call& call) {
  const std::string occurrence = call.has("occurrence") ? upper(call.literal("occurrence")) : "ALL";
  if (occurrence != "ALL" && occurrence != "1") throw call.needs("occurrence", "1 or ALL", "no other is supported");
  std::string flags = call.flag("case_sensitive", true) ? "" : "i";
  if (call.flag("single_line", false)) flags += 's';
  if (call.flag("multi_line", false)) flags += 'm';
  if (call.flag("ungreedy", false)) flags += 'U';
  const Sql replaced = fmt("abap_text(regexp_replace({}, '{}' || {}, {}, '{}'))", call.text("value").sql,
                           flags.empty() ? "" : fmt("(?{})", flags), call.text("pcre").sql, call.text("with").sql,
                           occurrence == "ALL" ? "g" : "c");
  return widen({replaced, {"SSTR"}}, {"SSTR", call.literal_number("result_length", 1, max_text_length)});
}

Value change_case(const Call& call) {
  const Value text = call.text("text");
  return {fill_in(fmt("abap_restore_caseless($0, {}($0))", call.name()), {text.sql}),
          {text.type.code, text.type.length}};
}

Value bintohex(const Call& call) {
  const Value& bytes = call.any("bytes");
  if (family(bytes) != Family::bytes) throw call.needs("bytes", "a RAW");
  return {fmt("hex({})", bytes.sql), {"CHAR", 2 * bytes.type.length}};
}

Value hextobin(const Call& call) {
  const Value text = call.text("text");
  const int length = text.type.length;
  if (length % 2 != 0) throw call.needs("text", "of an even length");
  const std::string digits = length == 0 ? "ltrim($0)" : fmt("rpad(ltrim($0), {}, '0')", length);
  return {checked({{text.sql},
                   fmt("CASE WHEN regexp_full_match({0}, '([0-9A-Fa-f][0-9A-Fa-f])*') THEN unhex({0}) END", digits),
                   "hextobin cannot read '$0'",
                   "it takes two hexadecimal digits for each byte"}),
          {"RAW", length / 2}};
}

Value coalesce(const Call& call) {
  const Value& first = call.any("first");
  const Value& second = call.any("second");
  const DictionaryType type = common_type({first, second});
  return {fmt("coalesce({}, {})", widen(first, type).sql, widen(second, type).sql), type};
}

}  // namespace

std::vector<Function> text_functions() {
  return {
      {"bintohex", "bytes", bintohex},
      {"coalesce", "first second", coalesce},
      {"concat", "left right", concatenate},
      {"concat_with_space", "left right spaces", concatenate},
      {"hextobin", "text", hextobin},
      {"instr", "text part", instr},
      {"left", "text length", left_or_right},
      {"length", "text", length},
      {"lower", "text", change_case},
      {"lpad", "text length filler", pad},
      {"ltrim", "text character", trim_character},
      {"replace", "text old new", replace},
      {"replace_regexpr",
       "pcre value with result_length occurrence? case_sensitive? single_line? multi_line? ungreedy?", replace_regexpr},
      {"right", "text length", left_or_right},
      {"rpad", "text length filler", pad},
      {"rtrim", "text character", trim_character},
      {"substring", "text position length", substring},
      {"upper", "text", change_case},
  };
}

}  // namespace spile::cds::values
