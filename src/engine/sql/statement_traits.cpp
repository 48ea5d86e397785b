#include "engine/sql/statement_traits.h"

#include "base/sql_tokens.h"
#include "workspace/workspace.h"

namespace spile {
namespace {

bool names_file(const sql::Token& before, const sql::Token& token, const sql::Token& after) {
  if (before.is_any({"FROM", "JOIN", "DESCRIBE", "SUMMARIZE", "PIVOT", "UNPIVOT"}) &&
      (token.kind == sql::Token::Kind::text || token.source.contains('.')))
    return true;
  if (before.is(".") && token.is_any({"csv", "tsv", "parquet", "json", "jsonl", "ndjson"})) return true;
  if (token.kind != sql::Token::Kind::word || !after.is("(")) return false;
  const std::string function = lower(token.source);
  return function.starts_with("read_") || function.starts_with("parquet_") || function.ends_with("_scan") ||
         function == "glob" || function == "sniff_csv";
}

}  // namespace

bool is_spiles_database(const std::string& name) {
  const auto is_numbered = [&](std::string_view prefix, std::size_t digits) {
    return name.size() == prefix.size() + digits && lower(name).starts_with(prefix) &&
           name.find_first_not_of("0123456789abcdefABCDEF", prefix.size()) == std::string::npos;
  };
  return is_numbered("target_", 8) || is_numbered("scratch_", 12) ||
         contains({store_name, "local", "memory"}, lower(name));
}

StatementTraits vet_statement(const std::string& sql) {
  const std::vector<sql::Token> tokens = sql::tokenize(sql);
  const sql::Token& verb = tokens[0];
  const bool only_reads = verb.is_any({"SELECT", "FROM", "DESCRIBE", "SHOW", "SUMMARIZE"});
  const bool sets = verb.is_any({"SET", "PRAGMA", "USE"});
  StatementTraits traits{.leaves_state = sets || verb.is_any({"PREPARE", "ATTACH", "LOAD"}),
                         .names_files = verb.is_any({"COPY", "ATTACH", "EXPORT", "IMPORT", "LOAD", "EXECUTE"}),
                         .attaches = verb.is("ATTACH"),
                         .bounds_transaction = verb.is_any({"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"}),
                         .commits = verb.is_any({"COMMIT", "END"}),
                         .only_looks = verb.is_any({"EXPLAIN", "DESCRIBE", "SUMMARIZE"}),
                         .executes = verb.is("EXECUTE")};
  for (std::size_t index = 1; index + 1 < tokens.size(); ++index) {
    const sql::Token& token = tokens[index];
    const bool may_be_database = token.is_name() || (sets && token.kind == sql::Token::Kind::text);
    const std::string name = may_be_database && !only_reads ? lower(token.value()) : "";
    if (token.is_name() ? name == store_name : name.contains(store_name)) {
      throw Error(fmt("{} holds Spile's queues and mirrors, and only a SELECT may name it", store_name),
                  "keep your own tables in the default database");
    }
    if ((sets || verb.is("RESET")) && !tokens[1].is("VARIABLE") && (name == "memory_limit" || name == "max_memory"))
      throw Error("the memory limit is shared with the jobs", "set SPILE_MEMORY_LIMIT_MB for the workspace's owner");
    if (verb.is("DETACH") && is_spiles_database(name))
      throw Error(fmt("{} cannot be detached, as jobs use it", name), "Spile closes it whenever it is idle");
    if (verb.is("CREATE") && (token.is_any({"TEMP", "TEMPORARY", "SECRET"}) || name == "temp" || name == "memory"))
      traits.leaves_state = true;
    const bool picks_rows = token.is_any({"LIMIT", "TABLESAMPLE"}) ||
                            (token.is("USING") && tokens[index + 1].is("SAMPLE")) ||
                            (token.is("FETCH") && tokens[index + 1].is_any({"FIRST", "NEXT"}));
    traits.has_limit = traits.has_limit || picks_rows;
    traits.names_files = traits.names_files || names_file(tokens[index - 1], token, tokens[index + 1]);
  }
  return traits;
}

}  // namespace spile
