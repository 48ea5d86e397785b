#include "abap/types.h"

namespace spile::abap {
namespace {

bool is_one_of(const std::string& code, const Strings& codes) { return contains(codes, code); }

Conversion text_conversion(const std::string& code) {
  if (code == "DATS") return Conversion::abap_date;
  if (code == "TIMS") return Conversion::abap_time;
  const bool fixed = is_one_of(code, {"CHAR", "CLNT", "CUKY", "UNIT", "LANG", "SSTR", "LCHR", "NUMC", "ACCP"});
  return fixed ? Conversion::abap_text : Conversion::none;
}

}  // namespace

void apply_dictionary_type(Column& column, const DictionaryType& type) {
  column.abap_type = type.code;
  column.abap_domain = type.domain;
  if (is_one_of(type.code, {"DEC", "CURR", "QUAN", "D16D", "D34D"})) {
    // A database that has no exact decimals keeps them as text or as whatever number it can.
    if (column.type.kind != Kind::decimal && (column.type.is_string() || column.type.is_numeric())) {
      column.type = Type::decimal(type.length, type.decimals);
    }
    const bool whole_seconds = column.type.kind == Kind::decimal && column.type.scale == 0;
    if (type.domain == "TZNTSTMPS" && whole_seconds) column.conversion = Conversion::abap_timestamp;
  } else if (column.type.kind == Kind::text && text_conversion(type.code) != Conversion::none) {
    column.conversion = text_conversion(type.code);
    if (column.type.precision == 0) column.type.precision = type.length;
  }
}

bool ignores_trailing_blanks(const Column& column) {
  return column.type.padded || column.conversion == Conversion::abap_text ||
         column.conversion == Conversion::abap_date || column.conversion == Conversion::abap_time;
}

}  // namespace spile::abap
