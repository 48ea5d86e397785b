// A libFuzzer entry: a script splits the same in any pieces, and each statement is either read or refused with an Error
// that says where.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "frontend/sql/parser.h"

namespace {

std::vector<spile::sql::Statement> split_in_pieces(std::string_view script, std::size_t piece_bytes) {
  spile::sql::Splitter splitter;
  std::vector<spile::sql::Statement> statements;
  for (std::size_t at = 0; at < script.size(); at += piece_bytes) {
    splitter.add(script.substr(at, piece_bytes));
    if (at + piece_bytes >= script.size()) splitter.finish();
    while (auto statement = splitter.next()) statements.push_back(std::move(*statement));
  }
  return statements;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string script(data, data + size);
  const auto statements = split_in_pieces(script, size);
  const auto same = [](const auto& left, const auto& right) {
    return left.text == right.text && left.place.line == right.place.line && left.place.column == right.place.column;
  };
  if (!std::ranges::equal(statements, split_in_pieces(script, 1 + size / 7), same)) std::abort();
  for (const spile::sql::Statement& statement : statements) {
    try {
      // This throws, and so ends the run, if a name or a value was cut inside a character.
      std::ignore = spile::sql::parse(statement).parameters.dump();
    } catch (const spile::Error& error) {
      if (!std::string_view(error.what()).starts_with("line ")) std::abort();
    }
  }
  return 0;
}
