#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace spile {

/// How values travel through Spile.
enum class Kind : std::uint8_t {
  unsupported,
  boolean,
  int16,
  int32,
  int64,
  float32,
  float64,
  decimal,
  number,  ///< A decimal that 38 digits cannot hold, carried as its text.
  text,
  blob,
  date,
  time,
  timestamp,
  timestamptz,
  interval,
  uuid,
};

struct Type {
  Kind kind = Kind::unsupported;
  int precision = 0;    ///< The most digits of a decimal or number, or characters of a text; 0 for no limit.
  int scale = 0;        ///< The digits after the point, of a decimal or of seconds.
  bool padded = false;  ///< CHAR(n): filled up with blanks.
  std::string native;   ///< The PostgreSQL type that this text is the notation of, such as jsonb.

  static Type of(Kind kind);
  /// The type that carries the values of the DuckDB type `name`.
  static Type of_duckdb(const std::string& name);
  static Type text(int length = 0) { return {Kind::text, length}; }
  /// A decimal, or a number if it is too wide for one.
  static Type decimal(int precision, int scale);

  [[nodiscard]] bool is_integer() const { return kind >= Kind::int16 && kind <= Kind::int64; }
  [[nodiscard]] bool is_float() const { return kind == Kind::float32 || kind == Kind::float64; }
  [[nodiscard]] bool is_numeric() const { return kind >= Kind::int16 && kind <= Kind::number; }
  [[nodiscard]] bool is_string() const { return kind == Kind::text || kind == Kind::number; }
  [[nodiscard]] bool has_seconds() const { return kind >= Kind::time && kind <= Kind::interval; }

  /// Whether every value of `other` is a value of this type.
  [[nodiscard]] bool holds(const Type& other) const;
  /// The DuckDB type that carries the values.
  [[nodiscard]] std::string duckdb_name() const;
  /// For messages; unlike duckdb_name() it shows the length.
  [[nodiscard]] std::string display() const;

  bool operator==(const Type&) const = default;
};

/// What a stored value means, and so what it becomes on its way to a target.
enum class Conversion : std::uint8_t {
  none,
  abap_text,
  abap_date,
  abap_time,
  abap_timestamp,
  iso_date,  ///< This and the next two: text in a column that a database without such types declares as one.
  iso_time,
  iso_timestamp,
};

struct Column {
  std::string name;
  Type type;  ///< Of the stored values.
  Conversion conversion = Conversion::none;
  bool nullable = true;
  bool keeps_length = false;  ///< The database refuses a text that is longer than the type says.
  std::string source_type;    ///< In the database's own words.
  std::string abap_type;      ///< DD03L's DATATYPE, where the dictionary has the column.
  std::string abap_domain;
  std::string description;
  int origin = 0;            ///< Differs if the column was dropped and another took its name, where the database tells.
  bool is_internal = false;  ///< One of Spile's own, whose field is its name.

  /// The column's name inside Spile's own SQL. DuckDB ignores the case of names; fields differ where names do.
  [[nodiscard]] std::string field() const;

  bool operator==(const Column&) const = default;
};

using Columns = std::vector<Column>;

/// The column called exactly `name`, or null.
const Column* find_column(const Columns& columns, std::string_view name);
/// The same, or else the only column that has the name in another letter case.
const Column* match_column(const Columns& columns, std::string_view name);
/// As match_column(), but throws a usage error that suggests a name. `owner` is what has the columns.
const Column& require_column(const Columns& columns, std::string_view name, std::string_view owner);
Strings column_names(const Columns& columns);
/// The columns' fields, or their quoted names, with commas between them and `prefix` before each.
std::string field_list(const Columns& columns, std::string_view prefix = {});
std::string name_list(const Columns& columns, std::string_view prefix = {});

struct ObjectName {
  std::string schema;  ///< Empty where the database has none.
  std::string name;

  [[nodiscard]] std::string display() const { return schema.empty() ? name : schema + "." + name; }
  [[nodiscard]] std::string quoted() const;

  auto operator<=>(const ObjectName&) const = default;
};

struct Index {
  Strings columns;
  bool unique = false;

  bool operator==(const Index&) const = default;
};

/// A table of a source.
struct Table {
  ObjectName name;
  std::string description;
  Columns columns;
  Strings primary_key;  ///< From the dictionary or the database; may be empty.
  Strings key;          ///< What identifies a row for Spile: the user's choice, else the primary key.
  std::string client;   ///< The client column, if there is one.
  std::vector<Index> indexes;
  std::string shape;  ///< Changes when the database's definition of the columns or indexes does.

  [[nodiscard]] Columns key_columns() const;
  /// Whether the database keeps two rows from having the same key.
  [[nodiscard]] bool key_is_unique() const;
  /// The key's columns in the order of an index that starts with them; empty if there is none.
  [[nodiscard]] Strings key_index() const;

  bool operator==(const Table&) const = default;
};

}  // namespace spile
