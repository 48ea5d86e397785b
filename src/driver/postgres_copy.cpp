#include "driver/postgres_copy.h"

#include <sodium.h>

#include <mutex>

#include "base/duck_bridge.h"

namespace spile {
namespace {

constexpr std::size_t send_bytes = 64U << 10U;

// Each control character that COPY escapes, and the letter that stands for it after a backslash.
constexpr std::string_view escaped_letters = "\b\f\n\r\t\v\\";
constexpr std::string_view escape_letters = "bfnrtv\\";

class CopyReader final : public RowReader {
 public:
  CopyReader(Postgres& connection, Columns columns) : RowReader(std::move(columns)), connection_(connection) {}
  CopyReader(const CopyReader&) = delete;
  CopyReader& operator=(const CopyReader&) = delete;
  ~CopyReader() override {
    if (copying_) connection_.abandon();
  }

 private:
  std::size_t read_row(std::vector<Vector>& vectors, std::size_t row) override {
    copying_ = false;
    const std::span<char> line = connection_.next_line();
    if (line.empty()) return 0;
    copying_ = true;
    line.back() = '\t';
    const bool has_escapes = std::string_view(line).contains('\\');
    char* start = line.data();
    for (std::size_t index = 0; index < columns().size(); ++index) {
      auto* end = static_cast<char*>(std::memchr(start, '\t', line.data() + line.size() - start));
      if (end == nullptr) throw Error("PostgreSQL sent a row with too few columns");
      std::string_view text(start, end);
      if (has_escapes && text == "\\N") {
        vectors[index].set_null(row);
      } else {
        if (has_escapes) text = unescape(start, end, vectors[index].type().kind);
        if (!vectors[index].parse(row, text)) reject(vectors, row, index, text);
      }
      start = end + 1;
    }
    return line.size();
  }

  /// Works in place, as the result is never longer.
  static std::string_view unescape(char* start, const char* end, Kind kind) {
    if (kind == Kind::blob) {
      constexpr std::size_t prefix = 3;  // \\x
      std::size_t length = 0;
      sodium_hex2bin(reinterpret_cast<unsigned char*>(start), end - start, start + prefix, end - start - prefix,
                     nullptr, &length, nullptr);
      return {start, length};
    }
    char* out = start;
    for (const char* in = start; in < end; ++in) {
      const std::size_t escape = *in == '\\' ? escape_letters.find(*++in) : std::string_view::npos;
      *out++ = escape == std::string_view::npos ? *in : escaped_letters[escape];
    }
    return {start, out};
  }

  Postgres& connection_;
  bool copying_ = true;
};

char* print_text(char* out, std::string_view text) {
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) <= '\r' || letter == '\\') [[unlikely]] {
      if (const std::size_t escape = escaped_letters.find(letter); escape != std::string_view::npos) {
        *out++ = '\\';
        *out++ = escape_letters[escape];
        continue;
      }
    }
    *out++ = letter;
  }
  return out;
}

char* print_value(char* out, const Vector& column, std::size_t row) {
  if (column.is_null(row)) return std::ranges::copy(std::string_view("\\N"), out).out;
  if (column.type().kind == Kind::text) return print_text(out, column.text(row));
  if (column.type().kind != Kind::blob) return column.print(row, out);
  return std::ranges::copy("\\" + column.to_string(row), out).out;
}

/// Hands `send` the batch as lines, some at a time.
void print_lines(const Batch& batch, const std::function<void(std::string_view)>& send) {
  std::vector<char> buffer(2 * send_bytes);
  std::size_t used = 0;
  for (std::size_t row = 0; row < batch.size; ++row) {
    for (const Vector& column : batch.columns) {
      const bool bytes = (column.type().kind == Kind::text || column.type().kind == Kind::blob) && !column.is_null(row);
      const std::size_t needed = used + notation::max_printed_bytes + (bytes ? 2 * column.text(row).size() : 0) + 1;
      if (needed > buffer.size()) buffer.resize(2 * needed);
      used = print_value(buffer.data() + used, column, row) - buffer.data();
      buffer[used++] = '\t';
    }
    buffer[used - 1] = '\n';
    if (used >= send_bytes || row + 1 == batch.size) send({buffer.data(), std::exchange(used, 0)});
  }
}

}  // namespace

std::unique_ptr<RowReader> copy_from_postgres(Postgres& connection, const std::string& sql, Columns columns,
                                              const std::string& preamble) {
  connection.start_copy(fmt("{}COPY ({}) TO STDOUT", preamble, sql));
  return std::make_unique<CopyReader>(connection, std::move(columns));
}

std::int64_t copy_into_postgres(Postgres& connection, const std::string& table, const Columns& columns,
                                duck::Connection& duckdb, const std::string& rows) {
  connection.start_copy(fmt("COPY {} ({}) FROM STDIN", table, name_list(columns)));
  std::mutex sending;
  const duck::Output output([&](const Batch& batch) {
    print_lines(batch, [&](std::string_view lines) {
      const std::scoped_lock lock(sending);
      connection.send(lines);
    });
  });
  output.take(duckdb, rows, field_list(columns));
  return connection.finish_copy();
}

}  // namespace spile
