#pragma once

#include "cds/syntax/tree.h"

namespace spile::cds::syntax {

/// The one definition that `source` holds. Its positions point into `source`. Throws a TextError.
Definition parse(const SourceText& source);

}  // namespace spile::cds::syntax
