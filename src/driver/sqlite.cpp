#include "driver/sqlite.h"

#include <sqlite3.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <thread>

#include "base/settings.h"

namespace spile {
namespace {

/// The significant digits that SQLite promises to keep of a decimal, and shows of it.
constexpr int kept_digits = 15;

std::string_view bytes_of(sqlite3_value* value) {
  const auto* bytes = static_cast<const char*>(sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value)
                                                                                        : sqlite3_value_text(value));
  return {bytes, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

/// A REAL in a decimal column stands for the shortest decimal that gives it. Sums such as 0.1 + 0.2 miss theirs by
/// the last bit, so what SQLite would show counts too.
bool store_real(Vector& vector, std::size_t row, double value) {
  std::array<char, 400> text;  // NOLINT(*-member-init)
  const auto store = [&](double number) {
    return vector.parse(row,
                        {text.data(), std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr});
  };
  if (store(value)) return true;
  if (vector.type().kind != Kind::decimal) return false;
  const char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::general, kept_digits).ptr;
  std::from_chars(text.data(), end, value);
  return store(value);
}

bool store_value(Vector& vector, std::size_t row, const Type& type, sqlite3_value* value) {
  const int stored_as = sqlite3_value_type(value);
  if (stored_as == SQLITE_NULL) {
    vector.set_null(row);
  } else if (stored_as == SQLITE_INTEGER && type.kind == Kind::int64) {
    vector.set<std::int64_t>(row, sqlite3_value_int64(value));
  } else if (stored_as == SQLITE_FLOAT && type.kind == Kind::float64) {
    vector.set(row, sqlite3_value_double(value));
  } else if (type.kind == Kind::blob) {
    return (stored_as == SQLITE_BLOB || stored_as == SQLITE_TEXT) && vector.parse(row, bytes_of(value));
  } else if (stored_as == SQLITE_FLOAT) {
    return store_real(vector, row, sqlite3_value_double(value));
  } else {
    const std::string_view text = bytes_of(value);
    if (stored_as == SQLITE_BLOB || (type.kind == Kind::text && !is_utf8(text))) return false;
    return (type.kind != Kind::number || notation::compare_numbers(text, "0")) && vector.parse(row, text);
  }
  return true;
}

}  // namespace

class Sqlite::Reader final : public RowReader {
 public:
  Reader(Sqlite& connection, const std::string& sql, Columns columns)
      : RowReader(std::move(columns)), connection_(connection), statement_(connection.prepare(sql)) {}

 private:
  std::size_t read_row(std::vector<Vector>& vectors, std::size_t row) override {
    if (!connection_.step(statement_.get())) return 0;
    std::size_t bytes = 1;
    for (std::size_t index = 0; index < columns().size(); ++index) {
      sqlite3_value* value = sqlite3_column_value(statement_.get(), static_cast<int>(index));
      const Type& type = columns()[index].type;
      if (!store_value(vectors[index], row, type, value)) reject(vectors, row, index, bytes_of(value));
      if (type.kind == Kind::text || type.kind == Kind::blob) bytes += sqlite3_value_bytes(value);
    }
    return bytes;
  }

  Sqlite& connection_;
  Statement statement_;
};

Sqlite::Sqlite(const std::string& path, Mode mode, Cancellation cancellation)
    : path_(path), cancellation_(std::move(cancellation)), database_(nullptr, sqlite3_close_v2) {
  if (mode == Mode::existing && !std::filesystem::is_regular_file(path)) {
    throw Error(fmt("there is no SQLite file {}", path), "check the path after sqlite:");
  }
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (mode == Mode::create ? SQLITE_OPEN_CREATE : 0);
  if (sqlite3_open_v2(path.c_str(), std::out_ptr(database_), flags, nullptr) != SQLITE_OK) fail();
  // Otherwise the quoted name of a column that was just dropped would be read as a text.
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  const auto is_cancelled = [](void* self) {
    return static_cast<int>(static_cast<Sqlite*>(self)->cancellation_.requested());
  };
  sqlite3_progress_handler(database_.get(), 100'000, is_cancelled, this);
  const auto keep_waiting = [](void* data, int attempts) {
    auto& self = *static_cast<Sqlite*>(data);
    const auto now = std::chrono::steady_clock::now();
    if (attempts == 0) self.busy_since_ = now;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const bool in_time = now - self.busy_since_ < std::chrono::seconds(settings().lock_wait_seconds);
    return static_cast<int>(in_time && !self.cancellation_.requested());
  };
  sqlite3_busy_handler(database_.get(), keep_waiting, this);
}

void Sqlite::fail() const {
  cancellation_.check();
  const std::string message = fmt("{}: {}", path_, sqlite3_errmsg(database_.get()));
  switch (sqlite3_errcode(database_.get()) & 0xff) {
    case SQLITE_BUSY:
      throw Error(message, "another program has kept the file locked; try again when its transaction has ended",
                  ErrorKind::passing);
    case SQLITE_FULL:
    case SQLITE_IOERR:
      throw Error(message, "free some disk space and run the command again", ErrorKind::passing);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
      throw Error(message, "Spile needs to write to the file and to its folder");
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
      throw Error(message, "check that this is a whole, unencrypted SQLite database");
    default:
      throw Error(message);
  }
}

Sqlite::Statement Sqlite::prepare(const std::string& sql) {
  Statement statement(nullptr, sqlite3_finalize);
  if (sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, std::out_ptr(statement), nullptr) != SQLITE_OK) fail();
  return statement;
}

bool Sqlite::step(sqlite3_stmt* statement) {
  const int code = sqlite3_step(statement);
  if (code != SQLITE_ROW && code != SQLITE_DONE) fail();
  return code == SQLITE_ROW;
}

std::int64_t Sqlite::execute(const std::string& sql) {
  query(sql);
  return sqlite3_changes64(database_.get());
}

Rows Sqlite::query(const std::string& sql) {
  const Statement statement = prepare(sql);
  Rows rows;
  while (step(statement.get())) {
    Strings& values = rows.emplace_back();
    for (int index = 0; index < sqlite3_column_count(statement.get()); ++index) {
      values.emplace_back(bytes_of(sqlite3_column_value(statement.get(), index)));
    }
  }
  return rows;
}

void Sqlite::rollback() noexcept { sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

std::unique_ptr<RowReader> Sqlite::read(const std::string& sql, Columns columns) {
  return std::make_unique<Reader>(*this, sql, std::move(columns));
}

Column sqlite_column(const std::string& name, const std::string& declared_type) {
  Column column{.name = name, .type = Type::text(), .source_type = declared_type};
  const Strings parts = split(replace_all(replace_all(upper(declared_type), "(", ","), ")", ""), ',');
  const std::string base = parts.empty() ? "" : std::string(trim(parts[0]));
  const auto argument = [&](std::size_t index) {
    return index < parts.size() ? static_cast<int>(to_integer(trim(parts[index]))) : 0;
  };
  if (base.contains("INT")) {
    column.type = Type::of(Kind::int64);
  } else if (base.contains("BLOB") || base.contains("BINARY") || base == "BYTEA" || base == "RAW") {
    column.type = Type::of(Kind::blob);
  } else if (base.contains("REAL") || base.contains("FLOA") || base.contains("DOUB")) {
    column.type = Type::of(Kind::float64);
  } else if (base.starts_with("BOOL")) {
    column.type = Type::of(Kind::boolean);
  } else if (base.starts_with("DEC") || base.starts_with("NUM")) {
    column.type = Type::decimal(argument(1), argument(2));
  } else if (base == "DATE" || base == "TIME") {
    column.conversion = base == "DATE" ? Conversion::iso_date : Conversion::iso_time;
  } else if (base == "DATETIME" || base == "TIMESTAMP") {
    column.conversion = Conversion::iso_timestamp;
  }
  return column;
}

}  // namespace spile
