#pragma once

#include <string>

#include "base/schema.h"

namespace spile::abap {

/// A field's type as SAP's dictionary has it.
struct DictionaryType {
  std::string code;  ///< DD03L's DATATYPE, such as CHAR, DATS or CURR.
  int length = 0;
  int decimals = 0;
  std::string domain;
};

/// Says what `column`, which the database described, means in ABAP.
void apply_dictionary_type(Column& column, const DictionaryType& type);

/// Whether trailing blanks of the stored text mean nothing.
bool ignores_trailing_blanks(const Column& column);

}  // namespace spile::abap
