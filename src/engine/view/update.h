#pragma once

#include <memory>

#include "engine/view/stored_rows.h"

namespace spile {

/// What one upkeep does to one view.
///
/// It is worked out on the mirrors as they were, before the transaction that writes it: DuckDB cannot go on with a
/// transaction after an error, and one view's division by zero must not hold up the others.
class ViewUpdate {
 public:
  /// `has_rows`: the store has the view's rows.
  ViewUpdate(Run& run, View view, bool has_rows, const MirrorChanges& changes);

  /// Recomputes only the keys that the changes touch. If that cannot be done, returns why. It uses only `own`,
  /// which must be new and have its clock set, so several updates can do this at once.
  std::optional<std::string> follow_changes(Run& own);
  /// Recomputes all rows. Throws if the view has no valid ones.
  void recompute();

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] bool reads_time() const { return plan_.reads_time; }
  /// How many rows differ.
  [[nodiscard]] std::int64_t records() const { return records_; }

  /// Writes the rows, and the differences to the view's queue, in the transaction of `connection`.
  void write(duck::Connection& connection, std::int64_t version) const;

 private:
  void compare(Run& run, const std::string& old_rows, const std::string& new_rows);
  void check_key(Run& run, const std::string& rows);

  Run& run_;
  View view_;
  bool has_rows_;
  cds::Plan plan_;
  Columns key_;
  cds::TableStates tables_;
  std::unique_ptr<ScratchTable> differences_;
  std::int64_t records_ = 0;
};

/// All rows of the view, computed from its mirrors with `changes` laid over them.
std::unique_ptr<ScratchTable> compute_view(Run& run, const View& view, const MirrorChanges& changes);

}  // namespace spile
