#pragma once

#include "target/append/scratch.h"
#include "target/target.h"

/// Targets whose consumer sees a stream of records, and not a table of the current rows.
///
/// A record has the fields of the layout's columns, which but for the key are NULL in a delete, and these two:
///
///   spile_operation  'L' loaded, 'I' inserted, 'U' updated, 'D' deleted or 'M' archived
///   spile_sequence   counts the table's records from 1; NULL for 'L'
///
/// 'U' also stands for an insert where nothing tells the two apart. A consumer gets a delete for each row that it was
/// given, and none for another key outside its filter. A row that enters the filter is an insert. ledger.h says how.
namespace spile {

/// What a target stores with each delivery, in the same commit as the records.
struct Receipt {
  std::optional<Position> position;  ///< Empty once the subscription is gone.
  Columns columns;
  Strings key;
  /// That the consumer has. Without a ledger a change does not tell whether its key is new, so it is then the count at
  /// the last load or repair.
  std::int64_t rows = 0;
  std::int64_t records = 0;  ///< Ever delivered.
};

/// One job's records for one table. Its queries hold a key at most once, and may be run any number of times, on any
/// connection, until the delivery is committed or dropped.
struct Delivery {
  Layout layout;
  /// Set for a load, which starts the stream anew: the consumer is to have its rows and no others.
  std::optional<std::string> stage;
  /// All that is to be delivered. In a load, these are the staged rows with `changes` applied, each as 'L'.
  std::string records;
  /// The same as `records`, except in a load: there, what must follow the staged rows if those are delivered unchanged.
  std::string changes;
  std::int64_t change_count = 0;
  std::optional<Position> before;  ///< The commit must fail with position_moved() unless this is still the position.
  Receipt receipt;
};

/// A delivery that no consumer sees yet. Dropping it undoes it.
class PreparedDelivery {
 public:
  virtual ~PreparedDelivery() = default;
  /// Makes the records and the receipt visible, both or neither. Each table of a job commits on its own.
  virtual void commit() = 0;
};

/// A subclass supplies receipt(), prepare(), clear_position() and read(), which gives the last record of each key
/// unless that is a delete. Repairs call it, and so does a write whose ledger is lost.
///
/// Loads are staged in the workspace's store. To stage them elsewhere, override Target's four methods for stages and
/// staged().
class AppendTarget : public Target {
 public:
  /// Leaves the name as it is.
  ObjectName resolve(const ObjectName& name) override { return name; }
  /// A table exists if it has a receipt.
  TargetTable inspect(const ObjectName& table) override;
  /// Texts have no length, and wide decimals and intervals become texts.
  [[nodiscard]] Type column_type(const Type& type) const override;
  [[nodiscard]] bool refuses_zero_character() const override { return false; }

  void create_stage(const Layout& layout, const std::string& stage) override;
  std::optional<std::set<std::int64_t>> staged_chunks(const ObjectName& table, const std::string& stage) override;
  void stage_chunk(const Layout& layout, const std::string& stage, std::int64_t chunk, const std::string& rows,
                   const std::function<void()>& before_commit) override;
  void drop_stage(const ObjectName& table, const std::string& stage) override;

  std::unique_ptr<Writer> begin() final;
  void forget(const ObjectName& table, const std::string& subscription_id) final;

 protected:
  /// `location` is the endpoint's.
  AppendTarget(std::string location, duck::Database& database, const Cancellation& cancellation);

  /// The last one committed.
  virtual std::optional<Receipt> receipt(const ObjectName& table) = 0;
  /// Whatever can fail for this table alone should fail here: the job's other tables then go on without it.
  virtual std::unique_ptr<PreparedDelivery> prepare(const Delivery& delivery) = 0;
  /// Stores `last`, the table's receipt, again without its position.
  virtual void clear_position(const ObjectName& table, const Receipt& last) = 0;

  struct Staged {
    std::string rows;  ///< A query that may be run any number of times.
    std::int64_t count = 0;
  };
  /// The query need have rows only if it `is_read` before the next prepare(), or if prepare() reads a load's `records`.
  virtual Staged staged(const Layout& layout, const std::string& stage, bool is_read);

  /// What inspect() says of a table with that receipt.
  static TargetTable table_with(const ObjectName& table, const Receipt& last);

  /// Has no transaction open when it is handed to a subclass, which must leave it so.
  duck::Connection& connection() { return connection_; }
  Scratch new_scratch() { return {duckdb_, connection_}; }

  /// How the names of the table's stages in the store begin.
  [[nodiscard]] std::string stage_prefix(const ObjectName& table) const;

 private:
  friend class AppendWriter;

  std::string location_;
  duck::Database& duckdb_;
  duck::Connection connection_;
};

inline bool is_appended_to(const Endpoint& endpoint) {
  return endpoint.system == Endpoint::System::files || endpoint.system == Endpoint::System::kafka;
}

/// Throws if the layout asks for change tracking, which a stream has no place for.
void refuse_tracking(const Layout& layout);

Error position_moved(const ObjectName& table);

}  // namespace spile
