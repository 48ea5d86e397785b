#pragma once

#include <cstdint>

#include "base/cancellation.h"
#include "base/text.h"
#include "driver/endpoint.h"

/// A made-up purchasing system with SAP's tables, types and dictionary, for the demo and the benchmark.
namespace spile {

/// Makes its tables, with `items` rows in EKPO, in a SQLite or PostgreSQL database that has none of them. The same
/// number always gives the same rows.
void generate_sample_system(const Endpoint& endpoint, std::int64_t items, const Cancellation& cancellation);

/// Posts a few business changes to it in one transaction, and returns a line about each.
Strings post_sample_changes(const Endpoint& endpoint, const Cancellation& cancellation);

}  // namespace spile
