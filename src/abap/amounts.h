#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "abap/number.h"
#include "abap/rules.h"

/// Conversions between currencies and between units. They calculate exactly and round once, at the end.
namespace spile::abap::amounts {

RuleTable decimals_table();
/// 2 for a currency that TCURX lacks.
std::int64_t currency_decimals(const Rules& rules, std::string_view currency);

struct CurrencyConversion {
  std::string_view client;
  std::string_view rate_type;
  std::string_view source;
  std::string_view target;
  std::string_view date;
  bool shift;       ///< The amount is as stored: with two decimals, whatever its currency has.
  bool shift_back;  ///< And so is the result.
  Rounding rounding;
  int max_decimals;  ///< Of the result's type.
};

/// Each table of a client has the exchange rate type as its second column.
std::vector<RuleTable> currency_tables();
/// With the decimals of the target currency. Empty if a rate or its factors are missing.
std::optional<Number> convert_currency(const Rules& rules, const Number& amount, const CurrencyConversion& conversion);

struct Fraction {
  Number numerator{1};
  Number denominator{1};
};

RuleTable unit_table();
/// Empty unless both units exist and measure the same dimension, or are the same.
std::optional<Fraction> convert_unit(const Rules& rules, std::string_view client, const Number& quantity,
                                     std::string_view source, std::string_view target);

}  // namespace spile::abap::amounts
