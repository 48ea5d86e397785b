#pragma once

#include "target/append/append_target.h"

/// The target of cursors and services, whose consumer comes to fetch. Each job leaves a parcel in the workspace's
/// store, where it waits until the consumer has confirmed a later one. So no job waits for a consumer.
namespace spile {

inline Endpoint outbox_endpoint() { return {Endpoint::System::stream, {}, "stream"}; }

std::unique_ptr<Target> open_outbox(duck::Database& database, const Cancellation& cancellation);

struct Parcel {
  std::int64_t number = 0;  ///< From 1.
  bool is_load = false;     ///< There are no parcels before a load.
  std::int64_t records = 0;
  std::string made_at;  ///< In UTC.
  Receipt receipt;
};

/// The parcels of the target table `name`, which needs no quotes.
class Outbox {
 public:
  Outbox(duck::Connection& connection, const std::string& name)
      : connection_(connection), prefix_(fmt("stream_{}_", name)) {}

  /// Those after `after`, in order.
  std::vector<Parcel> parcels(std::int64_t after = 0);
  /// A query for the last record of each key in `parcels`, which are not none, with `spile_operation` and `spile_time`.
  /// After a load, these are the rows as they are at the end, each as 'L'.
  [[nodiscard]] std::string records_sql(const std::vector<Parcel>& parcels) const;
  /// Removes the parcels after `after`, up to `through`. The last one holds the position.
  void trim(std::int64_t through, std::int64_t after = 0);
  /// Removes the records of the parcels up to `through`, unless one that has some was made after the UTC time `limit`.
  void expire(std::int64_t through, const std::string& limit);

 private:
  friend class OutboxTarget;

  [[nodiscard]] std::string table(std::int64_t number) const { return prefix_ + std::to_string(number); }
  [[nodiscard]] std::string index() const { return prefix_ + "index"; }

  duck::Connection& connection_;
  std::string prefix_;
};

/// The error for a consumer whose changes can no longer be told.
Error stream_fell_behind();

}  // namespace spile
