#include "base/duck_bridge.h"

#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <random>

namespace spile::duck {
namespace {

using Function = Handle<duckdb_scalar_function, duckdb_destroy_scalar_function>;

constexpr std::string_view failure_mark = "spile callback failed: ";

constexpr idx_t assumed_input_rows = 100'000;

struct Callback {
  Strings names;
  std::vector<LogicalType> types;
  std::function<void(duckdb_data_chunk)> call;
  std::exception_ptr failure;
};

/// SQL names a callback by a number, which is random so that no other SQL can hit upon it.
class Registry {
 public:
  std::int64_t add(Callback callback) {
    const std::scoped_lock lock(mutex_);
    const auto id = static_cast<std::int64_t>((random_() >> 2U) | (std::uint64_t{1} << 62U));
    callbacks_[id] = std::make_shared<Callback>(std::move(callback));
    return id;
  }
  void remove(std::int64_t id) {
    const std::scoped_lock lock(mutex_);
    callbacks_.erase(id);
  }
  std::shared_ptr<Callback> find(std::int64_t id) {
    const std::scoped_lock lock(mutex_);
    const auto found = callbacks_.find(id);
    return found == callbacks_.end() ? nullptr : found->second;
  }

  /// Returns the message to fail the query with; empty if all went well.
  std::string call(std::int64_t id, duckdb_data_chunk chunk) {
    const auto callback = find(id);
    if (!callback) return "this function is for Spile's own use";
    try {
      callback->call(chunk);
      return {};
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!callback->failure) callback->failure = std::current_exception();
      return fmt("{}{}", failure_mark, id);
    }
  }

 private:
  std::mutex mutex_;
  std::mt19937_64 random_{std::random_device()()};
  std::map<std::int64_t, std::shared_ptr<Callback>> callbacks_;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

void bind_input(duckdb_bind_info info) {
  const Handle<duckdb_value, duckdb_destroy_value> parameter(duckdb_bind_get_parameter(info, 0));
  const std::int64_t id = duckdb_get_int64(parameter.get());
  const auto callback = registry().find(id);
  if (!callback || callback->names.empty()) {
    duckdb_bind_set_error(info, "this function is for Spile's own use");
    return;
  }
  for (std::size_t index = 0; index < callback->names.size(); ++index) {
    duckdb_bind_add_result_column(info, callback->names[index].c_str(), callback->types[index].get());
  }
  // Otherwise a join would take the input for its smaller side, and hold it in memory.
  duckdb_bind_set_cardinality(info, assumed_input_rows, false);
  duckdb_bind_set_bind_data(info, new std::int64_t(id), [](void* data) { delete static_cast<std::int64_t*>(data); });
}

void scan_input(duckdb_function_info info, duckdb_data_chunk chunk) {
  const std::string error = registry().call(*static_cast<std::int64_t*>(duckdb_function_get_bind_data(info)), chunk);
  if (!error.empty()) duckdb_function_set_error(info, error.c_str());
}

void call_output(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
  const std::size_t size = duckdb_data_chunk_get_size(chunk);
  if (size == 0) return;
  std::memset(duckdb_vector_get_data(result), 1, size);
  const std::string error = registry().call(Vector(duckdb_data_chunk_get_vector(chunk, 0)).get<std::int64_t>(0), chunk);
  if (!error.empty()) duckdb_scalar_function_set_error(info, error.c_str());
}

void call_function(duckdb_function_info info, duckdb_data_chunk chunk, duckdb_vector result) {
  try {
    Vector output(result);
    reinterpret_cast<ScalarFunction>(duckdb_scalar_function_get_extra_info(info))(Batch(chunk), output);
  } catch (const std::exception& error) {
    duckdb_scalar_function_set_error(info, error.what());
  }
}

Function make_function(const char* name, const std::vector<Type>& parameters, const Type& result) {
  Function function(duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), name);
  for (const Type& type : parameters) duckdb_scalar_function_add_parameter(function.get(), logical_type(type).get());
  duckdb_scalar_function_set_return_type(function.get(), logical_type(result).get());
  duckdb_scalar_function_set_special_handling(function.get());
  return function;
}

void parse_text(const Batch& arguments, Vector& result) {
  const Vector& texts = arguments.columns[0];
  for (std::size_t row = 0; row < arguments.size; ++row) {
    if (texts.is_null(row) || !result.parse(row, texts.text(row))) result.set_null(row);
  }
}

void decode_text(const Batch& arguments, Vector& result) {
  const Vector& blobs = arguments.columns[0];
  for (std::size_t row = 0; row < arguments.size; ++row) {
    !blobs.is_null(row) && is_utf8(blobs.text(row)) ? result.set_text(row, blobs.text(row)) : result.set_null(row);
  }
}

void compare_numbers(const Batch& arguments, Vector& result) {
  const Vector& left = arguments.columns[0];
  const Vector& right = arguments.columns[1];
  for (std::size_t row = 0; row < arguments.size; ++row) {
    const bool known = !left.is_null(row) && !right.is_null(row);
    const auto order = known ? notation::compare_numbers(left.text(row), right.text(row)) : std::nullopt;
    order ? result.set<std::int32_t>(row, *order) : result.set_null(row);
  }
}

Callback filling(const Columns& columns, std::function<void(duckdb_data_chunk)> fill) {
  Callback callback{.call = std::move(fill)};
  for (const Column& column : columns) {
    callback.names.push_back(column.field());
    callback.types.push_back(logical_type(column.type));
  }
  return callback;
}

}  // namespace

Input::Input(Strings names, std::vector<LogicalType> types, std::function<void(duckdb_data_chunk)> fill)
    : id_(registry().add({std::move(names), std::move(types), std::move(fill)})) {}

Input::Input(const Columns& columns, std::function<void(duckdb_data_chunk)> fill)
    : id_(registry().add(filling(columns, std::move(fill)))) {}

Input::Input(RowReader& reader, std::function<void(std::size_t)> on_rows)
    : Input(reader.filled_columns(), [&reader, on_rows = std::move(on_rows)](duckdb_data_chunk chunk) {
        const std::size_t rows = reader.fill(chunk);
        if (on_rows) on_rows(rows);
      }) {}

std::string in_any_order(const std::string& rows, const Column& column) {
  // A join has no order, and this one keeps every row.
  return fmt("FROM ({}) SEMI JOIN (VALUES (true), (false)) spile_either(spile_is_null) ON ({} IS NULL) = spile_is_null",
             rows, column.field());
}

Input::~Input() { registry().remove(id_); }

Output::Output(std::function<void(const Batch&)> consume)
    : id_(registry().add(
          {.call = [consume = std::move(consume)](duckdb_data_chunk chunk) { consume(Batch(chunk, 1)); }})) {}

Output::~Output() { registry().remove(id_); }

void Output::take(Connection& connection, const std::string& sql, const std::string& values) const {
  connection.execute(fmt("SELECT count({}) FROM ({})", call(values), sql));
}

void register_function(Connection& connection, const char* name, const std::vector<Type>& parameters,
                       const Type& result, ScalarFunction function) {
  const Function made = make_function(name, parameters, result);
  duckdb_scalar_function_set_extra_info(made.get(), reinterpret_cast<void*>(function), nullptr);
  duckdb_scalar_function_set_function(made.get(), call_function);
  if (duckdb_register_scalar_function(connection.handle(), made.get()) == DuckDBError) {
    throw std::logic_error(fmt("cannot register {}", name));
  }
}

void register_bridge(Connection& connection) {
  const Handle<duckdb_table_function, duckdb_destroy_table_function> input(duckdb_create_table_function());
  duckdb_table_function_set_name(input.get(), "spile_input");
  duckdb_table_function_add_parameter(input.get(), logical_type(Type::of(Kind::int64)).get());
  duckdb_table_function_set_bind(input.get(), bind_input);
  duckdb_table_function_set_init(input.get(), [](duckdb_init_info info) { duckdb_init_set_max_threads(info, 1); });
  duckdb_table_function_set_function(input.get(), scan_input);
  duckdb_register_table_function(connection.handle(), input.get());

  const Function output = make_function("spile_output", {Type::of(Kind::int64)}, Type::of(Kind::boolean));
  duckdb_scalar_function_set_varargs(output.get(), LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_ANY)).get());
  duckdb_scalar_function_set_volatile(output.get());
  duckdb_scalar_function_set_function(output.get(), call_output);
  duckdb_register_scalar_function(connection.handle(), output.get());

  const Type text = Type::text();
  register_function(connection, "spile_date", {text}, Type::of(Kind::date), parse_text);
  register_function(connection, "spile_time", {text}, Type::of(Kind::time), parse_text);
  register_function(connection, "spile_timestamp", {text}, Type::of(Kind::timestamp), parse_text);
  // DuckDB's own TRY(decode(...)) can crash inside a CASE.
  register_function(connection, "spile_decode", {Type::of(Kind::blob)}, text, decode_text);
  register_function(connection, "spile_compare_numbers", {text, text}, Type::of(Kind::int32), compare_numbers);
}

void rethrow_callback_failure(std::string_view message) {
  const std::size_t mark = message.find(failure_mark);
  if (mark == std::string_view::npos) return;
  const auto callback = registry().find(to_integer(message.substr(mark + failure_mark.size())));
  if (callback && callback->failure) std::rethrow_exception(callback->failure);
}

}  // namespace spile::duck
