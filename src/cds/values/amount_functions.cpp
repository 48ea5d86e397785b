#include "abap/amounts.h"
#include "cds/values/call.h"
#include "cds/values/checked.h"
#include "cds/values/convert.h"

namespace spile::cds::values {
namespace {

namespace amounts = abap::amounts;
using abap::Rounding;

constexpr int stored_decimals = 2;

/// What error_handling puts in the place of a failure; `unconverted` is the pattern of the value that came in.
std::optional<std::string> instead(const Call& call, const std::string& unconverted) {
  const std::string choice = call.choice("error_handling", {"FAIL_ON_ERROR", "SET_TO_NULL", "KEEP_UNCONVERTED"});
  if (choice == "FAIL_ON_ERROR") return std::nullopt;
  return choice == "SET_TO_NULL" ? "NULL" : unconverted;
}

std::string rounded(const std::string& text, int places) {
  return fmt("abap_round({}, {}, {})", text, places, rounding_sql(Rounding::commercial));
}

/// The pattern of the real amount that `text` stands for in a field of `decimals`, over shift_operands().
std::string shifted(const std::string& text, int decimals) {
  return fmt("abap_shift({}, {} - abap_currency_decimals($1, $2))", text, decimals);
}

Strings shift_operands(const Call& call) {
  return {as_text(call.exact_number("amount")), call.rules({amounts::decimals_table()}), call.text("currency").sql};
}

Value decimal_shift(const Call& call) {
  const DictionaryType type{"CURR", 31, 14};
  const std::string amount = shifted(rounded("$0", stored_decimals), stored_decimals);
  return {checked({shift_operands(call), fmt("TRY_CAST({} AS {})", amount, storage_type(type).duckdb_name()),
                   fmt("the amount $0 does not fit {} with the decimals of '$2'", display(type)),
                   "correct the amount in the source", instead(call, stored_as("$0", type))}),
          type};
}

Value numeric_value(const Call& call) {
  const Value amount = call.number("amount");
  const DictionaryType type = standard_type("D34N");
  if (amount.type.code != "CURR") return widen(amount, type);
  if (!call.has("currency")) {
    throw Error(fmt("{} needs the currency of its amount, to place the decimal point", call.name()),
                "select the amount in a view below, with @Semantics.amount.currencyCode");
  }
  return {fill_in(shifted("$0", amount.type.decimals), shift_operands(call)), type};
}

Value currency_conversion(const Call& call) {
  const Value amount = call.exact_number("amount");
  const bool stored = is_fixed_point(amount.type);
  const Value rate_type = call.has("exchange_rate_type") ? call.text("exchange_rate_type") : text_literal("M");
  const Sql rules =
      call.rules(amounts::currency_tables(), rate_type.constant ? std::optional(rate_type.sql) : std::nullopt);
  const std::string attempt =
      fmt("abap_convert_currency($0, $1, {}, $3, $4, $5, $6, {}, {}, {}, {})",
          stored && amount.type.decimals > stored_decimals ? rounded("$2", stored_decimals) : "$2",
          call.flag("decimal_shift", true) && stored, call.flag("decimal_shift_back", true) && stored,
          rounding_sql(call.flag("round", true) ? Rounding::commercial : Rounding::cut),
          stored ? amount.type.decimals : max_packed_digits);
  return from_text(
      checked({{rules, call.client().sql, as_text(amount), call.text("source_currency").sql,
                call.text("target_currency").sql, call.digits("exchange_rate_date", "DATS"), rate_type.sql},
               attempt,
               "cannot convert $2 from '$3' to '$4': client $1 has no exchange rate of the type '$6' for the date '$5'",
               "add the rate to TCURR and its factors to TCURF, or pass error_handling => 'SET_TO_NULL'",
               instead(call, "$2")}),
      amount.type);
}

Value unit_conversion(const Call& call) {
  const Value quantity = call.number("quantity");
  const bool floating = family(quantity) == Family::decfloat;
  const DictionaryType type = floating ? quantity.type : DictionaryType{"QUAN", 31, 14};
  return from_text(
      checked({{call.rules({amounts::unit_table()}), call.client().sql, as_text(quantity), call.text("source_unit").sql,
                call.text("target_unit").sql},
               fmt("abap_convert_unit($0, $1, $2, $3, $4, {}, {})", floating, floating ? type.length : type.decimals),
               "cannot convert $2 from the unit '$3' to '$4' in client $1",
               "both must be in T006, with the same dimension; or pass error_handling => 'SET_TO_NULL'",
               instead(call, floating ? "$2" : rounded("$2", type.decimals))}),
      type);
}

}  // namespace

std::vector<Function> amount_functions() {
  return {
      {"curr_to_decfloat_amount", "amount currency?", numeric_value},
      {"currency_conversion",
       "amount source_currency target_currency exchange_rate_date exchange_rate_type? client? round? decimal_shift? "
       "decimal_shift_back? error_handling?",
       currency_conversion},
      {"decimal_shift", "amount currency error_handling?", decimal_shift},
      {"get_numeric_value", "amount currency?", numeric_value},
      {"unit_conversion", "quantity source_unit target_unit client? error_handling?", unit_conversion},
  };
}

}  // namespace spile::cds::values
