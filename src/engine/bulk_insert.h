#pragma once

#include <functional>
#include <string>

#include "base/duck.h"

namespace spile {

/// How many threads can fill DuckDB tables of that many columns at once within the memory limit.
int most_inserters(std::size_t columns);

/// Runs `insert_sql` for each chunk of the rows of `reader`, and returns their number. Up to `threads`
/// take turns at the reader, so that one reads while another commits what it has read. Each chunk commits by itself.
/// `on_rows` is told the size of each batch.
std::int64_t insert_in_turns(duck::Database& database, RowReader& reader, int threads, const Cancellation& cancellation,
                             const std::function<std::string(const std::string& relation)>& insert_sql,
                             const std::function<void(std::size_t, const Cancellation&)>& on_rows = {});

}  // namespace spile
