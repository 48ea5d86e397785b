#pragma once

#include "engine/sql/query_scan.h"

namespace spile {

/// A virtual table as its object is now, with the values that a replicated copy would have. A scan reads only its
/// columns from the source, and only the connection's client; it installs and stores nothing.
duck::Relation read_through(const CurrentRun& current, const VirtualTable& table);

}  // namespace spile
