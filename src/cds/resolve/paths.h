#pragma once

#include <map>
#include <memory>
#include <optional>

#include "cds/resolve/relation.h"

namespace spile::cds::resolve {

/// One association that a path follows.
struct Hop {
  Hop* previous = nullptr;
  Association association;  ///< With the step's filter.
  const syntax::Step* step = nullptr;
  bool localized = false;
  bool inner = false;
  bool multiplies = false;  ///< Some path says that it may find several rows.
  std::unique_ptr<Relation> target;
  std::optional<Join> join;
};

/// The joins that the paths of one select make. Paths that start alike share their hops, and a hop becomes a join
/// only when join() is called for it or for one behind it.
class Paths {
 public:
  /// `default_join` is that of a step that names none.
  Paths(View& view, syntax::JoinKind default_join) : view_(view), default_join_(default_join) {}

  /// The hop over an association that the select declares.
  Hop& hop(Association association, const syntax::Step& step, bool localized);
  /// The hop over the association that `step` names in `origin`: a data source, or else the target of `previous`.
  Hop& hop(Relation& origin, Hop* previous, const syntax::Step& step, bool localized);
  /// Opens the target, and does not join it.
  Relation& target(Hop& hop);
  /// Makes the target's slots slots of over().
  Relation& join(Hop& hop);

  Node over(Node source);

 private:
  Hop& share(const Relation* origin, Hop wanted);
  static void require_condition(Hop& hop);
  static void require_parent_condition(Hop& hop);
  static void require_filter(Hop& hop, const Association::Filter& filter);
  void require_language(Hop& hop);

  View& view_;
  syntax::JoinKind default_join_;
  std::map<std::tuple<const Relation*, std::string, const syntax::Step*>, Hop> hops_;
  std::vector<Hop*> joined_;
};

}  // namespace spile::cds::resolve
