#include "cds/resolve/relation.h"

namespace spile::cds::resolve {
namespace {

class TableRelation final : public Relation {
 public:
  TableRelation(const Table& table, syntax::Position position, View& user)
      : Relation(user.compilation(), table.name.name), table_(table), position_(position), user_(user) {
    for (const Column& column : table.columns) {
      add_member({.name = {column.name, position},
                  .key = contains(table.primary_key, column.name),
                  .client = column.name == table.client});
    }
  }

 private:
  Value resolve_element(std::size_t index) override {
    const Column& column = table_.columns[index];
    const Value slot = user_.compilation().define(column_value(column), definitions_);
    if (members()[index].client) user_.compilation().mark_client(slot);
    columns_read_.push_back(column.name);
    return slot;
  }

  // With every table cut down to one client, no join has to compare clients.
  Sql client_condition() {
    user_.require_client_handling(table_);
    return compare(element(syntax::Name{table_.client}), "=", user_.client());
  }

  Node build_rows() override {
    const Sql condition = table_.client.empty() ? "" : syntax::at(position_, [&] { return client_condition(); });
    user_.compilation().note_scan(table_, columns_read_);
    Node scan{.operation = Node::Operation::scan, .table = name(), .definitions = std::move(definitions_)};
    return condition.empty() ? std::move(scan) : filtered(std::move(scan), condition);
  }

  const Table& table_;
  syntax::Position position_;
  View& user_;
  std::vector<Definition> definitions_;
  Strings columns_read_;
};

}  // namespace

std::unique_ptr<Relation> open_table(const Table& table, syntax::Position position, View& user) {
  return std::make_unique<TableRelation>(table, position, user);
}

}  // namespace spile::cds::resolve
