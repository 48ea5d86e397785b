#include "base/error.h"
#include "cds/values/checked.h"
#include "cds/values/convert.h"

namespace spile::cds {
namespace {

using namespace values;

/// DECFLOAT values are summed in slices of their digits, as integers: exactly, in any order, and in constant memory.
constexpr int slice_digits = 25;
constexpr int lowest_place = -60;
constexpr int highest_place = 40;

Sql decfloat_total(const Sql& value) {
  const Sql in_range = checked({{value},
                                fmt("CASE WHEN abap_shift(abap_digits_at($0, {0}, {1}), {0}) = $0 THEN $0 END",
                                    lowest_place, highest_place - lowest_place),
                                "cannot add up $0 exactly",
                                fmt("a sum takes DECFLOAT values with up to {} digits before the point and {} after",
                                    highest_place, -lowest_place)});
  Strings slices;
  for (int place = lowest_place; place < highest_place; place += slice_digits) {
    slices.push_back(fmt("CAST(sum(CAST(abap_digits_at({0}, {1}, {2}) AS DECIMAL({2},0))) AS VARCHAR) || 'E{1}'",
                         slices.empty() ? in_range : value, place, slice_digits));
  }
  return fmt("abap_total({})", join(slices, " || ' ' || "));
}

/// The sum in a type that is wide enough for it, which the result's may not be.
Value total(const Value& value, bool distinct) {
  const char* quantifier = distinct ? "DISTINCT " : "";
  if (family(value) == Family::binary_float) {
    // Binary sums depend on their order, and the same rows must always give the same sum.
    return {fmt("sum({0}{1} ORDER BY {1})", quantifier, value.sql), value.type};
  }
  if (family(value) == Family::decfloat) {
    return {distinct ? fmt("abap_total(string_agg(DISTINCT {}, ' '))", value.sql) : decfloat_total(value.sql),
            value.type};
  }
  const DictionaryType wide{"DEC", max_packed_digits, value.type.decimals};
  return {stored_as(fmt("sum({}{})", quantifier, value.sql), wide), wide};
}

Sql count(const Value& value, bool distinct) { return fmt("count({}{})", distinct ? "DISTINCT " : "", value.sql); }

Value sum(const Value& value, bool distinct) {
  DictionaryType type{value.type.code, value.type.length, value.type.decimals};
  if (type.code == "INT1" || type.code == "INT2") type = standard_type("INT4");
  const Value exact = total(value, distinct);
  return family(type) == Family::decfloat ? from_text(exact.sql, type) : widen(exact, type);
}

Value average(const Value& value, bool distinct, const DictionaryType& type) {
  if (!is_numeric(type) || family(type) == Family::integer) {
    throw Error(fmt("avg cannot give {}", display(type)), "use a type such as abap.dec(15,2)");
  }
  const Value added = total(value, distinct);
  const Sql rows = count(value, distinct);
  if (family(value) == Family::binary_float && family(type) == Family::binary_float) {
    return {fmt("({} / {})", added.sql, rows), type};
  }
  if (family(type) == Family::packed) {
    return from_text(fmt("abap_divide({}, CAST({} AS VARCHAR), {}, {})", as_text(added), rows, type.decimals,
                         rounding_sql(abap::Rounding::commercial)),
                     type);
  }
  return from_text(
      fmt("abap_calculate({}, '/', CAST({} AS VARCHAR), {})", as_text(added), rows, type.code == "D16N" ? 16 : 34),
      type);
}

}  // namespace

Value aggregate(const std::string& name, const std::optional<Value>& argument, bool distinct,
                const std::optional<abap::DictionaryType>& as_type) {
  if (name == "count") {
    const DictionaryType type = standard_type("INT4");
    return {stored_as(argument ? count(*argument, distinct) : "count(*)", type), type};
  }
  if (!argument) throw Error(fmt("{} needs an argument", name));
  if (name == "min" || name == "max") {
    if (family(*argument) != Family::decfloat) return {fmt("{}({})", name, argument->sql), argument->type};
    return {fmt("arg_{0}({1}, abap_sort_key({1}))", name, argument->sql), argument->type};
  }
  if (!is_numeric(argument->type)) {
    throw Error(fmt("{} needs a number, not {}", name, display(argument->type)), "cast the argument to a numeric type");
  }
  if (name == "sum") return sum(*argument, distinct);
  const bool decfloat = family(*argument) == Family::decfloat;
  return average(*argument, distinct, as_type.value_or(standard_type(decfloat ? argument->type.code : "FLTP")));
}

}  // namespace spile::cds
