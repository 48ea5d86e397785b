#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "filter/predicate.h"

namespace spile::filter {
namespace {

using Operation = Predicate::Operation;

constexpr int max_nesting = 100;

Predicate negated(Predicate operand) { return {Operation::negation, {std::move(operand)}}; }

bool is_name_letter(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || byte >= 0x80 || std::string_view("_/$#").contains(letter);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) { skip_space(); }

  Predicate whole() {
    if (at_ == text_.size()) return {};
    Predicate result = disjunction();
    if (at_ != text_.size()) fail("AND, OR or the end");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    const std::string found = at_ == text_.size() ? "the end" : quote_text(text_.substr(at_, 30));
    throw usage_error(fmt("cannot read the filter at character {}: expected {}, found {}", at_ + 1, expected, found),
                      "a filter compares columns with values, as in WERKS IN ('1000', '2000') AND NETWR > 0");
  }

  void skip_space() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = text_.substr(at_, length);
    at_ += length;
    skip_space();
    return taken;
  }

  [[nodiscard]] std::string_view next_word() const {
    const std::string_view rest = text_.substr(at_);
    return {rest.begin(), std::ranges::find_if_not(rest, is_name_letter)};
  }

  /// Takes `token`, a keyword or a symbol, if it comes next.
  bool accept(std::string_view token) {
    const bool found = is_name_letter(token[0]) ? same_name(next_word(), token) : text_.substr(at_).starts_with(token);
    if (found) take(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[nodiscard]] bool next_is(char letter) const { return at_ < text_.size() && text_[at_] == letter; }

  std::string quoted(char quote) {
    std::string result;
    for (std::size_t index = at_ + 1; index < text_.size() && text_[index] != '\0'; ++index) {
      const bool at_quote = text_[index] == quote;
      if (at_quote) ++index;
      if (at_quote && (index == text_.size() || text_[index] != quote)) {
        take(index - at_);
        return result;
      }
      result += text_[index];
    }
    fail(fmt("a closing {}", quote));
  }

  Literal literal() {
    if (accept("DATE") || accept("TIMESTAMP") || accept("TIME")) {
      if (!next_is('\'')) fail("a quoted value");
    }
    if (next_is('\'')) return {quoted('\'')};
    if (accept("TRUE")) return {"true", false};
    if (accept("FALSE")) return {"false", false};
    const std::size_t digits = at_ + (next_is('-') || next_is('+') ? 1 : 0);
    const std::size_t end = std::min(text_.find_first_not_of("0123456789.", digits), text_.size());
    if (end == digits || (end < text_.size() && is_name_letter(text_[end]))) {
      fail(same_name(next_word(), "NULL") ? "a value (write IS NULL to test for NULL)" : "a number or a 'quoted text'");
    }
    return {std::string(take(end - at_)), false};
  }

  template <typename Operand>
  Predicate chain(Operation operation, std::string_view keyword, const Operand& operand) {
    Predicate result{operation, {operand()}};
    while (accept(keyword)) result.operands.push_back(operand());
    return result.operands.size() == 1 ? std::move(result.operands[0]) : std::move(result);
  }

  Predicate disjunction() {
    return chain(Operation::any, "OR", [&] { return chain(Operation::all, "AND", [&] { return factor(); }); });
  }

  Predicate factor() {
    if (depth_++ > max_nesting) {
      throw usage_error(fmt("the filter is nested more than {} deep", max_nesting), "use fewer parentheses and NOTs");
    }
    Predicate result;
    if (accept("NOT")) {
      result = negated(factor());
    } else if (accept("(")) {
      result = disjunction();
      expect(")");
    } else {
      result = test();
    }
    --depth_;
    return result;
  }

  Predicate test() {
    if (!next_is('"') && next_word().empty()) fail("a column");
    const std::string column = next_is('"') ? quoted('"') : std::string(take(next_word().size()));
    // Each comparator as SQL and as ABAP spell it; longer symbols first.
    static constexpr std::array<std::array<std::string_view, 3>, 6> comparators = {{{"<>", "!=", "NE"},
                                                                                    {"<=", "<=", "LE"},
                                                                                    {">=", ">=", "GE"},
                                                                                    {"=", "=", "EQ"},
                                                                                    {"<", "<", "LT"},
                                                                                    {">", ">", "GT"}}};
    for (const auto& spellings : comparators) {
      if (std::ranges::any_of(spellings, [&](std::string_view spelling) { return accept(spelling); })) {
        return {Operation::comparison, {}, column, std::string(spellings[0]), {literal()}};
      }
    }
    const bool is_null_test = accept("IS");
    const bool negative = accept("NOT");
    if (is_null_test) expect("NULL");
    Predicate result = is_null_test ? Predicate{Operation::is_null, {}, column} : keyword_test(column);
    return negative ? negated(std::move(result)) : std::move(result);
  }

  Predicate keyword_test(const std::string& column) {
    if (accept("BETWEEN")) {
      Predicate low{Operation::comparison, {}, column, ">=", {literal()}};
      expect("AND");
      return {Operation::all, {std::move(low), {Operation::comparison, {}, column, "<=", {literal()}}}};
    }
    if (accept("LIKE")) {
      Predicate result{Operation::like, {}, column, {}, {literal()}};
      if (accept("ESCAPE")) result.values.push_back(literal());
      return result;
    }
    if (!accept("IN")) fail("a comparison, BETWEEN, IN, LIKE or IS NULL");
    expect("(");
    Predicate result{Operation::in, {}, column, {}, {literal()}};
    while (accept(",")) result.values.push_back(literal());
    expect(")");
    return result;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Predicate parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace spile::filter
