#pragma once

#include <map>
#include <vector>

#include "cds/sql/restriction.h"

namespace spile::cds::sql {

/// Reads the stored rows of one table, as they are before the change.
///
/// A table has no index, so scattered keys cost a pass over all of it, and a delta asks for much the same rows several
/// times: to find the view's keys, and to compute its rows in each state. So the rows that were read are kept, and the
/// table is read only for keys that no earlier read covers. If there are none, DuckDB does not open it.
class TableReads {
 public:
  TableReads(const TableState& table, Script& script) : table_(table), script_(script) {}

  /// The rows that satisfy `restrictions`, whose terms are over fields. They have all fields.
  Relation rows(Restrictions restrictions);

 private:
  struct Read {
    Restriction restriction;
    Relation rows;
  };

  const TableState& table_;
  Script& script_;
  std::vector<Read> reads_;
  std::map<Sql, Relation> answers_;  ///< By what was asked.
};

}  // namespace spile::cds::sql
