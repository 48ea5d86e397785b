#include <sodium.h>

#include <bit>
#include <future>
#include <mutex>

#include "base/duck_bridge.h"
#include "driver/postgres.h"

namespace spile {
namespace {

constexpr std::size_t send_bytes = 64U << 10U;

// Each control character that COPY escapes, and the letter that stands for it after a backslash.
constexpr std::string_view escaped_letters = "\b\f\n\r\t\v\\";
constexpr std::string_view escape_letters = "bfnrtv\\";

// Most fields are a few bytes long, so a library call for each would cost more than looking at eight bytes at once.
using Word = std::uint64_t;
constexpr Word each_byte = 0x0101'0101'0101'0101;
static_assert(std::endian::native == std::endian::little);

Word word_at(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

/// Zero if no byte of `word` is `byte`; otherwise its lowest set bit is in the first that is.
Word find_byte(Word word, unsigned char byte) {
  word ^= each_byte * byte;
  return (word - each_byte) & ~word & (each_byte * 0x80);
}

/// There must be one, with seven more bytes after it.
char* next_tab(char* at) {
  for (;; at += sizeof(Word)) {
    if (const Word found = find_byte(word_at(at), '\t')) return at + (std::countr_zero(found) / 8);
  }
}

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
    const std::string_view line = connection_.next_line();
    if (line.empty()) return 0;
    copying_ = true;
    if (line_.size() < line.size() + sizeof(Word)) line_.resize(line.size() + sizeof(Word));
    char* const line_end = std::ranges::copy(line, line_.data()).out;
    line_end[-1] = '\t';
    const bool has_escapes = line.contains('\\');
    char* start = line_.data();
    for (std::size_t index = 0, count = columns().size(); index < count; ++index) {
      if (start == line_end) throw Error("PostgreSQL sent a row with too few columns");
      char* const end = next_tab(start);
      Vector& vector = vectors[index];
      std::string_view text(start, end);
      if (has_escapes && text == "\\N") {
        vector.set_null(row);
      } else {
        if (has_escapes) text = unescape(start, end, vector.type().kind);
        if (vector.type().kind == Kind::text) {
          vector.set_text(row, text);
        } else if (!vector.parse(row, text)) {
          reject(vectors, row, index, text);
        }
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
  std::vector<char> line_;
  bool copying_ = true;
};

char* print_escaped(char* out, std::string_view text) {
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

/// DuckDB keeps a short text in twelve bytes, filled up with zeros; all of them may be written.
char* print_text(char* out, std::string_view text) {
  const auto may_need_escape = [](const char* bytes) {
    const Word word = word_at(bytes);
    return find_byte(word & (each_byte * 0xf8), '\b') | find_byte(word, '\\');
  };
  constexpr std::size_t short_bytes = sizeof(duckdb_string_t::value.inlined.inlined);
  const std::size_t last = std::max(text.size(), short_bytes) - sizeof(Word);
  for (std::size_t at = 0;; at = std::min(at + sizeof(Word), last)) {
    if (may_need_escape(text.data() + at) != 0) [[unlikely]]
      return print_escaped(out, text);
    std::memcpy(out + at, text.data() + at, sizeof(Word));
    if (at == last) return out + text.size();
  }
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

std::unique_ptr<RowReader> Postgres::read(const std::string& sql, Columns columns, const std::string& preamble) {
  start_copy(fmt("{}COPY ({}) TO STDOUT", preamble, sql));
  return std::make_unique<CopyReader>(*this, std::move(columns));
}

std::int64_t Postgres::insert(const std::string& table, const Columns& columns, duck::Connection& duckdb,
                              const std::string& rows) {
  return insert_after([] {}, table, columns, duckdb, rows);
}

std::int64_t Postgres::insert_after(const std::function<void()>& first, const std::string& table,
                                    const Columns& columns, duck::Connection& duckdb, const std::string& rows) {
  const std::shared_future<void> started = std::async(std::launch::async, [&] {
    first();
    start_copy(fmt("COPY {} ({}) FROM STDIN", table, name_list(columns)));
  });
  std::mutex sending;
  const duck::Output output([&](const Batch& batch) {
    print_lines(batch, [&](std::string_view lines) {
      const std::scoped_lock lock(sending);
      started.get();
      send(lines);
    });
  });
  output.take(duckdb, rows, field_list(columns));
  started.get();
  return finish_copy();
}

}  // namespace spile
