#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cds/catalog.h"
#include "cds/plan.h"

namespace spile::cds {

struct Options {
  std::string client;  ///< A client-dependent view is refused without it, unless `describe_only`.
  std::map<std::string, std::string> parameters;
  std::map<std::string, std::string> session;  ///< system_language, user and the like, without "$session.".
  Strings columns;                             ///< The elements that are needed beside the key; empty for all.
  Strings key;                                 ///< Replaces the declared key.
  /// Only the plan's columns, key and tables are wanted: a missing client, parameter or session value is no error.
  bool describe_only = false;
};

/// Resolves the view `name`. An Error in a text gives FILE:LINE:COLUMN and the line with a caret; one about something
/// missing gives the chain of views that needs it.
Plan compile(const std::string& name, const Options& options, Catalog& catalog);

/// What a text defines.
struct Summary {
  std::string entity;
  std::string sql_view;  ///< Empty if it has none.
  std::string extends;   ///< The entity that it extends, if it is an extension.
  std::string kind;      ///< Such as "view", "view entity" or "table function".
  std::string description;
  bool selectable = false;
};

/// Parses the whole text, and resolves nothing. The first line of an Error is "FILE:LINE:COLUMN: why".
Summary summarize(const SourceText& source);

/// Where two texts first differ in more than comments, layout and letter case.
struct TextDifference {
  std::string old_line;
  std::string new_line;
  std::int64_t line_number = 0;  ///< In the new text.
};

std::optional<TextDifference> first_difference(const SourceText& old, const SourceText& now);

}  // namespace spile::cds
