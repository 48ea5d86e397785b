#pragma once

#include <string>

#include "protocol/channel.h"

namespace spile::cli {

/// Prints the result of an operation for people.
void print_report(const std::string& operation, const Json& result);

/// Prints the errors that a result has for single objects, and returns whether there are any.
bool print_failures(const Json& result);

}  // namespace spile::cli
