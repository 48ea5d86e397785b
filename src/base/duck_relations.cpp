#include "base/duck_relations.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace spile::duck {
namespace {

using ClientContext = Handle<duckdb_client_context, duckdb_destroy_client_context>;

constexpr const char* relation_function = "spile_relation";

}  // namespace

/// What one DuckDB instance knows of the relations of its connections. The instance owns it.
struct Relations::Instance {
  std::mutex mutex;
  std::map<std::uint64_t, Relations*> by_connection;

  static std::shared_ptr<Instance> of(Database& database, Connection& connection, std::vector<Signature> functions) {
    static std::mutex installing;
    static std::map<duckdb_database, std::weak_ptr<Instance>> installed;
    const std::scoped_lock lock(installing);
    std::erase_if(installed, [](const auto& each) { return each.second.expired(); });
    if (installed.contains(database.handle())) return installed[database.handle()].lock();
    auto instance = std::make_shared<Instance>();
    installed[database.handle()] = instance;

    functions.push_back({relation_function, {"name"}});
    for (const Signature& signature : functions) {
      register_table_function(
          connection.handle(), signature,
          [shared = instance.get(), name = signature.name](duckdb_bind_info info, const auto& arguments) {
            return name == relation_function ? shared->bind(info, arguments.value("name", ""), nullptr)
                                             : shared->bind(info, name, arguments);
          });
    }
    duckdb_add_replacement_scan(database.handle(), replace, new std::shared_ptr(instance),
                                [](void* data) { delete static_cast<std::shared_ptr<Instance>*>(data); });
    return instance;
  }

  static void replace(duckdb_replacement_scan_info info, const char* name, void* data) {
    Instance& instance = **static_cast<std::shared_ptr<Instance>*>(data);
    const std::scoped_lock lock(instance.mutex);
    if (std::ranges::none_of(instance.by_connection, [&](const auto& each) { return each.second->has_(name); })) return;
    duckdb_replacement_scan_set_function_name(info, relation_function);
    duckdb_replacement_scan_add_parameter(
        info, Handle<duckdb_value, duckdb_destroy_value>(duckdb_create_varchar(name)).get());
  }

  Relations* find(duckdb_bind_info info) {
    ClientContext context;
    duckdb_table_function_get_client_context(info, context.out());
    const std::scoped_lock lock(mutex);
    const auto found = by_connection.find(duckdb_client_context_get_connection_id(context.get()));
    return found == by_connection.end() ? nullptr : found->second;
  }

  Binding bind(duckdb_bind_info info, const std::string& name, const nlohmann::ordered_json& arguments) {
    Relations* owner = find(info);
    if (owner == nullptr) throw Error("there is no such table");
    const auto note = [owner](const std::exception_ptr& failure) {
      const std::scoped_lock lock(owner->mutex_);
      if (!owner->failure_) owner->failure_ = failure;
    };
    try {
      return {owner->describe_(name, arguments), note};
    } catch (const std::exception&) {
      note(std::current_exception());
      throw;
    }
  }
};

Relations::Relations(Database& database, Connection& connection, std::function<bool(const std::string&)> has,
                     const std::vector<Signature>& functions, Describe describe)
    : has_(std::move(has)), describe_(std::move(describe)), instance_(Instance::of(database, connection, functions)) {
  ClientContext context;
  duckdb_connection_get_client_context(connection.handle(), context.out());
  connection_id_ = duckdb_client_context_get_connection_id(context.get());
  const std::scoped_lock lock(instance_->mutex);
  instance_->by_connection[connection_id_] = this;
}

Relations::~Relations() {
  const std::scoped_lock lock(instance_->mutex);
  instance_->by_connection.erase(connection_id_);
}

void Relations::rethrow_failure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

Stream::Stream(Connection& connection, const std::string& sql) : connection_(connection) {
  connection.stream(sql, [&](duckdb_result& result, bool) { result_ = Result(std::exchange(result, {})); });
}

Stream::~Stream() {
  if (std::uncaught_exceptions() == 0) return;
  // While an exception is on its way, DuckDB frees a closed connection's query under the threads that still run it.
  // Starting another query waits for them.
  duckdb_interrupt(connection_.handle());
  duckdb_query(connection_.handle(), "SELECT 1", nullptr);
}

void share_rows(const Chunk& from, duckdb_data_chunk to) {
  if (from.get() == nullptr) return;
  for (idx_t index = 0; index < duckdb_data_chunk_get_column_count(to); ++index) {
    duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(to, index),
                                   duckdb_data_chunk_get_vector(from.get(), index));
  }
  duckdb_data_chunk_set_size(to, duckdb_data_chunk_get_size(from.get()));
}

}  // namespace spile::duck
