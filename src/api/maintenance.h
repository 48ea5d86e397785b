#pragma once

#include <span>

#include "api/operations.h"

namespace spile::api {

/// `spile backup` and `spile compact`.
std::span<const Operation> maintenance_operations();

}  // namespace spile::api
