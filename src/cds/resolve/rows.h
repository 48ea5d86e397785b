#pragma once

#include "cds/resolve/sources.h"

namespace spile::cds::resolve {

/// The rows of one select before WHERE: its data sources, and the joins that its paths add to them. It finds what a
/// path names. All values are slots of build().
class Rows {
 public:
  /// `projection` gives the value of `$projection.name` in these rows.
  Rows(const syntax::Select& select, View& view, std::function<Value(const syntax::Name&)> projection)
      : select_(select), view_(view), projection_(std::move(projection)), paths_(view, syntax::JoinKind::left) {}

  Sources& sources();
  /// The select's own association that `path` starts with, or null.
  const syntax::Association* declared(const syntax::Path& path);

  /// `localized` cuts the last association down to the session's language.
  Value value(const syntax::Path& path, bool localized);
  std::optional<Value> currency(const syntax::Path& path);
  bool is_association(const syntax::Path& path);
  /// The association that `path` ends with, and with that step's filter.
  Association association(const syntax::Path& path);

  /// Makes those joins of `path` that can add or remove rows, which stay even if nothing reads their fields.
  void keep_rows(const syntax::Path& path, bool localized);

  Node build();

 private:
  /// Where the walk along a path stands: the next step names a member of `relation`, which `hop` leads to.
  struct Place {
    Relation* relation = nullptr;  ///< Null while the hop's target has not been opened, or for a declared association.
    Hop* hop = nullptr;
    std::span<const syntax::Step> steps;
  };

  Place start(const syntax::Path& path);
  void advance(Place& place, const syntax::Path& path, bool localized);
  /// The place before the last step.
  Place walk(const syntax::Path& path, bool localized);
  Relation& joined(const Place& place) { return place.hop != nullptr ? paths_.join(*place.hop) : *place.relation; }
  Relation& opened(const Place& place) { return place.hop != nullptr ? paths_.target(*place.hop) : *place.relation; }
  Association own_association(const syntax::Association& declared);
  Value source_field(const syntax::Expression& field);

  const syntax::Select& select_;
  View& view_;
  std::function<Value(const syntax::Name&)> projection_;
  std::optional<Sources> sources_;
  Paths paths_;
};

}  // namespace spile::cds::resolve
