#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "abap/number.h"
#include "abap/rules.h"
#include "base/duck_bridge.h"

/// Makes a DuckDB function of a C++ function of one row. NULL in any argument gives NULL, as does an empty optional.
namespace spile::abap::row_function {

/// How a C++ type travels. read() gives something that is false for a value that the type lacks.
template <typename Value>
struct Carrier {
  static_assert(std::is_same_v<Value, std::int64_t> || std::is_same_v<Value, bool> || std::is_enum_v<Value>);
  using Stored = std::conditional_t<std::is_same_v<Value, bool>, bool, std::int64_t>;
  static Type type() { return Type::of(std::is_same_v<Value, bool> ? Kind::boolean : Kind::int64); }
  std::optional<Value> read(const Vector& vector, std::size_t row) {
    return static_cast<Value>(vector.get<Stored>(row));
  }
  static void write(Vector& vector, std::size_t row, Value value) { vector.set<Stored>(row, value); }
};

template <>
struct Carrier<std::string_view> {
  static Type type() { return Type::text(); }
  static std::optional<std::string_view> read(const Vector& vector, std::size_t row) { return vector.text(row); }
  static void write(Vector& vector, std::size_t row, std::string_view value) { vector.set_text(row, value); }
};

template <>
struct Carrier<std::string> : Carrier<std::string_view> {};

template <>
struct Carrier<Number> {
  static Type type() { return Type::text(); }
  static std::optional<Number> read(const Vector& vector, std::size_t row) { return Number::parse(vector.text(row)); }
  static void write(Vector& vector, std::size_t row, const Number& value) { vector.set_text(row, value.text()); }
};

/// As the number that Rules::load() gave.
template <>
struct Carrier<Rules> {
  static Type type() { return Type::of(Kind::int64); }
  const Rules* read(const Vector& vector, std::size_t row) {
    const auto wanted = vector.get<std::int64_t>(row);
    if (!rules || wanted != number) rules = Rules::loaded(wanted);
    number = wanted;
    return rules.get();
  }

  std::int64_t number = 0;
  std::shared_ptr<const Rules> rules;
};

template <typename Value>
struct Carrier<std::optional<Value>> : Carrier<Value> {
  static void write(Vector& vector, std::size_t row, const std::optional<Value>& value) {
    value ? Carrier<Value>::write(vector, row, *value) : vector.set_null(row);
  }
};

template <auto function, typename Result, typename... Parameters, std::size_t... index>
void run(const Batch& arguments, Vector& result, std::index_sequence<index...> /*indexes*/) {
  std::tuple<Carrier<Parameters>...> carriers;
  for (std::size_t row = 0; row < arguments.size; ++row) {
    const auto compute = [&](const auto&... values) {
      (values && ...) ? Carrier<Result>::write(result, row, function(*values...)) : result.set_null(row);
    };
    if ((arguments.columns[index].is_null(row) || ...)) {
      result.set_null(row);
    } else {
      compute(std::get<index>(carriers).read(arguments.columns[index], row)...);
    }
  }
}

template <auto function, typename Result, typename... Parameters>
void add_as(duck::Connection& connection, const char* name, Result (* /*signature*/)(Parameters...)) {
  duck::register_function(connection, name, {Carrier<std::decay_t<Parameters>>::type()...}, Carrier<Result>::type(),
                          [](const Batch& arguments, Vector& result) {
                            run<function, Result, std::decay_t<Parameters>...>(
                                arguments, result, std::index_sequence_for<Parameters...>());
                          });
}

template <auto function>
void add(duck::Connection& connection, const char* name) {
  add_as<function>(connection, name, function);
}

}  // namespace spile::abap::row_function
