#pragma once

#include <deque>
#include <map>

#include "cds/resolve/paths.h"

namespace spile::cds::resolve {

/// The FROM clause of one select.
class Sources {
 public:
  /// The data source that a path starts in, and the steps of the path within it.
  struct Start {
    Relation& relation;
    std::span<const syntax::Step> steps;
  };

  Sources(const syntax::From& from, View& view);

  /// In the order of the text.
  [[nodiscard]] std::vector<Relation*> relations() const;
  /// The one called `alias`, or null.
  [[nodiscard]] Relation* find(const std::string& alias) const;
  [[nodiscard]] bool has_member(const std::string& name) const;
  [[nodiscard]] Start locate(const syntax::Path& path) const;

  Node build();

 private:
  struct Source {
    Strings aliases;
    std::unique_ptr<Relation> start;
    Paths paths;  ///< From `start` to `relation`, where the source is a path.
    Relation* relation = nullptr;
  };

  /// The sources from `first` up to `end` are those of one side of a join.
  struct Range {
    std::size_t first = 0;
    std::size_t end = 0;
  };

  Range add(const syntax::From& from);
  void add_source(const syntax::From& from);
  /// The index of the source in `range` that `path` starts in, and whether the path names it.
  [[nodiscard]] std::pair<std::size_t, bool> search(const syntax::Path& path, Range range) const;
  Node build(const syntax::From& from);

  const syntax::From& from_;
  View& view_;
  std::deque<Source> sources_;
  std::map<const syntax::From*, Range> ranges_;
};

/// The value of the element that `step` names. Throws if the step has more than a name.
Value field_value(Relation& relation, const syntax::Step& step);

}  // namespace spile::cds::resolve
