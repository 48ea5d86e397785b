#pragma once

#include "cds/resolve/relation.h"

namespace spile::cds::resolve {

/// Notes in `plan`, whose tables are known, what the changeDataCapture mapping of `view` names and gets wrong.
void check_mapping(const syntax::Definition& view, const Relation& relation, Compilation& compilation, Plan& plan);

}  // namespace spile::cds::resolve
