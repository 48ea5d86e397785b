#include "cds/syntax/grammar.h"

namespace spile::cds::syntax {
namespace {

constexpr std::size_t max_annotation_name_bytes = 500;

void parse_entry(Cursor& cursor, std::string name, Annotations& annotations);

std::string parse_scalar(Cursor& cursor) {
  if (cursor.accept("# (")) {
    std::string reference = cursor.sees(Token::Kind::text) ? cursor.take().text : cursor.word("a name").text;
    while (cursor.accept(".")) reference += "." + cursor.word("a name").text;
    cursor.expect(")");
    return reference;
  }
  if (cursor.sees(Token::Kind::text)) return cursor.take().text;
  if (cursor.sees(Token::Kind::enumeration)) return upper(cursor.take().text);
  if (cursor.sees_any({"true", "false", "null"})) return cursor.take().spelling;
  const std::string sign = cursor.sees_any({"-", "+"}) ? cursor.take().text : "";
  if (!cursor.sees(Token::Kind::number)) cursor.fail_expecting("the annotation's value");
  return sign + cursor.take().text;
}

void parse_content(Cursor& cursor, const std::string& name, Annotations& annotations) {
  const Nesting nesting(cursor);
  if (cursor.accept("{")) {
    while (!cursor.sees("}")) {
      parse_entry(cursor, name + ".", annotations);
      if (!cursor.accept(",")) break;
    }
    cursor.expect("}");
  } else if (cursor.accept("[")) {
    for (int index = 0; !cursor.sees("]"); ++index) {
      parse_content(cursor, fmt("{}[{}]", name, index), annotations);
      if (!cursor.accept(",")) break;
    }
    cursor.expect("]");
  } else {
    annotations[name] = parse_scalar(cursor);
  }
}

void parse_entry(Cursor& cursor, std::string name, Annotations& annotations) {
  const Position start = cursor.position();
  name += lower(cursor.word("an annotation's name").text);
  while (cursor.accept(".")) name += "." + lower(cursor.word("an annotation's name").text);
  if (name.size() > max_annotation_name_bytes) {
    throw TextError(start, fmt("an annotation's full name may have at most {} characters", max_annotation_name_bytes));
  }
  if (cursor.accept(":")) {
    parse_content(cursor, name, annotations);
  } else {
    annotations[name] = "true";
  }
}

}  // namespace

Annotations parse_annotations(Cursor& cursor) {
  Annotations annotations;
  while (cursor.accept("@")) parse_entry(cursor, "", annotations);
  return annotations;
}

void parse_trailing_annotations(Cursor& cursor, Annotations& annotations) {
  while (cursor.accept("@ <")) parse_entry(cursor, "", annotations);
}

}  // namespace spile::cds::syntax
