#include "engine/user_sql.h"

#include "base/duck_bridge.h"
#include "engine/rejected_values.h"

namespace spile {
namespace {

bool is_literal(duckdb_type type) {
  return (type >= DUCKDB_TYPE_BOOLEAN && type <= DUCKDB_TYPE_DOUBLE) || type == DUCKDB_TYPE_HUGEINT ||
         type == DUCKDB_TYPE_UHUGEINT || type == DUCKDB_TYPE_DECIMAL;
}

/// The C API cannot turn every type into text, but a query can.
void send_as_text(duck::Connection& converter, duckdb_result& result, duckdb_data_chunk chunk, const ResultSink& sink) {
  Strings names;
  std::vector<duck::LogicalType> types;
  for (idx_t index = 0; index < duckdb_column_count(&result); ++index) {
    names.push_back(fmt("value_{}", index));
    types.emplace_back(duckdb_column_logical_type(&result, index));
  }
  const duck::Input input(names, std::move(types), [&](duckdb_data_chunk out) {
    if (chunk == nullptr) return;
    for (idx_t index = 0; index < names.size(); ++index) {
      duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(out, index),
                                     duckdb_data_chunk_get_vector(chunk, index));
    }
    duckdb_data_chunk_set_size(out, duckdb_data_chunk_get_size(std::exchange(chunk, nullptr)));
  });
  const auto as_text = [](const std::string& name) { return fmt("CAST({} AS VARCHAR)", name); };
  duck::Output(sink.rows).take(converter, "FROM " + input.relation(), join(names, ", ", as_text));
}

}  // namespace

void run_user_sql(Run& run, const std::string& script, const ResultSink& sink) {
  // Files that the script names are the caller's, and a process has one working folder. Spile's own paths are absolute.
  const auto folder = run.engine().lock({"working folder"}, run.cancellation());
  std::filesystem::current_path(run.context().caller.folder);

  const duck::Attachment local(run.database(), run.workspace().local_target().address, "local", run.cancellation(),
                               [&](const std::string& why) { run.context().notify("waiting: " + why); });
  duck::Connection connection(run.database(), run.cancellation());
  connection.execute("USE " + quote_name(local.name()));
  show_rejected_values(connection, run.catalog().select<Subscription>());
  connection.stream(script, [&](duckdb_result& result, bool is_last) {
    if (duckdb_result_return_type(result) != DUCKDB_RESULT_TYPE_QUERY_RESULT) return;
    std::vector<ResultColumn> columns;
    for (idx_t index = 0; index < duckdb_column_count(&result); ++index) {
      columns.push_back({duckdb_column_name(&result, index), is_literal(duckdb_column_type(&result, index))});
    }
    sink.begin(columns, is_last);
    for (duck::Chunk chunk = connection.fetch(result); chunk.get() != nullptr; chunk = connection.fetch(result)) {
      send_as_text(run.duckdb(), result, chunk.get(), sink);
    }
  });
}

}  // namespace spile
