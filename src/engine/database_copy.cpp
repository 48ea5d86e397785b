#include "engine/database_copy.h"

namespace spile {

DatabaseCopy::DatabaseCopy(duck::Database& database, std::string name, const std::filesystem::path& file,
                           const Cancellation& cancellation)
    : name_(std::move(name)),
      // Users' SQL may not detach a database with a name of this form.
      file_(database, file, "target_" + random_hex(8), cancellation),
      connection_(database, cancellation) {}

void DatabaseCopy::pin() {
  transaction_.emplace(connection_);
  // A transaction takes its snapshot of a database when it first looks at it.
  connection_.query(fmt("SELECT count(*) FROM duckdb_tables() WHERE database_name = {}", quote_text(name_)));
}

void DatabaseCopy::write() {
  for (const char* part : {"SCHEMA", "DATA"})
    connection_.execute(fmt("COPY FROM DATABASE {} TO {} ({})", quote_name(name_), file_.name(), part));
  transaction_->commit();
  // Detaching would do it too, but hide a failure.
  connection_.execute("FORCE CHECKPOINT " + file_.name());
}

}  // namespace spile
