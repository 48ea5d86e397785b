#pragma once

#include <cstdint>

#include "cds/delta.h"
#include "cds/sql/operations.h"
#include "cds/sql/restriction.h"
#include "cds/sql/script.h"
#include "cds/sql/simplify.h"
#include "cds/sql/table_reads.h"

namespace spile::cds::sql {

enum class State : std::uint8_t { before, after };

/// Which rows of a node are wanted.
struct Request {
  State state = State::after;
  Names needed;
  Restrictions restrictions;
  bool counts_duplicates = true;  ///< If false, a row may come any number of times, but once at least.
  /// How many left joins, one below the other, may still be read twice. Without a limit the SQL grows exponentially.
  int detours = 2;

  /// The same request for other slots and rows.
  [[nodiscard]] Request with(Names other_needed, Restrictions other_restrictions) const {
    return {state, std::move(other_needed), std::move(other_restrictions), counts_duplicates, detours};
  }
};

/// Writes the SQL that reads nodes of a Tree, before or after a change, touching as few stored rows as it can.
///
/// Every row that it gives is one that the node really has in that state. So a view's expressions meet no rows that
/// the full view would not show them.
class Reader {
 public:
  Reader(const Plan& plan, const TableStates& tables, Script& script);

  /// All rows that satisfy the request's restrictions, and perhaps others.
  Relation at_least(const Node& node, const Request& request);
  /// Just the rows that satisfy them.
  Relation exactly(const Node& node, const Request& request);
  /// No rows, but the types of `needed`.
  Relation nothing(const Node& node, const Names& needed);
  /// The stored rows that the change deletes or replaces in the table of `scan`, with all fields.
  Relation removed(const Node& scan);

 private:
  Relation table_rows(const std::string& name, const Names& fields, State state, const Restrictions& restrictions);
  Relation scan(const Node& node, const Request& request);
  Relation aggregate(const Node& node, const Request& request);
  Relation combination(const Node& node, const Request& request);
  Relation join(const Node& node, const Request& request);
  /// Reads the input `first`, and then those rows of the other that can match.
  std::pair<Relation, Relation> join_inputs(const Node& node, const Request& request, std::size_t first);
  Relation joined(const Node& node, const Request& request, std::size_t first, JoinKind kind);
  /// Only those rows of a left join that have no match.
  Relation padded(const Node& node, const Request& request);

  /// A guess at how few rows share their values of `slots`: from 0, for all, to 1, for a whole key.
  [[nodiscard]] double selectivity(const Node& node, const Names& slots) const;
  [[nodiscard]] double scan_selectivity(const Node& scan, const Names& slots) const;

  /// The fields of a table's key, but for the client, which is the same in all rows.
  [[nodiscard]] Strings key_within_client(const std::string& table) const;

  const Plan& plan_;
  const TableStates& tables_;
  Script& script_;
  std::map<std::string, TableReads> reads_;
};

}  // namespace spile::cds::sql
