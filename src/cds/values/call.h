#pragma once

#include <optional>
#include <string>
#include <vector>

#include "abap/rules.h"
#include "base/error.h"
#include "cds/values/types.h"

namespace spile::cds::values {

class Call;

struct Function {
  std::string_view name;
  /// The parameters' names, with blanks between them. Those that may be left out end in a question mark.
  std::string_view parameters;
  Value (*compile)(const Call& call);
};

std::vector<Function> text_functions();
std::vector<Function> number_functions();
std::vector<Function> time_functions();
std::vector<Function> amount_functions();

/// One call of a function, with its arguments by the names of the parameters. A method throws if one does not suit.
class Call {
 public:
  Call(const Function& function, const std::vector<Argument>& arguments, Environment& environment);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Environment& environment() const { return environment_; }

  [[nodiscard]] bool has(std::string_view parameter) const;
  [[nodiscard]] const Value& any(std::string_view parameter) const;
  /// Without trailing blanks.
  [[nodiscard]] Value text(std::string_view parameter) const;
  [[nodiscard]] Value number(std::string_view parameter) const;
  /// A number that is not FLTP.
  [[nodiscard]] Value exact_number(std::string_view parameter) const;
  /// As a BIGINT.
  [[nodiscard]] Sql whole_number(std::string_view parameter) const;
  /// The stored digits of a date or time of the type `code`, which a literal may give as a number.
  [[nodiscard]] Sql digits(std::string_view parameter, const std::string& code) const;

  /// With its trailing blanks.
  [[nodiscard]] const std::string& literal(std::string_view parameter) const;
  [[nodiscard]] int literal_number(std::string_view parameter, int least, int greatest) const;
  /// One of `choices`; the first if the argument is left out.
  [[nodiscard]] std::string choice(std::string_view parameter, const Strings& choices) const;
  [[nodiscard]] bool flag(std::string_view parameter, bool otherwise) const;

  /// The argument `client`, or else the chosen client.
  [[nodiscard]] Value client() const;
  /// The SQL of the abap::Rules that hold `tables`. With a `rate_type`, TCURR may lack the rates that it never uses.
  [[nodiscard]] Sql rules(const std::vector<abap::RuleTable>& tables, const std::optional<Sql>& rate_type = {}) const;

  /// An error saying that `parameter` must be `wanted`.
  [[nodiscard]] Error needs(std::string_view parameter, const std::string& wanted, const std::string& hint = {}) const;

 private:
  std::string name_;
  std::vector<Argument> arguments_;
  Environment& environment_;
};

}  // namespace spile::cds::values
