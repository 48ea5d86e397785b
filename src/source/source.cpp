#include "source/source.h"

#include "source/postgres/postgres_source.h"
#include "source/sqlite/sqlite_source.h"

namespace spile {

std::unique_ptr<Source> open_source(const Endpoint& endpoint, const Cancellation& cancellation) {
  if (endpoint.system == Endpoint::System::sqlite) return std::make_unique<SqliteSource>(endpoint, cancellation);
  if (endpoint.system == Endpoint::System::postgres) return std::make_unique<PostgresSource>(endpoint, cancellation);
  throw usage_error(fmt("{} cannot be a source", endpoint.location), "a source is sqlite:PATH or postgresql://...");
}

}  // namespace spile
