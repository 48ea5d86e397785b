#include "abap/amounts.h"

#include <algorithm>

#include "abap/calendar.h"

namespace spile::abap::amounts {
namespace {

constexpr int stored_decimals = 2;
/// The dimension of units such as pieces and boxes, whose ratios depend on the material.
constexpr std::string_view no_dimension = "AAAADL";

Number number_in(std::string_view column) { return Number::parse(column).value_or(Number()); }
std::int16_t exponent_in(std::string_view column, std::int16_t otherwise) {
  return static_cast<std::int16_t>(parse_integer(column).value_or(otherwise));
}

std::optional<Fraction> inverse(std::optional<Fraction> rate) {
  if (rate) std::swap(rate->numerator, rate->denominator);
  return rate;
}

/// Finds what one unit of a currency is worth in another, on one date.
class Rates {
 public:
  Rates(const Rules& rules, const CurrencyConversion& conversion)
      : rules_(rules), client_(conversion.client), type_(conversion.rate_type), inverted_date_(conversion.date) {
    // The tables hold 99999999 minus the date, so the first row from there on is the newest that is already valid.
    for (char& digit : inverted_date_) digit = static_cast<char>('9' - digit + '0');
    if (const auto factors = valid_row("TCURF", conversion.source, conversion.target)) {
      const std::string_view alternative_type = (*factors)[3];
      if (!alternative_type.empty() && (*factors)[4] <= conversion.date) type_ = alternative_type;
    }
  }

  [[nodiscard]] std::optional<Fraction> between(std::string_view source, std::string_view target) const {
    const auto settings = rules_.first({"TCURV", client_, type_});
    if (!settings) return listed(source, target);
    const std::string_view reference = (*settings)[1];
    if (reference.empty()) {
      const bool inverts = (*settings)[0] == "X" && !valid_row("TCURR", source, target);
      // NOLINTNEXTLINE(readability-suspicious-call-argument): the rate for the other direction
      return inverts ? inverse(listed(target, source)) : listed(source, target);
    }
    const bool listed_from_reference = (*settings)[2] == "X";
    const auto to_reference = [&](std::string_view currency) -> std::optional<Fraction> {
      if (currency == reference) return Fraction{};
      return listed_from_reference ? inverse(listed(reference, currency)) : listed(currency, reference);
    };
    const auto first = to_reference(source);
    const auto second = to_reference(target);
    if (!first || !second) return std::nullopt;
    return Fraction{first->numerator * second->denominator, first->denominator * second->numerator};
  }

 private:
  [[nodiscard]] std::optional<Rules::Row> valid_row(std::string_view table, std::string_view source,
                                                    std::string_view target) const {
    return rules_.first({table, client_, type_, source, target}, inverted_date_);
  }

  [[nodiscard]] std::optional<Fraction> listed(std::string_view source, std::string_view target) const {
    const auto rate_row = valid_row("TCURR", source, target);
    const auto factors = valid_row("TCURF", source, target);
    if (!rate_row || !factors) return std::nullopt;
    const Number rate = number_in((*rate_row)[1]);
    Fraction result{number_in((*factors)[2]), number_in((*factors)[1])};
    // A negative rate is an indirect quotation, which divides.
    Number& part = rate.is_negative() ? result.denominator : result.numerator;
    part = part * (rate.is_negative() ? -rate : rate);
    if (result.numerator.is_zero() || result.denominator.is_zero()) return std::nullopt;
    return result;
  }

  const Rules& rules_;
  std::string_view client_;
  std::string_view type_;
  std::string inverted_date_;
};

/// A quantity times `numerator / denominator`, plus `offset`, is in the SI unit of its dimension.
struct Unit {
  explicit Unit(const Rules::Row& row)
      : dimension(row[0]),
        numerator(number_in(row[1]).shifted(exponent_in(row[3], 0))),
        denominator(number_in(row[2])),
        offset(number_in(row[4])) {}

  std::string_view dimension;
  Number numerator;
  Number denominator;
  Number offset;
};

}  // namespace

RuleTable decimals_table() { return {"TCURX", {"CURRKEY", "CURRDEC"}, false}; }

std::int64_t currency_decimals(const Rules& rules, std::string_view currency) {
  const auto row = rules.first({"TCURX", currency});
  return row ? exponent_in((*row)[0], stored_decimals) : stored_decimals;
}

std::vector<RuleTable> currency_tables() {
  return {{"TCURR", {"MANDT", "KURST", "FCURR", "TCURR", "GDATU", "UKURS"}},
          {"TCURF", {"MANDT", "KURST", "FCURR", "TCURR", "GDATU", "FFACT", "TFACT", "ABWCT", "ABWGA"}},
          {"TCURV", {"MANDT", "KURST", "XINVR", "BWAER", "XBWRL"}},
          decimals_table()};
}

std::optional<Number> convert_currency(const Rules& rules, const Number& amount, const CurrencyConversion& conversion) {
  std::optional<Fraction> rate;
  if (conversion.source == conversion.target) {
    rate.emplace();
  } else if (calendar::parse_date(conversion.date)) {
    rate = Rates(rules, conversion).between(conversion.source, conversion.target);
  }
  if (!rate) return std::nullopt;
  const auto source_decimals = static_cast<int>(currency_decimals(rules, conversion.source));
  const auto target_decimals = static_cast<int>(currency_decimals(rules, conversion.target));
  const int shift = (conversion.shift ? stored_decimals - source_decimals : 0) +
                    (conversion.shift_back ? target_decimals - stored_decimals : 0);
  const int places = std::min(conversion.shift_back ? stored_decimals : target_decimals, conversion.max_decimals);
  return (amount * rate->numerator).shifted(shift).divided(rate->denominator, places, conversion.rounding);
}

RuleTable unit_table() { return {"T006", {"MANDT", "MSEHI", "DIMID", "ZAEHL", "NENNR", "EXP10", "ADDKO"}}; }

std::optional<Fraction> convert_unit(const Rules& rules, std::string_view client, const Number& quantity,
                                     std::string_view source, std::string_view target) {
  if (source == target) return Fraction{quantity};
  const auto source_row = rules.first({"T006", client, source});
  const auto target_row = rules.first({"T006", client, target});
  if (!source_row || !target_row) return std::nullopt;
  const Unit from(*source_row);
  const Unit to(*target_row);
  if (from.dimension != to.dimension || from.dimension == no_dimension) return std::nullopt;
  if (from.numerator.is_zero() || to.denominator.is_zero()) return std::nullopt;
  const Number scaled = (quantity * from.numerator) + ((from.offset - to.offset) * from.denominator);
  return Fraction{scaled * to.denominator, from.denominator * to.numerator};
}

}  // namespace spile::abap::amounts
