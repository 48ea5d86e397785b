#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "cds/resolve/nodes.h"

namespace spile::cds::resolve {

/// An association as one relation offers it, with all that happened to it on its way up from its declaration.
struct Association {
  struct Filter {
    const syntax::Expression* condition;
    View* view;          ///< Where it is written.
    std::string target;  ///< The entity whose element names it uses.
  };

  const syntax::Association* declared = nullptr;
  View* view = nullptr;  ///< Where it is declared.
  syntax::Name target;   ///< The declared one, unless it was redirected.
  bool to_many = false;
  std::vector<Filter> filters;
  /// The value, in the offering relation, of a field that ON names on the source's side.
  std::function<Value(const syntax::Expression&)> source;

  /// Applies the filter and the cardinality of `step`, which is written in `user`.
  void narrow(const syntax::Step& step, View& user);
};

/// A column or an entry of a select list.
struct Member {
  syntax::Name name;
  bool key = false;
  bool client = false;      ///< A table's client column.
  bool is_virtual = false;  ///< Computed by ABAP code: it has no value here.
  bool language = false;
  bool to_parent = false;
};

/// One use of a table, a view or a branch of a union.
///
/// Opening one resolves nothing but its members' names. Its user first asks for the members it needs, each of which
/// asks the relations below for just what it reads, and then calls build(), once. One that is never built leaves no
/// trace in the plan.
class Relation {
 public:
  Relation(Compilation& compilation, std::string name) : name_(std::move(name)), outputs_(compilation) {}
  Relation(const Relation&) = delete;
  Relation& operator=(const Relation&) = delete;
  virtual ~Relation() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;
  /// As find(), but throws and suggests a name.
  [[nodiscard]] std::size_t require(const syntax::Name& name) const;

  virtual bool is_association(std::size_t /*index*/) { return false; }
  [[nodiscard]] bool has_value(std::size_t index) { return !members_[index].is_virtual && !is_association(index); }
  /// A slot of the built node. Throws unless has_value().
  Value element(std::size_t index);
  /// As element(). It also knows the client column that a classic view has in the database.
  Value element(const syntax::Name& name);
  /// The first element that is just `slot`.
  std::optional<std::size_t> element_holding(const Value& slot);
  /// Throws unless is_association().
  Association association(std::size_t index);
  Association association(const syntax::Name& name);
  /// The slot with the currency key of an element, where annotations tell it.
  virtual std::optional<Value> currency(std::size_t /*index*/) { return std::nullopt; }
  /// The only data source, if its slots are also slots of the built node.
  virtual Relation* projected() { return nullptr; }

  Node build();

  /// Makes this the whole of `view`.
  void stand_for(std::unique_ptr<View> view);

 protected:
  void add_member(Member member);
  /// A slot of the built node for `value`, which is over the slots of build_rows().
  Value hold(const Value& value) { return outputs_.hold(value); }

 private:
  virtual Value resolve_element(std::size_t index) = 0;
  virtual Association resolve_association(std::size_t /*index*/) { return {}; }
  /// Whether the member only names a field or an association.
  [[nodiscard]] virtual bool is_plain(std::size_t /*index*/) const { return true; }
  virtual Node build_rows() = 0;

  std::string name_;
  std::unique_ptr<View> view_;
  std::vector<Member> members_;
  std::map<std::string, std::size_t> indexes_;
  std::map<std::size_t, Value> elements_;
  Extension outputs_;
};

/// The table or view `name`, for `user`.
std::unique_ptr<Relation> open(const syntax::Name& name, std::span<const syntax::Expression> arguments, View& user);
std::unique_ptr<Relation> open_view(std::unique_ptr<View> view);
std::unique_ptr<Relation> open_query(const syntax::Query& query, View& view);

/// Each of these has its own file. `position` is where `user` names the table.
std::unique_ptr<Relation> open_table(const Table& table, syntax::Position position, View& user);
std::unique_ptr<Relation> open_select(const syntax::Select& select, View& view);
std::unique_ptr<Relation> open_set_operation(const syntax::Query& query, View& view);

}  // namespace spile::cds::resolve
