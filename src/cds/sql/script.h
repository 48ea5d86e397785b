#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cds/plan.h"

namespace spile::cds::sql {

/// SQL that may follow FROM.
using Relation = std::string;

/// Collects the statements of a delta, and the common table expressions that they share. Asking twice for the same
/// SQL gives the same name, so equal work is done once.
class Script {
 public:
  /// The rows of `query`, evaluated anew by each statement that reads them.
  Relation define(const Sql& query);
  void define_as(const std::string& name, const Sql& query);
  /// As define(), but a statement plans the rows by themselves, and evaluates them once however often it reads them.
  Relation share(const Sql& query);
  /// The rows of `query`, evaluated now into a temporary table.
  Relation store(const Sql& query);
  /// Evaluates `query`, which has one value, now. The result is a constant to the planner of later statements.
  Sql remember(const Sql& query);

  /// `query` with the definitions that it needs.
  [[nodiscard]] Sql complete(const Sql& query) const;

  [[nodiscard]] const Strings& statements() const { return statements_; }

 private:
  std::set<std::string> shared_;
  std::vector<std::pair<std::string, Sql>> definitions_;  ///< Each reads only earlier ones.
  std::map<std::string, std::size_t> positions_;          ///< In `definitions_`, by name.
  std::map<Sql, Relation> defined_;
  std::map<Sql, Relation> stored_;
  std::map<Sql, Sql> remembered_;
  Strings statements_;
};

}  // namespace spile::cds::sql
