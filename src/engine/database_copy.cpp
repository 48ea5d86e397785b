#include "engine/database_copy.h"

#include <algorithm>

namespace spile {

DatabaseCopy::DatabaseCopy(duck::Database& database, std::string name, const Cancellation& cancellation)
    : database_(database), cancellation_(cancellation), name_(std::move(name)), connection_(database, cancellation) {}

void DatabaseCopy::pin() {
  // A transaction that lists tables keeps every attached file open until it ends, so another one does that.
  duck::Connection lister(database_, cancellation_);
  const std::string which = "WHERE database_name = " + quote_text(name_);
  const auto list_tables = [&] {
    return lister.query(
        fmt("SELECT schema_name, table_name, contains(sql, ' GENERATED ALWAYS '), table_oid FROM duckdb_tables() {} "
            "ORDER BY ALL",
            which));
  };
  do {
    tables_ = list_tables();
    transaction_.emplace(connection_);
    // A transaction takes its snapshot of a database when it first looks at it.
    connection_.execute(fmt("USE {}.main", quote_name(name_)));
    foreign_keys_ = lister.query(
        fmt("SELECT schema_name, table_name, referenced_table FROM duckdb_constraints() {} AND constraint_type = "
            "'FOREIGN KEY'",
            which));
  } while (tables_ != list_tables());
}

/// COPY FROM DATABASE would fill all tables at once, which a foreign key refuses.
void DatabaseCopy::copy_rows(const ObjectName& table) {
  if (!copied_.insert(lower(table.quoted())).second) return;
  const auto is_of_table = [&](const Strings& row) { return row[0] == table.schema && same_name(row[1], table.name); };
  for (const Strings& key : foreign_keys_) {
    if (is_of_table(key)) copy_rows({table.schema, key[2]});
  }
  const std::string original = fmt("{}.{}", quote_name(name_), table.quoted());
  std::string columns = "*";
  if (std::ranges::any_of(tables_, [&](const Strings& row) { return is_of_table(row) && is_true(row[2]); })) {
    columns =
        join(connection_.query(fmt("SELECT DISTINCT column_name FROM pragma_storage_info({})", quote_text(original))),
             ", ", [](const Strings& row) { return quote_name(row[0]); });
  }
  if (columns.empty()) return;
  try {
    connection_.execute(
        fmt("INSERT INTO {}.{} BY NAME SELECT {} FROM {}", copy_->name(), table.quoted(), columns, original));
  } catch (const Error& error) {
    if (!std::string_view(error.what()).contains("foreign key")) throw;
    throw error.within("cannot copy " + table.display(),
                       "DuckDB cannot copy a table whose foreign key refers to itself; keep it in another file");
  }
}

void DatabaseCopy::write(const std::filesystem::path& file) {
  // Users' SQL may not detach a database with a name of this form.
  copy_.emplace(database_, file, "target_" + random_hex(8), cancellation_);
  connection_.execute(fmt("COPY FROM DATABASE {} TO {} (SCHEMA)", quote_name(name_), copy_->name()));
  for (const Strings& row : tables_) copy_rows({row[0], row[1]});
  transaction_->commit();
  // Detaching would hide a failure, and put the checkpoint off while a transaction that has listed all tables is open.
  retry_while_locked(cancellation_, [&] {
    try {
      connection_.execute("CHECKPOINT " + copy_->name());
    } catch (const Error& error) {
      if (!std::string_view(error.what()).contains("transactions active")) throw;
      throw Error(fmt("cannot finish {} while another transaction is open", file.native()),
                  "try again when that has ended", ErrorKind::locked);
    }
  });
  copy_.reset();
}

}  // namespace spile
