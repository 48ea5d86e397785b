#pragma once

#include "cds/syntax/cursor.h"
#include "cds/syntax/tree.h"

/// The rules that the parser's files share. Each reads its construct at the cursor, or throws a TextError.
namespace spile::cds::syntax {

/// The annotations in front of something; there may be none.
Annotations parse_annotations(Cursor& cursor);
/// Adds those behind it, which start with `@<`.
void parse_trailing_annotations(Cursor& cursor, Annotations& annotations);

Expression parse_value(Cursor& cursor);
Expression parse_condition(Cursor& cursor);
TypeName parse_type(Cursor& cursor);
/// `what` says what its first name is, for the error.
Path parse_path(Cursor& cursor, std::string_view what);
/// A cardinality in words, such as `exact one to many`, if one is there.
Cardinality parse_cardinality_words(Cursor& cursor);

/// From ASSOCIATION or COMPOSITION on.
Association parse_association(Cursor& cursor);
std::vector<Item> parse_select_list(Cursor& cursor);
Query parse_query(Cursor& cursor);
/// What follows PROJECTION ON.
Query parse_projection(Cursor& cursor);
/// What an extension adds: a select without a FROM for each one of the extended view.
Query parse_extension(Cursor& cursor);

}  // namespace spile::cds::syntax
