#include "target/stream/outbox.h"

#include <span>

#include "base/settings.h"
#include "target/append/receipt_json.h"
#include "target/append/store_tables.h"

namespace spile {

class OutboxTarget final : public AppendTarget {
 public:
  OutboxTarget(duck::Database& database, const Cancellation& cancellation)
      : AppendTarget(outbox_endpoint().location, database, cancellation) {}

  void read(const ObjectName& /*table*/, const Columns& /*columns*/,
            const std::function<void(const std::string&)>& /*consume*/) override {
    throw stream_fell_behind();
  }

 private:
  class Prepared final : public PreparedDelivery {
   public:
    explicit Prepared(std::function<void()> commit) : commit_(std::move(commit)) {}
    void commit() override { commit_(); }

   private:
    std::function<void()> commit_;
  };

  std::optional<Receipt> receipt(const ObjectName& table) override {
    const std::vector<Parcel> parcels = Outbox(connection(), table.name).parcels();
    return parcels.empty() ? std::nullopt : std::optional(parcels.back().receipt);
  }

  std::unique_ptr<PreparedDelivery> prepare(const Delivery& delivery) override {
    return std::make_unique<Prepared>([this, delivery] { deliver(delivery); });
  }

  void clear_position(const ObjectName& table, const Receipt& /*last*/) override {
    drop_store_tables(connection(), Outbox(connection(), table.name).prefix_);
  }

  void deliver(const Delivery& delivery) {
    const ObjectName& table = delivery.layout.table;
    Outbox outbox(connection(), table.name);
    const std::vector<Parcel> old = outbox.parcels();
    std::int64_t number = old.empty() ? 0 : old.back().number;
    const std::string index = in_store(outbox.index());
    const auto add = [&](bool is_load, std::int64_t records) {
      connection().execute(fmt("INSERT INTO {} VALUES ({}, {}, {}, '{}', {})", index, ++number, is_load, records,
                               timestamp_text(wall_clock_seconds()),
                               quote_text(receipt_to_json(delivery.receipt).dump())));
      return outbox.table(number);
    };
    Transaction transaction(connection());
    connection().execute(
        fmt("CREATE TABLE IF NOT EXISTS {} (number BIGINT, is_load BOOLEAN, records BIGINT, made_at VARCHAR, receipt "
            "VARCHAR)",
            index));
    if (delivery.stage) {
      outbox.trim(number);
      const std::string parcel = add(true, staged(delivery.layout, *delivery.stage, false).count);
      connection().execute(fmt("ALTER TABLE {} RENAME TO {}", in_store(stage_prefix(table) + *delivery.stage), parcel));
    }
    if (!delivery.stage || delivery.change_count > 0)
      connection().execute(fmt("CREATE TABLE {} AS {}", in_store(add(false, delivery.change_count)), delivery.changes));
    transaction.commit();
  }
};

std::unique_ptr<Target> open_outbox(duck::Database& database, const Cancellation& cancellation) {
  return std::make_unique<OutboxTarget>(database, cancellation);
}

std::vector<Parcel> Outbox::parcels(std::int64_t after) {
  std::vector<Parcel> parcels;
  if (!is_in_store(connection_, index())) return parcels;
  for (const Strings& row :
       connection_.query(fmt("FROM {} WHERE number > {} ORDER BY number", in_store(index()), after))) {
    Parcel& parcel = parcels.emplace_back(to_integer(row[0]), is_true(row[1]), to_integer(row[2]), row[3]);
    read_stored_receipt(row[4], "a cursor's parcel",
                        [&](const auto& json) { parcel.receipt = receipt_from_json(json); });
  }
  return parcels;
}

std::string Outbox::records_sql(const std::vector<Parcel>& parcels) const {
  const auto part = [&](const Parcel& parcel) {
    return fmt("(SELECT *{}, {} AS spile_parcel, TIMESTAMP '{}' AS spile_time FROM {})",
               parcel.is_load ? ", 'L' AS spile_operation" : "", parcel.number, parcel.made_at,
               in_store(table(parcel.number)));
  };
  if (parcels.size() == 1) return "FROM " + part(parcels[0]);
  const Receipt& last = parcels.back().receipt;
  const std::string key = field_list(Table{.columns = last.columns, .key = last.key}.key_columns());
  const bool has_load = parcels[0].is_load;
  std::string changes = fmt(
      "SELECT * REPLACE (CASE WHEN spile_operation IN ('D', 'M') THEN spile_operation WHEN first(spile_operation) OVER "
      "(PARTITION BY {0} ORDER BY spile_parcel) = 'I' THEN 'I' ELSE 'U' END AS spile_operation) FROM ({1}) "
      "QUALIFY spile_parcel = max(spile_parcel) OVER (PARTITION BY {0})",
      key, join(std::span(parcels).subspan(has_load ? 1 : 0), " UNION ALL BY NAME ", part));
  if (!has_load) return changes;
  return fmt(
      "FROM {0} ANTI JOIN ({1}) USING ({2}) UNION ALL BY NAME SELECT * REPLACE ('L' AS spile_operation) FROM ({1}) "
      "WHERE spile_operation NOT IN ('D', 'M')",
      part(parcels[0]), changes, key);
}

void Outbox::trim(std::int64_t through, std::int64_t after) {
  if (through <= after) return;
  const std::string which = fmt("FROM {} WHERE number > {} AND number <= {}", in_store(index()), after, through);
  for (const Strings& row : connection_.query("SELECT number " + which))
    connection_.execute("DROP TABLE IF EXISTS " + in_store(table(to_integer(row[0]))));
  connection_.execute("DELETE " + which);
}

void Outbox::expire(std::int64_t through, const std::string& limit) {
  std::vector<Parcel> full = parcels();
  std::erase_if(full, [&](const Parcel& parcel) { return parcel.number > through || parcel.records == 0; });
  if (full.empty() || full.back().made_at > limit) return;
  Transaction transaction(connection_);
  for (const Parcel& parcel : full) connection_.execute("DELETE FROM " + in_store(table(parcel.number)));
  connection_.execute(fmt("UPDATE {} SET records = 0 WHERE number <= {}", in_store(index()), through));
  transaction.commit();
}

Error stream_fell_behind() {
  return Error(
      "it fell behind, and the changes since its last answer are no longer all known: its queue passed the limit, "
      "the table was truncated or lost its triggers, or the workspace's store was replaced",
      "start over with a new snapshot");
}

}  // namespace spile
