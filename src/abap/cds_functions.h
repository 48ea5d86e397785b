#pragma once

#include "base/duck.h"

namespace spile::abap {

/// Adds the functions that the SQL of a CDS view calls beside those of register_functions().
///
/// None of them fails on a value: it gives NULL, and the SQL around it decides. DuckDB takes a function of its C API
/// for one that cannot fail, and may call it for values that no row reaches.
void register_cds_functions(duck::Connection& connection);

}  // namespace spile::abap
