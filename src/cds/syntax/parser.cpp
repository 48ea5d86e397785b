#include "cds/syntax/parser.h"

#include "cds/syntax/grammar.h"

namespace spile::cds::syntax {
namespace {

void parse_parameters(Cursor& cursor, Definition& definition) {
  if (!cursor.accept("with parameters")) return;
  do {
    Annotations annotations = parse_annotations(cursor);
    Parameter parameter{cursor.name("a parameter's name")};
    cursor.expect(":");
    parameter.type = parse_type(cursor);
    if (cursor.accept("default")) parse_value(cursor);
    parse_trailing_annotations(cursor, annotations);
    parameter.system_field = annotation(annotations, "Environment.systemField");
    definition.parameters.push_back(std::move(parameter));
  } while (cursor.accept(","));
}

void parse_external_name(Cursor& cursor) {
  if (cursor.accept("external name")) cursor.word("a name");
}

void parse_element_type(Cursor& cursor) {
  if (cursor.sees_any({"association", "composition"})) {
    parse_association(cursor);
    return;
  }
  parse_type(cursor);
  parse_external_name(cursor);
  cursor.accept_any({"not null", "null"});
  if (cursor.accept("default")) parse_value(cursor);
}

/// The braces of what is not a view. Nothing reads these elements, so they are checked and not kept.
void parse_declarations(Cursor& cursor, bool typed) {
  cursor.expect("{");
  while (!cursor.accept("}")) {
    Annotations annotations = parse_annotations(cursor);
    cursor.accept("key");
    cursor.word("an element's name");
    if (typed) {
      cursor.expect(":");
      parse_element_type(cursor);
    }
    parse_trailing_annotations(cursor, annotations);
    if (!cursor.sees("}")) cursor.expect(";");
  }
}

void parse_view(Cursor& cursor, Definition& definition) {
  if (definition.classic && cursor.accept("(")) {
    do {
      definition.element_names.push_back(cursor.name("an element's name"));
    } while (cursor.accept(","));
    cursor.expect(")");
  }
  if (cursor.accept("provider contract") && same_name(cursor.name("a contract").text, "analytical_query")) {
    definition.kind = "analytical query";
    definition.selectable = false;
  }
  parse_parameters(cursor, definition);
  cursor.expect("as");
  definition.query = cursor.accept("projection on") ? parse_projection(cursor) : parse_query(cursor);
}

void parse_table_function(Cursor& cursor) {
  cursor.expect("returns");
  parse_declarations(cursor, true);
  cursor.expect("implemented by method");
  cursor.name("a class");
  cursor.expect("=>");
  cursor.word("a method");
}

void parse_hierarchy_nodes(Cursor& cursor) {
  if (cursor.accept("period")) {
    for (const std::string_view keyword : {"from", "to", "valid from", "to"}) {
      cursor.expect(keyword);
      parse_value(cursor);
    }
  }
  if (cursor.accept("directory")) {
    cursor.name("an association");
    cursor.expect("filter by");
    parse_condition(cursor);
  }
  if (cursor.accept("start where")) parse_condition(cursor);
  if (!cursor.accept("siblings order by")) return;
  do {
    parse_value(cursor);
    cursor.accept_any({"ascending", "descending"});
  } while (cursor.accept(","));
}

void parse_hierarchy(Cursor& cursor) {
  cursor.expect("as parent child hierarchy ( source");
  parse_path(cursor, "a view");
  if (cursor.accept("as")) cursor.name("an alias");
  cursor.expect("child to parent association");
  cursor.name("an association");
  parse_hierarchy_nodes(cursor);
  while (!cursor.accept(")")) {
    if (cursor.accept_any({"depth", "nodetype", "load"})) {
      parse_value(cursor);
    } else if (cursor.accept_any({"multiple parents", "orphans", "cycles", "cache", "generate"})) {
      if (!cursor.accept_any({"not allowed", "leaves only"})) cursor.word("a setting");
    } else {
      cursor.fail_expecting("`)`");
    }
  }
  parse_select_list(cursor);
}

void parse_entity(Cursor& cursor) {
  parse_declarations(cursor, true);
  if (!cursor.accept("with federated data provided")) return;
  if (cursor.accept("at runtime")) return;
  cursor.expect("by");
  cursor.name("a schema");
}

std::string parse_kind(Cursor& cursor) {
  if (cursor.accept("transient view entity")) return "analytical query";
  for (const char* kind : {"view entity", "view", "table function", "hierarchy", "abstract entity", "custom entity",
                           "table entity", "external entity"}) {
    if (cursor.accept(kind)) return kind;
  }
  cursor.fail_expecting("a definition such as `define view entity`");
}

void parse_define(Cursor& cursor, Definition& definition) {
  cursor.accept("define");
  while (cursor.accept_any({"root", "writable"})) continue;
  const std::string kind = definition.kind = parse_kind(cursor);
  definition.name = cursor.name("a name");
  definition.classic = kind == "view";
  definition.selectable = kind.starts_with("view");
  if (definition.selectable || kind == "analytical query") return parse_view(cursor, definition);
  parse_external_name(cursor);
  parse_parameters(cursor, definition);
  if (kind == "table function") return parse_table_function(cursor);
  if (kind == "hierarchy") return parse_hierarchy(cursor);
  parse_entity(cursor);
}

void parse_extend(Cursor& cursor, Definition& definition) {
  const std::string kind = parse_kind(cursor);
  definition.kind = kind + " extension";
  definition.name = cursor.name("the name of what is extended");
  definition.extends = definition.name.text;
  cursor.expect("with");
  // Only the classic form has a name of its own.
  definition.name = kind == "view" ? cursor.name("the extension's name") : Name{};
  if (kind.starts_with("view")) {
    definition.query = parse_extension(cursor);
  } else {
    parse_declarations(cursor, true);
  }
}

void parse_annotate(Cursor& cursor, Definition& definition) {
  definition.kind = "metadata extension";
  if (!cursor.accept("entity")) cursor.expect("view");
  cursor.name("a name");
  cursor.expect("with");
  if (cursor.accept("variant")) cursor.name("a name");
  if (cursor.accept("parameters")) {
    do {
      Annotations annotations = parse_annotations(cursor);
      cursor.name("a parameter's name");
      parse_trailing_annotations(cursor, annotations);
    } while (cursor.accept(","));
  }
  parse_declarations(cursor, false);
}

}  // namespace

Definition parse(const SourceText& source) {
  Cursor cursor(source);
  Definition definition;
  definition.annotations = parse_annotations(cursor);
  if (cursor.accept("extend")) {
    parse_extend(cursor, definition);
  } else if (cursor.accept("annotate")) {
    parse_annotate(cursor, definition);
  } else {
    parse_define(cursor, definition);
  }
  definition.spelling = cursor.spelling_since(0);
  cursor.accept(";");
  if (!cursor.sees(Token::Kind::end)) cursor.fail_expecting("the end of the definition");
  return definition;
}

}  // namespace spile::cds::syntax
