#include "target/kafka/kafka_target.h"

#include <algorithm>
#include <mutex>

#include "base/crash_point.h"
#include "base/duck_bridge.h"
#include "target/append/scratch.h"
#include "target/append/value_text.h"
#include "target/kafka/envelope.h"
#include "target/kafka/positions_topic.h"
#include "target/lake/folder.h"

namespace spile {
namespace {

std::int64_t sum_of_ends(const std::vector<kafka::Span>& spans) {
  std::int64_t sum = 0;
  for (const kafka::Span& span : spans) sum += span.end;
  return sum;
}

/// Fills a chunk with the key, value, partition, offset and time of records. One that is not text is someone else's.
void fill_with_records(kafka::Reader& reader, duckdb_data_chunk chunk) {
  constexpr std::size_t max_bytes = 4 << 20;
  Batch batch(chunk);
  std::size_t row = 0;
  for (std::size_t bytes = 0; row < duckdb_vector_size() && bytes < max_bytes;) {
    const auto record = reader.next();
    if (!record) break;
    if (!record->key || !is_utf8(*record->key)) continue;
    const std::string_view value = record->value.value_or("");
    batch.columns[0].set_text(row, *record->key);
    batch.columns[1].set_text(row, is_utf8(value) ? value : "");
    batch.columns[2].set<std::int64_t>(row, record->partition);
    batch.columns[3].set(row, record->offset);
    batch.columns[4].set(row++, record->time_ms);
    bytes += value.size();
  }
  duckdb_data_chunk_set_size(chunk, row);
}

class KafkaTarget final : public AppendTarget {
 public:
  KafkaTarget(const Endpoint& endpoint, duck::Database& database, const Cancellation& cancellation,
              std::function<void(const std::string&)> on_wait)
      : AppendTarget(endpoint.location, database, cancellation),
        address_(kafka::address(endpoint)),
        cancellation_(cancellation),
        on_wait_(std::move(on_wait)),
        cluster_(address_, cancellation),
        positions_(cluster_, address_.topic_prefix) {}

  TargetTable inspect(const ObjectName& table) override {
    const std::string topic = topic_of(table);
    const std::optional<TopicState> state = positions_.find(topic, unstall(topic));
    const std::vector<kafka::Span> spans = cluster_.spans(topic);
    if (!state) {
      const bool has_records = kafka::Reader(cluster_, topic, spans, unstall(topic)).next().has_value();
      return {.name = table,
              .exists = has_records,
              .has_rows = has_records,
              .is_bare = true,
              .made_by_spile = true,
              .is_replaced = has_records};
    }
    const bool has_shrunk = sum_of_ends(spans) < state->least_end;
    if (spans.empty() || (has_shrunk && sum_of_ends(spans) == 0))
      return {.name = table, .position = state->receipt.position};
    TargetTable result = table_with(table, state->receipt);
    result.disturbed = has_shrunk;
    return result;
  }

  void create_stage(const Layout& layout, const std::string& stage) override {
    AppendTarget::create_stage(layout, stage);
    positions_.create();
    cluster_.create_topic(topic_of(layout.table), address_.partitions);
    // It shows before the load whether the settings work, and whether the user may have transactions.
    const kafka::Producer trial(address_, topic_of(layout.table), cancellation_);
  }

  void read(const ObjectName& table, const Columns& columns,
            const std::function<void(const std::string&)>& consume) override {
    Scratch scratch = new_scratch();
    const std::string texts = fmt("CASE WHEN has_row THEN {} END AS texts", json_texts_sql("value", "/after", columns));
    const std::string rows = live_records(scratch, topic_of(table), [&](const std::string& records) {
      return fmt("SELECT * EXCLUDE (texts), {} FROM (SELECT * EXCLUDE (value), {} FROM ({}))",
                 listed_values_sql("texts", columns), texts, records);
    });
    consume(fmt("SELECT {} FROM ({})", field_list(columns), rows));
  }

 private:
  /// Nothing is sent before the commit, which keeps transactions short.
  class Unsent final : public PreparedDelivery {
   public:
    Unsent(KafkaTarget& target, Delivery delivery) : target_(target), delivery_(std::move(delivery)) {}
    void commit() override { target_.send(delivery_); }

   private:
    KafkaTarget& target_;
    Delivery delivery_;
  };

  [[nodiscard]] std::string topic_of(const ObjectName& table) const {
    constexpr std::size_t max_length = 249;
    constexpr std::size_t hash_digits = 16;
    std::string name = address_.topic_prefix + safe_table_name(table);
    if (name.size() <= max_length) return name;
    return fmt("{}-{}", name.substr(0, max_length - hash_digits - 1), digest(name, hash_digits));
  }

  /// A run that was killed leaves its transaction open until it times out, or until the topic has a new writer.
  std::function<void()> unstall(const std::string& topic) {
    return [this, topic] {
      if (on_wait_) on_wait_(fmt("waiting: an open transaction holds up the topic {} or its position", topic));
      const kafka::Producer successor(address_, topic, cancellation_);
    };
  }

  std::optional<Receipt> receipt(const ObjectName& table) override {
    const std::string topic = topic_of(table);
    return positions_.find(topic, unstall(topic)).transform([](const TopicState& state) { return state.receipt; });
  }

  /// The topic's state, for a caller whose producer has fenced off all others: it can no longer change.
  TopicState state_at(const ObjectName& table, const std::optional<Position>& position) {
    TopicState state = positions_.find(topic_of(table), {}).value_or(TopicState());
    if (state.receipt.position != position) throw position_moved(table);
    return state;
  }

  void clear_position(const ObjectName& table, const Receipt& last) override {
    kafka::Producer producer(address_, topic_of(table), cancellation_);
    TopicState state = state_at(table, last.position);
    state.receipt.position.reset();
    positions_.commit(producer, topic_of(table), state);
  }

  std::unique_ptr<PreparedDelivery> prepare(const Delivery& delivery) override {
    const Layout& layout = delivery.layout;
    for (const Column& column : layout.widened) {
      if (delivery.stage || !contains(layout.key, column.name)) continue;
      const Columns before = receipt(layout.table).value_or(Receipt()).columns;
      const Type& old = require_column(before, column.name, layout.table.name).type;
      if (old.is_integer() ? column.type.is_integer() : old.kind == column.type.kind && old.scale == column.type.scale)
        continue;
      throw Error(fmt("the key column {} has a new type, in which its values would be other Kafka keys", column.name),
                  "--reload deletes the old keys and sends the new ones");
    }
    refuse_large_records(delivery);
    return std::make_unique<Unsent>(*this, delivery);
  }

  void refuse_large_records(const Delivery& delivery) {
    const Layout& layout = delivery.layout;
    // A byte takes at most six in JSON, and a key's is there twice. Only rows that might be too large are written out.
    constexpr std::int64_t most_per_byte = 12;
    constexpr std::int64_t framing_bytes = 100;
    std::int64_t fixed_bytes = framing_bytes + std::ssize(layout.table.display());
    Strings key;
    for (const Column& column : layout.key_columns()) key.push_back(column.field());
    for (const Column& column : layout.columns) fixed_bytes += std::ssize(column.name) + most_per_byte;
    const Envelope envelope(delivery);
    const Rows large = connection().query(
        fmt("SELECT {} FROM ({}) WHERE CASE WHEN {} > {} THEN strlen({}) + strlen({}) > {} END LIMIT 1",
            key_text_sql(key, layout.key), delivery.records, string_bytes_sql(layout.columns),
            (address_.max_message_bytes / most_per_byte) - fixed_bytes, envelope.key(), envelope.value(),
            address_.max_message_bytes - framing_bytes));
    if (large.empty()) return;
    throw Error(fmt("the row with {} is too large for a Kafka record of {} bytes", large[0][0],
                    with_commas(address_.max_message_bytes)),
                "raise message.max.bytes in the URL and the topic's max.message.bytes, or leave a column out");
  }

  /// A query for the last record of each key, if that holds a row. `reduce` is given a query for all records, and
  /// replaces their `value` with what is needed of it.
  std::string live_records(Scratch& scratch, const std::string& topic,
                           const std::function<std::string(const std::string&)>& reduce) {
    kafka::Reader reader(cluster_, topic, cluster_.spans(topic), unstall(topic));
    std::vector<duck::LogicalType> types;
    for (const Kind kind : {Kind::text, Kind::text, Kind::int64, Kind::int64, Kind::int64})
      types.push_back(duck::logical_type(Type::of(kind)));
    const duck::Input input({"key", "value", "part", "place", "time_ms"}, std::move(types),
                            [&](duckdb_data_chunk chunk) { fill_with_records(reader, chunk); });
    const std::string all =
        scratch.keep(reduce(fmt("SELECT *, {} AS has_row FROM {}", holds_row_sql("value"), input.relation())));
    // A key is in two partitions if their number has changed.
    return fmt(
        "FROM ({0}) SEMI JOIN (SELECT arg_max(part, age) AS part, arg_max(place, age) AS place FROM (SELECT key, part, "
        "max(place) AS place, CAST(max(time_ms) AS HUGEINT) * 2147483648 + part AS age FROM ({0}) GROUP BY key, part) "
        "GROUP BY key) USING (part, place) WHERE has_row",
        all);
  }

  /// A query for the `key`, `value` and `is_delete` of what is to be sent.
  std::string messages(Scratch& scratch, const Delivery& delivery, bool topic_is_empty) {
    const Envelope envelope(delivery);
    std::string records = fmt("SELECT {} AS key, {} AS value, spile_operation IN ('D', 'M') AS is_delete FROM ({})",
                              envelope.key(), envelope.value(), delivery.records);
    if (!delivery.stage || topic_is_empty) return records;
    // The topic has an earlier load, whose rows may be gone now, or the first transactions of this one.
    const std::string present =
        scratch.keep(live_records(scratch, topic_of(delivery.layout.table), [&](const std::string& all) {
          return fmt("SELECT * EXCLUDE (value), {} AS fingerprint FROM ({})", envelope.fingerprint("value"), all);
        }));
    const std::string vanished = scratch.keep(
        fmt("SELECT key FROM ({}) ANTI JOIN (SELECT {} AS key FROM ({})) USING (key) WHERE json_valid(key)", present,
            envelope.key(), delivery.records));
    return fmt("FROM ({}) r ANTI JOIN ({}) p ON p.fingerprint = {} UNION ALL SELECT key, {}, true FROM ({})", records,
               present, envelope.fingerprint("r.value"), envelope.removal("key"), vanished);
  }

  void send(const Delivery& delivery) {
    const ObjectName& table = delivery.layout.table;
    const std::string topic = topic_of(table);
    positions_.create();
    if (!delivery.before) cluster_.create_topic(topic, address_.partitions);
    kafka::Producer producer(address_, topic, cancellation_);
    state_at(table, delivery.before);
    const std::vector<kafka::Span> spans = cluster_.spans(topic);
    if (spans.empty())
      throw Error(fmt("the topic {} was deleted during the job", topic), "run the command again", ErrorKind::passing);
    TopicState state{delivery.receipt, sum_of_ends(spans)};

    Scratch scratch = new_scratch();
    const std::string query = messages(scratch, delivery, state.least_end == 0);
    std::mutex sending;
    bool has_failed = false;
    const duck::Output output([&](const Batch& batch) {
      const std::scoped_lock lock(sending);
      if (std::exchange(has_failed, true)) return;
      for (std::size_t row = 0; row < batch.size; ++row) {
        if (producer.is_due()) commit_part(producer, topic, state);
        const std::string_view key = batch.columns[0].text(row);
        producer.send(key, batch.columns[1].text(row));
        if (batch.columns[2].get<bool>(row)) producer.send(key, std::nullopt);
        ++state.least_end;
      }
      crash_point("kafka.sent");
      has_failed = false;
    });
    output.take(connection(), query, "key, value, is_delete");
    positions_.commit(producer, topic, state);
  }

  /// Commits a job that one transaction cannot hold under a position that no workspace knows. If the job gets no
  /// further, the next one therefore compares the topic with what it should hold, and sends only the rest.
  void commit_part(kafka::Producer& producer, const std::string& topic, TopicState state) {
    Receipt& receipt = state.receipt;
    if (receipt.position) receipt.position->token = random_hex(16);
    receipt.rows = std::max<std::int64_t>(receipt.rows, 1);
    positions_.commit(producer, topic, state);
    crash_point("kafka.part_committed");
  }

  kafka::Address address_;
  Cancellation cancellation_;
  std::function<void(const std::string&)> on_wait_;
  kafka::Cluster cluster_;
  PositionsTopic positions_;
};

}  // namespace

std::unique_ptr<Target> open_kafka_target(const Endpoint& endpoint, duck::Database& database,
                                          const Cancellation& cancellation,
                                          const std::function<void(const std::string&)>& on_wait) {
  return std::make_unique<KafkaTarget>(endpoint, database, cancellation, on_wait);
}

}  // namespace spile
