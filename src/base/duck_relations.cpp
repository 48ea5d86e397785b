#include "base/duck_relations.h"

#include <algorithm>
#include <map>

namespace spile::duck {
namespace {

using ClientContext = Handle<duckdb_client_context, duckdb_destroy_client_context>;

constexpr const char* relation_function = "spile_relation";

template <typename Data>
void delete_data(void* data) {
  delete static_cast<Data*>(data);
}

}  // namespace

/// What one DuckDB instance knows of the relations of its connections. The instance owns it.
struct Relations::Instance {
  struct Bound {
    Relations& owner;
    Relation relation;
  };
  struct Pass {
    std::vector<std::size_t> columns;
    std::unique_ptr<Scan> scan;
  };

  std::mutex mutex;
  std::map<std::uint64_t, Relations*> by_connection;

  static std::shared_ptr<Instance> of(Database& database, Connection& connection) {
    static std::mutex installing;
    static std::map<duckdb_database, std::weak_ptr<Instance>> installed;
    const std::scoped_lock lock(installing);
    std::erase_if(installed, [](const auto& each) { return each.second.expired(); });
    if (installed.contains(database.handle())) return installed[database.handle()].lock();
    auto instance = std::make_shared<Instance>();
    installed[database.handle()] = instance;

    const Handle<duckdb_table_function, duckdb_destroy_table_function> function(duckdb_create_table_function());
    duckdb_table_function_set_name(function.get(), relation_function);
    duckdb_table_function_add_parameter(function.get(), logical_type(Type::text()).get());
    duckdb_table_function_set_extra_info(function.get(), instance.get(), nullptr);
    duckdb_table_function_supports_projection_pushdown(function.get(), true);
    duckdb_table_function_set_bind(function.get(), bind);
    duckdb_table_function_set_init(function.get(), start);
    duckdb_table_function_set_function(function.get(), scan);
    duckdb_register_table_function(connection.handle(), function.get());
    duckdb_add_replacement_scan(database.handle(), replace, new std::shared_ptr(instance),
                                delete_data<std::shared_ptr<Instance>>);
    return instance;
  }

  /// Returns the message to fail the query with; empty if all went well.
  static std::string guarded(Relations& owner, const std::function<void()>& work) {
    try {
      work();
      return {};
    } catch (const std::exception& error) {
      const std::scoped_lock lock(owner.mutex_);
      if (!owner.failure_) owner.failure_ = std::current_exception();
      return error.what();
    }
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

  static void bind(duckdb_bind_info info) {
    Relations* owner = static_cast<Instance*>(duckdb_bind_get_extra_info(info))->find(info);
    const Handle<duckdb_value, duckdb_destroy_value> parameter(duckdb_bind_get_parameter(info, 0));
    if (owner == nullptr || duckdb_is_null_value(parameter.get())) {
      duckdb_bind_set_error(info, "there is no such table");
      return;
    }
    const std::string error = guarded(*owner, [&] {
      const std::unique_ptr<char, void (*)(void*)> name(duckdb_get_varchar(parameter.get()), duckdb_free);
      Relation relation = owner->describe_(name.get());
      for (std::size_t index = 0; index < relation.names.size(); ++index)
        duckdb_bind_add_result_column(info, relation.names[index].c_str(), logical_type(relation.types[index]).get());
      duckdb_bind_set_bind_data(info, new Bound(*owner, std::move(relation)), delete_data<Bound>);
    });
    if (!error.empty()) duckdb_bind_set_error(info, error.c_str());
  }

  static void start(duckdb_init_info info) {
    auto* pass = new Pass();
    duckdb_init_set_init_data(info, pass, delete_data<Pass>);
    duckdb_init_set_max_threads(info, 1);
    for (idx_t index = 0; index < duckdb_init_get_column_count(info); ++index)
      pass->columns.push_back(duckdb_init_get_column_index(info, index));
  }

  static void scan(duckdb_function_info info, duckdb_data_chunk chunk) {
    const Bound& bound = *static_cast<Bound*>(duckdb_function_get_bind_data(info));
    Pass& pass = *static_cast<Pass*>(duckdb_function_get_init_data(info));
    const std::string error = guarded(bound.owner, [&] {
      if (!pass.scan) pass.scan = bound.relation.open(pass.columns);
      pass.scan->fill(chunk);
    });
    if (!error.empty()) duckdb_function_set_error(info, error.c_str());
  }
};

Relations::Relations(Database& database, Connection& connection, std::function<bool(const std::string&)> has,
                     std::function<Relation(const std::string&)> describe)
    : has_(std::move(has)), describe_(std::move(describe)), instance_(Instance::of(database, connection)) {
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

void share_rows(const Chunk& from, duckdb_data_chunk to) {
  if (from.get() == nullptr) return;
  for (idx_t index = 0; index < duckdb_data_chunk_get_column_count(to); ++index) {
    duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(to, index),
                                   duckdb_data_chunk_get_vector(from.get(), index));
  }
  duckdb_data_chunk_set_size(to, duckdb_data_chunk_get_size(from.get()));
}

}  // namespace spile::duck
