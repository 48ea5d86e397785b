#pragma once

#include <cstdint>
#include <string>

#include "cds/value.h"

namespace spile::cds::values {

using abap::DictionaryType;

/// Types that are carried and treated alike.
enum class Family : std::uint8_t {
  null,  ///< Of the literal NULL alone.
  integer,
  packed,
  decfloat,  ///< As the text of an abap::Number, which is the same for equal values.
  binary_float,
  text,     ///< A length of 0 means any length.
  bytes,    ///< Likewise.
  date,     ///< DATN, carried as a DATS is.
  time,     ///< TIMN, carried as a TIMS is.
  utclong,  ///< As calendar::utclong_text(), and empty if initial. Its `decimals` are 6 if it has no finer digit.
};

inline constexpr int max_packed_digits = 38;
inline constexpr int max_text_length = 1'333;

/// Throws for a type that Spile does not know.
Family family(const DictionaryType& type);
inline Family family(const Value& value) { return family(value.type); }
bool is_known(const std::string& code);
bool is_numeric(const DictionaryType& type);
/// An integer or a packed number.
bool is_fixed_point(const DictionaryType& type);
/// NUMC, DATS and the like, whose initial value is zeros.
bool holds_digits(const DictionaryType& type);
bool is_digits(std::string_view text);

/// The type with that DD03L code, and the length that it always has.
DictionaryType standard_type(const std::string& code);
DictionaryType packed_type(int whole_digits, int decimals, const std::string& code = "DEC");
inline int whole_digits(const DictionaryType& type) { return type.length - type.decimals; }

/// The least and the greatest value of an integer type.
std::pair<std::int64_t, std::int64_t> integer_range(const DictionaryType& type);

/// For messages, such as CURR(15,2).
std::string display(const DictionaryType& type);
/// `sql` cast to the storage type by DuckDB's rules, which round.
Sql stored_as(const Sql& sql, const DictionaryType& type);
/// For a number, what the functions of abap/cds_functions.h read.
Sql as_text(const Value& value);
Sql initial_sql(const DictionaryType& type);

}  // namespace spile::cds::values
