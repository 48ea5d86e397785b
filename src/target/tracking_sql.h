#pragma once

#include <cstdint>
#include <string>

#include "target/target.h"

/// Statements for tables that show changes, in standard SQL. Tables are given as SQL.
namespace spile {

/// A condition that the rows `t` and `other` have the same key.
std::string same_key(const Layout& layout, std::string_view other);

/// Marks the rows that `keys`, which has Changes::keys, calls gone.
std::string mark_deleted_sql(const Layout& layout, const std::string& table, const std::string& keys,
                             const Changes& changes);

/// Appends `records`, which has Changes::rows, to a history, numbering them on from `last_sequence`.
///
/// The history itself decides between I and U, and whether a delete is any of its business: a log cannot tell a row
/// that enters or leaves a filter from one that stays in or out.
std::string append_history_sql(const Layout& layout, const std::string& table, const std::string& records,
                               std::int64_t last_sequence);

}  // namespace spile
