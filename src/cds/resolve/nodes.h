#pragma once

#include <cstdint>
#include <map>

#include "cds/resolve/expression.h"

/// Plan nodes in the making. Each collects what is asked of it, and is put over its input once nothing more can be.
namespace spile::cds::resolve {

Node filtered(Node input, Sql condition);

/// An extend node, if any value needs one.
class Extension {
 public:
  explicit Extension(Compilation& compilation) : compilation_(compilation) {}

  /// `value` as a slot, which it may be already. It must be over the input's slots.
  Value hold(const Value& value);
  Node over(Node input);

 private:
  Compilation& compilation_;
  std::vector<Definition> definitions_;
  std::map<Sql, std::string> slots_;
};

/// An aggregate node. Values go in over the input's slots, and come out as the node's.
class Grouping {
 public:
  explicit Grouping(Compilation& compilation) : compilation_(compilation), computed_(compilation) {}

  Value group_by(const Value& value);
  /// Empty unless the rows are grouped by `value`.
  [[nodiscard]] std::optional<Value> find(const Value& value) const;
  Value add_aggregate(const Value& call);
  Node over(Node input);

 private:
  Compilation& compilation_;
  Extension computed_;
  std::vector<Definition> groups_;
  std::vector<Definition> aggregates_;
  std::map<Sql, std::string> slots_;
};

/// A join node.
class Join {
 public:
  enum class Side : std::uint8_t { left = 1, right = 2 };
  struct Field {
    Value value;
    Side side;
  };
  using Fields = std::function<Field(const syntax::Expression&)>;

  Join(Compilation& compilation, bool inner) : inner_(inner), left_(compilation), right_(compilation) {}

  /// Adds a condition that is written in `view`.
  void require(const syntax::Expression& condition, View& view, const Fields& fields);
  Node over(Node left, Node right);

 private:
  bool add_equality(const syntax::Expression& comparison, View& view, const Fields& fields);

  bool inner_;
  Extension left_;
  Extension right_;
  std::vector<std::pair<std::string, std::string>> equalities_;
  Strings conditions_;
};

}  // namespace spile::cds::resolve
