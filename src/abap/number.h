#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spile::abap {

enum class Rounding : std::uint8_t {
  cut,         ///< Toward zero.
  commercial,  ///< To the nearest; a tie goes away from zero.
  floor,
  ceiling,
};

/// An exact decimal number of any size.
class Number {
 public:
  Number() = default;
  explicit Number(std::int64_t value);

  /// Reads digits with an optional sign, point and exponent, between blanks.
  static std::optional<Number> parse(std::string_view text);
  /// Without an exponent or zeros that do not count, so that equal numbers have equal texts.
  [[nodiscard]] std::string text() const;
  /// A text whose bytes sort as the numbers do.
  [[nodiscard]] std::string sort_key() const;

  [[nodiscard]] bool is_zero() const { return limbs_.empty(); }
  [[nodiscard]] bool is_negative() const { return negative_; }
  /// The place of the first digit: 3 for 123, 0 for 0.5 and -1 for 0.05.
  [[nodiscard]] int magnitude() const;

  Number operator-() const;
  Number operator+(const Number& other) const;
  Number operator-(const Number& other) const { return *this + -other; }
  Number operator*(const Number& other) const;
  /// Times ten to the power of `places`.
  [[nodiscard]] Number shifted(int places) const;

  /// With at most `places` decimals, which may be negative.
  [[nodiscard]] Number rounded(int places, Rounding rounding) const;
  /// The exact quotient, rounded once. Empty if `divisor` is zero.
  [[nodiscard]] std::optional<Number> divided(const Number& divisor, int places, Rounding rounding) const;

  /// As a DECFLOAT of 16 or 34 `digits`, rounded commercially. Empty outside that type's range.
  [[nodiscard]] std::optional<Number> as_decfloat(int digits) const;
  [[nodiscard]] std::optional<Number> divided_as_decfloat(const Number& divisor, int digits) const;

 private:
  [[nodiscard]] std::string digits() const;

  std::vector<std::uint32_t> limbs_;  ///< Nine digits each, the lowest first; the last is never zero.
  int exponent_ = 0;
  bool negative_ = false;  ///< Never for zero.
};

}  // namespace spile::abap
