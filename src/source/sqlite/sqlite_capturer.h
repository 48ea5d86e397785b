#pragma once

#include "driver/sqlite.h"
#include "source/capture.h"

namespace spile {

struct SqliteIndex {
  std::string name;
  bool unique = false;
  bool is_plain = true;  ///< Neither partial nor on an expression.
  Strings columns;
  Strings collations;
};

std::vector<SqliteIndex> sqlite_indexes(Sqlite& connection, const ObjectName& table);
/// Empty if there is no such table.
std::string sqlite_shape(Sqlite& connection, const ObjectName& table);

class SqliteCapturer final : public Capturer {
 public:
  SqliteCapturer(Sqlite& connection, const Cancellation& cancellation)
      : Capturer(connection, cancellation), connection_(connection) {}

  void check(const Table& table) override;
  std::vector<Home> homes() override;
  std::unique_ptr<Drain> begin_drain(const Home& home, const std::vector<CaptureSpec>& captures) override;
  bool has_triggers(const Home& home, const std::string& capture) override;

 private:
  class SqliteDrain;

  Strings create_statements(const Home& home, const CaptureSpec& capture) override;
  Strings drop_statements(const Home& home, const std::string& capture) override;
  [[nodiscard]] std::string begin_change() const override { return "BEGIN IMMEDIATE"; }
  [[nodiscard]] std::string lock_clause() const override { return {}; }
  bool exists(const ObjectName& table) override;

  /// Exactly as SQLite keeps their text.
  Strings triggers(const Home& home, const CaptureSpec& capture);
  Strings replacement_conditions(const Table& table);
  CaptureState state_of(const Home& home, const CaptureSpec& capture);

  Sqlite& connection_;
};

}  // namespace spile
