#pragma once

#include <optional>
#include <string>

#include "base/duck.h"
#include "base/schema.h"

/// Turns stored values into what they mean, as DuckDB SQL.
namespace spile::abap {

/// Adds the functions that the SQL below calls.
void register_functions(duck::Connection& connection);

/// The conversion of `column` where its value must stay text or a plain number, as in a key.
Conversion as_stored_text(const Column& column);

/// The type that `conversion` makes of `stored`.
Type converted_type(const Type& stored, Conversion conversion);

/// `value` converted; NULL for a date or time that is initial or does not exist.
std::string convert_sql(const std::string& value, Conversion conversion);

/// Whether `value` is a date or time that does not exist. Empty for conversions that take every value.
std::optional<std::string> invalid_sql(const std::string& value, Conversion conversion);

/// Whether an invalid value is only recorded, as SAP does not check its dates. Otherwise it must fail the job.
bool tolerates_invalid(Conversion conversion);

}  // namespace spile::abap
