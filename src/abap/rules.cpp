#include "abap/rules.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <ranges>

#include "base/error.h"

namespace spile::abap {
namespace {

using Clock = std::chrono::steady_clock;

/// Nothing tells when a query has ended, so rules go once they are both old and outnumbered.
constexpr std::size_t kept_count = 16;
constexpr auto kept_time = std::chrono::minutes(10);

class Cache {
 public:
  std::shared_ptr<const Rules> find(std::int64_t number) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(number);
    if (found == entries_.end()) return nullptr;
    found->second.used = Clock::now();
    return found->second.rules;
  }

  void add(std::int64_t number, std::shared_ptr<const Rules> rules) {
    const std::scoped_lock lock(mutex_);
    while (entries_.size() >= kept_count) {
      const auto oldest = std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.used; });
      if (Clock::now() - oldest->second.used < kept_time) break;
      entries_.erase(oldest);
    }
    entries_[number] = {std::move(rules), Clock::now()};
  }

 private:
  struct Entry {
    std::shared_ptr<const Rules> rules;
    Clock::time_point used;
  };
  std::mutex mutex_;
  std::map<std::int64_t, Entry> entries_;
};

Cache& cache() {
  static Cache instance;
  return instance;
}

std::string prefix_of(Rules::Key key) {
  std::string prefix;
  prefix.reserve(64);
  for (const std::string_view field : key) prefix.append(field).push_back(Rules::field_end);
  return prefix;
}

}  // namespace

std::string_view Rules::Row::operator[](std::size_t index) const {
  std::string_view rest = fields_;
  for (; index > 0; --index) rest.remove_prefix(rest.find(field_end) + 1);
  return rest.substr(0, rest.find(field_end));
}

std::int64_t Rules::load(std::string_view packed) {
  std::uint64_t sum = 0;
  for (const auto row : std::views::split(packed, row_separator)) {
    sum += std::hash<std::string_view>()(std::string_view(row));
  }
  const auto number = static_cast<std::int64_t>(sum);
  if (!cache().find(number)) cache().add(number, std::make_shared<Rules>(packed));
  return number;
}

std::shared_ptr<const Rules> Rules::loaded(std::int64_t number) {
  auto rules = cache().find(number);
  if (!rules) throw Error("the conversion tables that this query had read are no longer in memory; run it again");
  return rules;
}

Rules::Rules(std::string_view packed) : text_(packed) {
  for (const auto row : std::views::split(text_, row_separator)) rows_.emplace_back(row);
  std::ranges::sort(rows_);
}

std::optional<Rules::Row> Rules::first(Key key, std::string_view bound) const {
  std::string probe = prefix_of(key);
  const std::size_t size = probe.size();
  probe += bound;
  const auto found = std::ranges::lower_bound(rows_, std::string_view(probe));
  if (found == rows_.end() || !found->starts_with(std::string_view(probe).substr(0, size))) return std::nullopt;
  return Row(found->substr(size));
}

std::optional<Rules::Row> Rules::last(Key key, std::string_view bound) const {
  const std::string prefix = prefix_of(key);
  // A blank sorts right after field_end, and so after every row that has `bound` itself.
  const std::string probe = prefix + std::string(bound) + ' ';
  const auto after = std::ranges::lower_bound(rows_, std::string_view(probe));
  if (after == rows_.begin() || !std::prev(after)->starts_with(prefix)) return std::nullopt;
  return Row(std::prev(after)->substr(prefix.size()));
}

}  // namespace spile::abap
