#include "abap/number.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"

namespace spile::abap {
namespace {

using Limbs = std::vector<std::uint32_t>;

constexpr int limb_digits = 9;
constexpr std::uint32_t base = 1'000'000'000;
constexpr std::array<std::uint32_t, limb_digits> powers = {1,       10,        100,        1'000,      10'000,
                                                           100'000, 1'000'000, 10'000'000, 100'000'000};
/// Beyond every DECFLOAT; it bounds the memory that a short text can ask for.
constexpr int max_exponent = 7'000;

void drop_leading_zeros(Limbs& limbs) {
  while (!limbs.empty() && limbs.back() == 0) limbs.pop_back();
}

bool is_less(const Limbs& left, const Limbs& right) {
  if (left.size() != right.size()) return left.size() < right.size();
  return std::ranges::lexicographical_compare(std::views::reverse(left), std::views::reverse(right));
}

/// Adds `other` times `factor`, moved up by `offset` limbs.
void add(Limbs& sum, const Limbs& other, std::uint64_t factor = 1, std::size_t offset = 0) {
  sum.resize(std::max(sum.size(), other.size() + offset) + 1);
  std::uint64_t carry = 0;
  for (std::size_t index = 0; index < other.size() || carry != 0; ++index) {
    carry += sum[index + offset] + (index < other.size() ? other[index] * factor : 0);
    sum[index + offset] = carry % base;
    carry /= base;
  }
  drop_leading_zeros(sum);
}

/// Subtracts `other` times `factor`, which must not be greater than `rest`.
void subtract(Limbs& rest, const Limbs& other, std::uint64_t factor = 1) {
  std::uint64_t owed = 0;
  for (std::size_t index = 0; index < rest.size(); ++index) {
    owed += index < other.size() ? other[index] * factor : 0;
    const auto part = static_cast<std::uint32_t>(owed % base);
    const bool borrows = rest[index] < part;
    rest[index] += (borrows ? base : 0) - part;
    owed = (owed / base) + (borrows ? 1 : 0);
  }
  drop_leading_zeros(rest);
}

Limbs with_zeros(const Limbs& limbs, int zeros) {
  Limbs result;
  add(result, limbs, powers.at(zeros % limb_digits), zeros / limb_digits);
  return result;
}

/// The value of the limbs from `first` on, of which there are at most three.
__uint128_t head(const Limbs& limbs, std::size_t first) {
  __uint128_t value = 0;
  for (std::size_t index = limbs.size(); index > first; --index) value = (value * base) + limbs[index - 1];
  return value;
}

/// Long division. Each limb is guessed from the leading ones, never too high, and then corrected.
Limbs divide(const Limbs& dividend, const Limbs& divisor, Limbs& rest) {
  const std::size_t ignored = divisor.size() > 2 ? divisor.size() - 2 : 0;
  const __uint128_t leading = head(divisor, ignored) + (ignored > 0 ? 1 : 0);
  Limbs quotient(dividend.size());
  rest.reserve(divisor.size() + 2);
  for (std::size_t index = dividend.size(); index-- > 0;) {
    rest.insert(rest.begin(), dividend[index]);
    auto limb = static_cast<std::uint32_t>(head(rest, ignored) / leading);
    subtract(rest, divisor, limb);
    for (; !is_less(rest, divisor); ++limb) subtract(rest, divisor);
    quotient[index] = limb;
  }
  drop_leading_zeros(quotient);
  return quotient;
}

/// Whether a quotient that left `rest` moves away from zero.
bool rounds_away(Limbs rest, const Limbs& divisor, bool negative, Rounding rounding) {
  if (rest.empty() || rounding == Rounding::cut) return false;
  if (rounding != Rounding::commercial) return negative == (rounding == Rounding::floor);
  add(rest, Limbs(rest));
  return !is_less(rest, divisor);
}

/// Removes a sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

std::optional<int> parse_exponent(std::string_view text) {
  const bool negative = take_sign(text);
  const auto value = text.starts_with('-') ? std::nullopt : parse_integer(text);
  if (!value || *value > max_exponent) return std::nullopt;
  return static_cast<int>(negative ? -*value : *value);
}

}  // namespace

Number::Number(std::int64_t value) : negative_(value < 0) {
  for (; value != 0; value /= base) limbs_.push_back(static_cast<std::uint32_t>(std::abs(value % base)));
}

std::optional<Number> Number::parse(std::string_view text) {
  text = trim(text);
  const bool negative = take_sign(text);
  Number number;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    const auto exponent = parse_exponent(text.substr(mark + 1));
    if (!exponent) return std::nullopt;
    number.exponent_ = *exponent;
    text = text.substr(0, mark);
  }
  number.limbs_.resize((text.size() / limb_digits) + 1);
  int count = 0;
  bool has_point = false;
  for (const char letter : std::views::reverse(text)) {
    if (letter == '.' && !has_point) {
      has_point = true;
      number.exponent_ -= count;
    } else if (letter >= '0' && letter <= '9') {
      number.limbs_[count / limb_digits] += (letter - '0') * powers.at(count % limb_digits);
      ++count;
    } else {
      return std::nullopt;
    }
  }
  if (count == 0) return std::nullopt;
  drop_leading_zeros(number.limbs_);
  number.negative_ = negative && !number.is_zero();
  return number;
}

std::string Number::digits() const {
  std::string result(limbs_.size() * limb_digits, '0');
  auto out = result.rbegin();
  for (std::uint32_t limb : limbs_) {
    for (int place = 0; place < limb_digits; ++place, limb /= 10) *out++ = static_cast<char>('0' + (limb % 10));
  }
  result.erase(0, result.find_first_not_of('0'));
  return result;
}

std::string Number::text() const {
  if (is_zero()) return "0";
  std::string result = digits();
  if (exponent_ >= 0) {
    result.append(exponent_, '0');
  } else {
    if (magnitude() < 1) result.insert(0, 1 - magnitude(), '0');
    result.insert(result.end() + exponent_, '.');
    result.erase(result.find_last_not_of('0') + 1);
    if (result.ends_with('.')) result.pop_back();
  }
  if (negative_) result.insert(0, 1, '-');
  return result;
}

std::string Number::sort_key() const {
  if (is_zero()) return "1";
  std::string key = std::to_string(5'000'000'000 + magnitude()) + digits();
  if (!negative_) return "2" + key;
  // Among negative numbers the order is reversed, and one that goes on is less than one that ends.
  for (char& digit : key) digit = static_cast<char>('9' - digit + '0');
  return "0" + key + "~";
}

int Number::magnitude() const {
  if (is_zero()) return 0;
  const auto leading = std::ranges::upper_bound(powers, limbs_.back()) - powers.begin();
  return static_cast<int>(((limbs_.size() - 1) * limb_digits) + leading) + exponent_;
}

Number Number::operator-() const {
  Number result = *this;
  result.negative_ = !negative_ && !is_zero();
  return result;
}

Number Number::operator+(const Number& other) const {
  Number result;
  result.exponent_ = std::min(exponent_, other.exponent_);
  result.limbs_ = with_zeros(limbs_, exponent_ - result.exponent_);
  Limbs second = with_zeros(other.limbs_, other.exponent_ - result.exponent_);
  const bool swapped = is_less(result.limbs_, second);
  if (swapped) std::swap(result.limbs_, second);
  negative_ == other.negative_ ? add(result.limbs_, second) : subtract(result.limbs_, second);
  result.negative_ = (swapped ? other.negative_ : negative_) && !result.is_zero();
  return result;
}

Number Number::operator*(const Number& other) const {
  Number result;
  result.limbs_.reserve(limbs_.size() + other.limbs_.size() + 1);
  for (std::size_t index = 0; index < other.limbs_.size(); ++index) {
    add(result.limbs_, limbs_, other.limbs_[index], index);
  }
  result.exponent_ = exponent_ + other.exponent_;
  result.negative_ = negative_ != other.negative_ && !result.is_zero();
  return result;
}

Number Number::shifted(int places) const {
  Number result = *this;
  result.exponent_ += places;
  return result;
}

Number Number::rounded(int places, Rounding rounding) const {
  return places >= -exponent_ ? *this : *divided(Number(1), places, rounding);
}

std::optional<Number> Number::divided(const Number& divisor, int places, Rounding rounding) const {
  if (divisor.is_zero()) return std::nullopt;
  places = std::clamp(places, -3 * max_exponent, 3 * max_exponent);
  const int shift = exponent_ - divisor.exponent_ + places;
  const Limbs below = with_zeros(divisor.limbs_, std::max(-shift, 0));
  const bool negative = negative_ != divisor.negative_;
  Limbs rest;
  Number result;
  result.limbs_ = divide(with_zeros(limbs_, std::max(shift, 0)), below, rest);
  if (rounds_away(std::move(rest), below, negative, rounding)) add(result.limbs_, {1});
  result.exponent_ = -places;
  result.negative_ = negative && !result.is_zero();
  return result;
}

std::optional<Number> Number::as_decfloat(int digits) const {
  const int limit = digits == 16 ? 384 : 6'144;
  Number result = rounded(digits - magnitude(), Rounding::commercial);
  if (result.magnitude() > limit + 1 || result.magnitude() < 2 - limit) return std::nullopt;
  return result;
}

std::optional<Number> Number::divided_as_decfloat(const Number& divisor, int digits) const {
  // Commercial rounding looks at one further digit only, so cutting behind that digit changes nothing.
  const auto quotient = divided(divisor, digits + 1 - magnitude() + divisor.magnitude(), Rounding::cut);
  return quotient ? quotient->as_decfloat(digits) : std::nullopt;
}

}  // namespace spile::abap
