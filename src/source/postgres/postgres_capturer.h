#pragma once

#include "driver/postgres.h"
#include "source/capture.h"

namespace spile {

class PostgresCapturer final : public Capturer {
 public:
  PostgresCapturer(Postgres& connection, const Cancellation& cancellation)
      : Capturer(connection, cancellation), connection_(connection) {}

  void check(const Table& table) override;
  std::vector<Home> homes() override;
  std::unique_ptr<Drain> begin_drain(const Home& home, const std::vector<CaptureSpec>& captures) override;
  bool has_triggers(const Home& home, const std::string& capture) override;

 private:
  Strings create_statements(const Home& home, const CaptureSpec& capture) override;
  Strings drop_statements(const Home& home, const std::string& capture) override;
  [[nodiscard]] std::string begin_change() const override { return "BEGIN; SET LOCAL lock_timeout = '100ms'"; }
  [[nodiscard]] std::string lock_clause() const override { return " FOR SHARE"; }
  bool exists(const ObjectName& table) override;

  Postgres& connection_;
};

}  // namespace spile
