#include "engine/cursor.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/settings.h"
#include "engine/machine.h"
#include "engine/removal.h"

namespace spile {
namespace {

Answer answer_of(const Outbox& outbox, const std::vector<Parcel>& parcels, std::int64_t after) {
  if (parcels.empty()) return {.through = after};
  return {outbox.records_sql(parcels), parcels.back().receipt.columns, parcels.back().number, parcels[0].is_load,
          parcels.back().receipt.key};
}

}  // namespace

std::optional<Subscription> subscription_of(Catalog& catalog, const std::string& cursor_id) {
  auto found = catalog.select<Subscription>([&](const Subscription& each) {
    return each.has_outbox() && each.target_table.name == cursor_id && !each.dropping;
  });
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

CursorTurn::CursorTurn(Run& run, std::string cursor_id) : id_(std::move(cursor_id)) {
  retry_while_locked(run.cancellation(), [&] {
    lock_ = run.engine().try_lock({"cursor " + id_});
    if (!lock_)
      throw Error("another reader is at this cursor", "try again when its transaction or its request has ended",
                  ErrorKind::locked);
  });
}

void CursorTurn::fetch(Run& run, ReplicateRequest request, const Cursor& first) {
  Catalog& catalog = run.catalog();
  remove_leftovers(run);
  Cursor cursor = subscription_of(catalog, id_) ? catalog.get<Cursor>(id_) : first;
  cursor.id = id_;
  cursor.requested_at = schedule_time();
  if (cursor.made_at == 0) cursor.made_at = cursor.requested_at;
  cursor.is_closed = false;
  catalog.put(cursor);
  const std::shared_ptr<void> forget_unless_made(nullptr, [&](void*) {
    if (!subscription_of(catalog, id_)) best_effort([&] { catalog.erase<Cursor>(id_); });
  });
  request.to_outbox = true;
  request.table = id_;
  for (const ObjectOutcome& outcome : replicate(run, request)) {
    if (outcome.error) throw Error(*outcome.error);
  }
}

Answer CursorTurn::next(Run& run, std::optional<std::int64_t> after) {
  Outbox outbox(run.duckdb(), id_);
  const std::int64_t from = after.value_or(run.catalog().get<Cursor>(id_).confirmed);
  std::vector<Parcel> parcels = outbox.parcels(from);
  // The earlier records have no values for a new column, and NULL would be a wrong one.
  const auto differs = [&](const Parcel& each) {
    return column_names(each.receipt.columns) != column_names(parcels[0].receipt.columns);
  };
  parcels.erase(std::ranges::find_if(parcels, differs), parcels.end());
  return answer_of(outbox, parcels, from);
}

Answer CursorTurn::last(Run& run) {
  const std::vector<Parcel> waiting = Outbox(run.duckdb(), id_).parcels(run.catalog().get<Cursor>(id_).confirmed);
  return std::ranges::any_of(waiting, &Parcel::records) ? next(run) : last_confirmed(run);
}

Answer CursorTurn::last_confirmed(Run& run) {
  const auto cursor = run.catalog().get<Cursor>(id_);
  if (cursor.answer_through == 0) return next(run);
  Outbox outbox(run.duckdb(), id_);
  std::vector<Parcel> parcels = outbox.parcels(cursor.answer_after);
  std::erase_if(parcels, [&](const Parcel& parcel) { return parcel.number > cursor.answer_through; });
  if (std::ranges::none_of(parcels, &Parcel::records)) {
    throw Error("the last answer is gone: it is over 30 days old, or a new snapshot or another store has replaced it",
                "read without recover");
  }
  return answer_of(outbox, parcels, 0);
}

void CursorTurn::skip_load(Run& run) {
  const Parcel load = Outbox(run.duckdb(), id_).parcels().at(0);
  run.catalog().update<Cursor>(id_, [&](Cursor& each) { each.confirmed = load.number; });
}

void CursorTurn::confirm(Run& run, std::int64_t through) {
  const auto known = run.catalog().find<Cursor>(id_);
  if (!known || through <= known->confirmed) return;
  crash_point("cursor.delivered");
  Outbox outbox(run.duckdb(), id_);
  const bool has_records = std::ranges::any_of(outbox.parcels(known->confirmed), [&](const Parcel& parcel) {
    return parcel.number <= through && parcel.records > 0;
  });
  const auto cursor = run.catalog().update<Cursor>(id_, [&](Cursor& each) {
    if (has_records) each.answer_after = each.confirmed;
    if (has_records) each.answer_through = through;
    each.confirmed = through;
  });
  crash_point("cursor.confirmed");
  if (has_records) outbox.trim(cursor.answer_after);
  outbox.trim(through - 1, cursor.answer_through);
}

}  // namespace spile
