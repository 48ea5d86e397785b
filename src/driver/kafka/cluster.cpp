#include "driver/kafka/cluster.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/settings.h"
#include "base/text.h"

namespace spile::kafka {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int poll_ms = 100;
constexpr int request_timeout_ms = 30'000;
constexpr std::chrono::seconds stall_time(3);

std::optional<std::string_view> bytes_at(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

/// Brokers take a dot and an underscore for the same sign when they compare the names of topics.
void refuse_twin(Client& client, const std::string& action, const std::string& topic) {
  const rd_kafka_metadata_t* answer = nullptr;
  const rd_kafka_resp_err_t code = rd_kafka_metadata(client.handle(), 1, nullptr, &answer, request_timeout_ms);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> all(answer);
  if (!all) throw client.error(action, code);
  const auto unified = [](char sign) { return sign == '.' ? '_' : sign; };
  for (const rd_kafka_metadata_topic_t& other : std::span(all->topics, static_cast<std::size_t>(all->topic_cnt))) {
    if (other.topic == topic || !std::ranges::equal(topic, std::string_view(other.topic), {}, unified, unified))
      continue;
    throw Error(fmt("cannot {}: Kafka does not tell it from {}, as they differ only in . and _", action, other.topic),
                "choose another name with --table, or another topic.prefix");
  }
}

}  // namespace

Cluster::Cluster(const Address& address, const Cancellation& cancellation)
    : address_(address),
      cancellation_(cancellation),
      client_(RD_KAFKA_CONSUMER, address,
              {{"isolation.level", "read_committed"},
               {"enable.partition.eof", "true"},
               {"enable.auto.commit", "false"},
               {"auto.offset.reset", "earliest"},
               {"fetch.wait.max.ms", "10"},
               {"fetch.queue.backoff.ms", "10"},
               {"queued.max.messages.kbytes", "16384"}},
              cancellation) {}

Cluster::Metadata Cluster::describe(Client& client, const std::string& topic) {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(client.handle(), topic.c_str(), nullptr));
  const std::string action = "look up the topic " + topic;
  if (!handle) throw Error(fmt("cannot {}: its name is too long", action), "choose another with --table");
  // The library only ever times out, whatever the cause, so short waits come first.
  for (int timeout_ms = 250;; timeout_ms *= 2) {
    const rd_kafka_metadata_t* answer = nullptr;
    rd_kafka_resp_err_t code = rd_kafka_metadata(client.handle(), 0, handle.get(), &answer, timeout_ms);
    Metadata metadata(answer);
    client.poll();
    const bool is_cut_off = client.take_outage() && !metadata;
    if (metadata && metadata->topic_cnt == 1) {
      code = metadata->topics->err;
      if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return metadata;
      client.poll(poll_ms);
    }
    const Error error = client.error(action, code);
    if (error.kind() != ErrorKind::passing || timeout_ms >= (is_cut_off ? 500 : request_timeout_ms / 4))
      throw Error(error);
  }
}

Cluster::Event Cluster::administer(rd_kafka_admin_op_t operation,
                                   const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& request) {
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_new(client_.handle()));
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(client_.handle(), operation));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), request_timeout_ms, nullptr, 0);
  request(options.get(), queue.get());
  while (true) {
    if (Event event{rd_kafka_queue_poll(queue.get(), poll_ms)}) return event;
    client_.poll();
  }
}

std::vector<Span> Cluster::spans(const std::string& topic) {
  std::vector<Span> spans(static_cast<std::size_t>(count_partitions(client_, topic)));
  const auto ask = [&](rd_kafka_OffsetSpec_t which, std::int64_t Span::* member) {
    const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> wanted(
        rd_kafka_topic_partition_list_new(static_cast<int>(spans.size())));
    for (std::int32_t partition = 0; partition < std::ssize(spans); ++partition)
      rd_kafka_topic_partition_list_add(wanted.get(), topic.c_str(), partition)->offset = which;
    const Event event = administer(RD_KAFKA_ADMIN_OP_LISTOFFSETS, [&](const auto* options, auto* queue) {
      rd_kafka_ListOffsets(client_.handle(), wanted.get(), options, queue);
    });
    const auto check = [&](rd_kafka_resp_err_t code) {
      if (code != RD_KAFKA_RESP_ERR_NO_ERROR) throw client_.error("read the topic " + topic, code);
    };
    check(rd_kafka_event_error(event.get()));
    std::size_t count = 0;
    const auto** infos = rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(event.get()), &count);
    for (const auto* info : std::span(infos, count)) {
      const rd_kafka_topic_partition_t* found = rd_kafka_ListOffsetsResultInfo_topic_partition(info);
      check(found->err);
      Span& span = spans.at(static_cast<std::size_t>(found->partition));
      span.partition = found->partition;
      span.*member = found->offset;
    }
  };
  if (spans.empty()) return spans;
  ask(RD_KAFKA_OFFSET_SPEC_EARLIEST, &Span::begin);
  ask(RD_KAFKA_OFFSET_SPEC_LATEST, &Span::end);
  return spans;
}

void Cluster::create_topic(const std::string& topic, std::int64_t partitions) {
  const Metadata metadata = describe(client_, topic);
  if (metadata->topics->partition_cnt > 0) return;
  const std::string action = "create the topic " + topic;
  refuse_twin(client_, action, topic);
  std::array<char, 256> why{};
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), static_cast<int>(partitions), static_cast<int>(address_.replication_factor),
                            why.data(), why.size()));
  if (!wanted) throw client_.error(action, RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, why.data());
  rd_kafka_NewTopic_set_config(wanted.get(), "cleanup.policy", "compact");
  const Event event = administer(RD_KAFKA_ADMIN_OP_CREATETOPICS, [&](auto* options, auto* queue) {
    // The library would wait for a controller that is not among the brokers.
    const std::span brokers(metadata->brokers, static_cast<std::size_t>(metadata->broker_cnt));
    if (!brokers.empty() &&
        !std::ranges::contains(brokers, rd_kafka_controllerid(client_.handle(), 0), &rd_kafka_metadata_broker_t::id))
      rd_kafka_AdminOptions_set_broker(options, brokers.front().id, nullptr, 0);
    rd_kafka_NewTopic_t* list = wanted.get();
    rd_kafka_CreateTopics(client_.handle(), &list, 1, options, queue);
  });
  rd_kafka_resp_err_t code = rd_kafka_event_error(event.get());
  const char* detail = rd_kafka_event_error_string(event.get());
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
    std::size_t count = 0;
    const auto* result = *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
    code = rd_kafka_topic_result_error(result);
    detail = rd_kafka_topic_result_error_string(result);
  }
  if (code == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE) {
    // Brokers without that request make a topic when it is asked for.
    Client asking(RD_KAFKA_CONSUMER, address_, {{"allow.auto.create.topics", "true"}}, cancellation_);
    count_partitions(asking, topic);
  } else if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
    throw client_.error(action, code, detail == nullptr ? "" : detail);
  }
  // Not every broker knows of it at once.
  for (int waited_ms = 0; count_partitions(client_, topic) == 0; waited_ms += poll_ms) {
    if (waited_ms > request_timeout_ms)
      throw client_.error(action, RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, "it has not appeared");
    client_.poll(poll_ms);
  }
}

Reader::Reader(Cluster& cluster, const std::string& topic, const std::vector<Span>& spans,
               std::function<void()> on_stall)
    : client_(cluster.client_),
      action_("read the topic " + topic),
      on_stall_(std::move(on_stall)),
      topic_(rd_kafka_topic_new(client_.handle(), topic.c_str(), nullptr)),
      queue_(rd_kafka_queue_new(client_.handle())) {
  // A new handle would otherwise wait for the library's next round to learn who leads its partitions.
  if (!spans.empty()) Cluster::count_partitions(client_, topic);
  for (const Span& span : spans) {
    if (span.begin >= span.end) continue;
    rd_kafka_consume_start_queue(topic_.get(), span.partition, span.begin, queue_.get());
    ends_[span.partition] = span.end;
  }
}

Reader::~Reader() {
  while (!ends_.empty()) finish(ends_.begin()->first);
}

void Reader::finish(std::int32_t partition) {
  rd_kafka_consume_stop(topic_.get(), partition);
  ends_.erase(partition);
}

std::optional<Record> Reader::next() {
  for (const auto began = Clock::now(); !ends_.empty();) {
    message_.reset(rd_kafka_consume_queue(queue_.get(), poll_ms));
    if (!message_) {
      client_.poll();
      if (client_.take_outage()) throw client_.error(action_, RD_KAFKA_RESP_ERR__TRANSPORT);
      const auto waited = Clock::now() - began;
      if (waited > stall_time && on_stall_) std::exchange(on_stall_, nullptr)();
      if (waited < stall_time + std::chrono::seconds(settings().lock_wait_seconds)) continue;
      throw Error(fmt("cannot {}: a transaction in it does not end", action_),
                  "the brokers abort it when its transaction.timeout.ms has passed", ErrorKind::locked);
    }
    const rd_kafka_message_t& message = *message_;
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !is_end) throw client_.error(action_, message.err);
    const auto end = ends_.find(message.partition);
    if (end == ends_.end()) continue;
    if (message.offset >= end->second) {
      finish(message.partition);
    } else if (!is_end) {
      return Record{message.partition, message.offset, rd_kafka_message_timestamp(&message, nullptr),
                    bytes_at(message.key, message.key_len), bytes_at(message.payload, message.len)};
    }
  }
  return std::nullopt;
}

}  // namespace spile::kafka
