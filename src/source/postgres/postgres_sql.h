#pragma once

#include <string>

#include "source/capture.h"

/// The SQL of a capture in PostgreSQL.
namespace spile::postgres {

/// An expression for Table::shape of the table with that oid.
std::string shape_sql(const std::string& oid);

/// `value`, of `column`, in a form whose text Spile can read.
std::string readable(const Column& column, const std::string& value);

/// The trigger function's name, with its empty list of arguments.
std::string function_name(const Home& home, const std::string& capture);
std::string function_body(const Home& home, const CaptureSpec& capture);

/// The log's columns, with their types spelled as the catalog spells them.
std::string log_columns(const CaptureSpec& capture);

/// The query of Drain::read(). It looks each key up in an index, unless it `scans_table`.
std::string changes_query(const Home& home, const CaptureSpec& capture, const Columns& columns, bool scans_table);

}  // namespace spile::postgres
