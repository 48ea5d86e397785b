#include "engine/sql/query_scan.h"

namespace spile {

QueryScan::QueryScan(const Run& statement)
    : run_(statement.engine(), {statement.context().caller, statement.cancellation().child(), [](const auto&) {},
                                [](const auto&, std::int64_t, std::int64_t) {}}) {
  connection_.emplace(run_.database(), run_.cancellation());
}

QueryScan::~QueryScan() {
  // Closing the connection waits for a thread that may be reading ahead from the source.
  run_.cancellation().request();
  stream_.reset();
  connection_.reset();
  while (!kept_.empty()) kept_.pop_back();
}

}  // namespace spile
