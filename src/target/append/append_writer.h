#pragma once

#include "target/append/append_target.h"
#include "target/append/scratch.h"

namespace spile {

/// Turns writes into deliveries, and keeps their ledgers.
class AppendWriter final : public Writer {
 public:
  explicit AppendWriter(AppendTarget& target) : target_(target), connection_(target.connection_) {}

  WriteResult write(const Write& write) override;
  void commit() override;

 private:
  struct Pending {
    Layout layout;
    Position position;
    std::unique_ptr<PreparedDelivery> delivery;
    bool is_load = false;
  };

  /// The keys that the target has, and those of the query `also` if there is one.
  std::string read_keys(const Layout& layout, const std::optional<std::string>& also);
  /// `known` is a query for the keys that the consumer has, if they are known.
  std::string records_of(const Write& write, const std::optional<std::string>& known, std::int64_t last_sequence);

  AppendTarget& target_;
  duck::Connection& connection_;
  Scratch scratch_{connection_};
  std::vector<Pending> pending_;
};

}  // namespace spile
