#include "api/routes.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "base/text.h"

namespace spile::api {
namespace {

/// A parameter means the same on every route.
Parameter parameter_called(const std::string& name) {
  using enum Parameter::Kind;
  static const std::vector<Parameter> glossary = {
      {"answer", text, false, "The value of an answer's header Spile-Answer"},
      {"archived", text, false, "Whether archived rows stay in the target", Strings{"delete", "keep"}},
      {"archiving_users", texts, false, "Deletes by these users count as archiving"},
      {"by", text, false, "For the capture timestamp: the column that every write sets"},
      {"capture", text, false, "How changes are found", {"keys", "rows", "compare", "timestamp"}},
      {"cds", texts, false, "Files or folders with CDS texts, on the server"},
      {"chunk_size", integer, false, "The rows in a chunk"},
      {"client", text, false, "Only this SAP client"},
      {"columns", texts, false, "Only these columns and the key"},
      {"confirm", text, false, "explicit: the position moves only when the answer is confirmed",
       Strings{"delivery", "explicit"}},
      {"connection_id", integer, false, "A running job's"},
      {"description", text, false, "What it is for"},
      {"dry_run", flag, false, "Show what would change, and change nothing"},
      {"flow", text, false, "Which flow of the export"},
      {"folder", text, false, "A new or empty folder on the server"},
      {"force", flag, false, "Also if the source cannot be reached, which leaves its triggers"},
      {"format", text, false, "Of the answer", answer_formats() | std::views::keys | std::ranges::to<Strings>()},
      {"initial_load", flag, false, "Whether the first run extracts the table"},
      {"key", texts, false, "The columns that identify a row"},
      {"limit", integer, false, "The most entries to give"},
      {"log", integer, false, "The most jobs to show for each object"},
      {"log_schema", text, false, "The schema for the logs"},
      {"max_rows_per_second", integer, false, "The most rows to read from a table in a second"},
      {"mcp", flag, false, "Whether MCP offers the service"},
      {"mcp_description", text, false, "What an agent is told about it"},
      {"name", text, false, "Its name"},
      {"names", texts, false, "Subscriptions"},
      {"object", text, false, "A table, CDS view or entity set"},
      {"objects", texts, false, "Objects, by name"},
      {"offset", integer, false, "The next_offset of the page before"},
      {"overlap", number, false, "For the capture timestamp: seconds in which a row may change again under one stamp"},
      {"owner", text, false, "The id of another workspace"},
      {"parameter", texts, false, "Parameters of a CDS view, as NAME=VALUE"},
      {"part", text, false, "Only this part of the script", {"grants", "install", "remove"}},
      {"paths", texts, false, "Files or folders on the server"},
      {"pattern", text, false, "A part of a name or description, or a pattern with *"},
      {"plan", text, false, "The file for the plan, on the server"},
      {"recover", flag, false, "Repeat the last answer that had rows"},
      {"reload", flag, false, "Accept a changed definition, and load again"},
      {"repair", flag, false, "Put the differences right"},
      {"schema", text, false, "Where to make the scratch table"},
      {"scope", text, false, "What the token may do", {"admin", "read", "service"}},
      {"service", texts, false, "The services that the token may use"},
      {"session", texts, false, "$session values of a CDS view, as NAME=VALUE"},
      {"source", text, false, "A stored connection; in a body, also a URL"},
      {"sql", text, false, "Statements, as `spile sql` takes them"},
      {"table", text, false, "The target table"},
      {"text", text, false, "A file's content"},
      {"threads", integer, false, "Connections that read the source at once"},
      {"to", text, false, "The target: a stored connection or a URL"},
      {"types", text, false, "Whether ABAP values are converted", Strings{"converted", "stored"}},
      {"url", text, false, "With its login; it is stored encrypted"},
      {"user", text, false, "Spile's database user"},
      {"view", text, false, "A CDS view"},
      {"where", text, false, "Only the rows that meet this condition"}};
  const auto found = std::ranges::find(glossary, name, &Parameter::name);
  if (found == glossary.end()) throw std::logic_error("no parameter " + name);
  return *found;
}

/// `request` is a method and a path. `names` are the other parameters, with ! after those that are required.
Route route(std::string_view request, std::string operation, Access access, std::string summary,
            const std::string& names = {}) {
  const Strings words = split(request, ' ');
  Route result{words[0], words[1], std::move(operation), access, std::move(summary)};
  Strings all = names.empty() ? Strings() : split(names, ' ');
  for (const std::string& part : split(result.path, '/')) {
    if (part.starts_with('{')) all.insert(all.begin(), part.substr(1, part.size() - 2) + "!");
  }
  for (const std::string& name : all)
    result.parameters.emplace_back(parameter_called(replace_all(name, "!", ""))).is_required = name.ends_with('!');
  return result;
}

std::vector<Route> make_routes() {
  using enum Access;
  const std::string selection = "client columns key cds parameter session";
  const std::string triggers = selection + " capture archiving_users archived log_schema";
  const std::string options = triggers + " to table where types by overlap";
  const std::string limits = "threads max_rows_per_second";
  const std::string settings = "description initial_load mcp mcp_description " + options;
  return {
      route("GET /status", "status", read, "Each subscription's state, rows, lag, backlog, last job and last error"),
      route("GET /jobs", "job.list", read, "The running jobs, and then the last ones", "limit"),
      route("POST /jobs/{connection_id}/cancel", "job.cancel", admin, "Cancel a job; nothing is lost"),
      route("POST /replicate", "replicate", admin, "First run: capture and initial load. Later runs: the delta",
            fmt("source! objects! name reload {} {}", options, limits)),
      route("POST /replicate/preview", "replicate.preview", admin, "Row counts and the SQL for the source",
            "source! objects! name reload " + options),
      route("POST /verify", "verify", admin, "Compare targets with their sources", "names where repair " + limits),
      route("POST /drop", "drop", admin, "Remove subscriptions; their target tables stay", "names! force"),
      route("POST /sql", "sql", admin, "Run statements in one session", "sql! limit"),
      route("POST /loads/prepare", "load.prepare", admin, "Plan a load for workers",
            "source object name plan chunk_size reload " + options),
      route("POST /loads/execute", "load.execute_here", admin, "Stage a prepared load's missing chunks", "name!"),
      route("POST /loads/finalize", "load.finalize", admin, "Publish a prepared load", "name!"),
      route("POST /cds/check", "cds.check", admin, "Parse CDS texts", "paths!"),
      route("POST /backup", "backup", admin, "Copy the workspace as of one moment", "folder!"),
      route("POST /compact", "compact", admin, "Write the workspace anew, without the bytes of deleted rows"),

      route("GET /connections", "connection.list", admin, "The stored connections, without secrets"),
      route("POST /connections", "connection.add", admin, "Store a connection", "name! url!"),
      route("POST /connections/test", "connection.test", admin, "Log in", "source!"),
      route("DELETE /connections/{name}", "connection.remove", admin, "Remove a stored connection"),
      route("POST /connections/{source}/doctor", "doctor", admin, "Check a source, and try capture on a scratch table",
            "objects schema"),
      route("GET /connections/{source}/objects", "objects", admin, "Search by name or description", "pattern cds"),
      route("GET /connections/{source}/describe", "describe", admin, "An object's key, columns and types",
            "object! cds"),
      route("GET /connections/{source}/rows", "object.rows", admin, "A page of an object's rows",
            "object! client columns where parameter limit offset"),
      route("GET /connections/{source}/lineage", "cds.explain", admin,
            "A view's tables, columns, delta strategy and SQL", "view! " + selection),
      route("GET /connections/{source}/captures", "capture.list", admin,
            "The captures of all workspaces, with their logs"),
      route("DELETE /connections/{source}/captures", "capture.remove", admin, "Take triggers and logs out",
            "objects owner"),
      route("POST /connections/{source}/captures", "capture.install", admin,
            "Put triggers and logs in, and repair the gap", "objects " + triggers),
      route("POST /connections/{source}/captures/script", "capture.script", admin, "SQL for an administrator",
            "objects user part " + triggers),
      route("POST /connections/{source}/captures/adopt", "capture.adopt", admin, "Go on after a restore, copy or move"),

      route("GET /services", "service.list", read, "The services"),
      route("POST /services", "service.add", admin, "Define a service", "name! source! object! " + settings),
      route("GET /services/{name}", "service.show", look, "A service's definition and state"),
      route("PATCH /services/{name}", "service.edit", admin, "Change a service", "source object reload " + settings),
      route("DELETE /services/{name}", "service.drop", admin, "Remove a service and its capture", "force"),
      route("GET /services/{name}/run", "service.run", consume, "First run: the table. Later runs: the changes",
            "format recover confirm"),
      route("POST /services/{name}/confirm", "service.confirm", consume, "Move the position past an answer", "answer!"),
      route("GET /services/{name}/rows", "service.rows", look, "A page of the source's rows; moves nothing",
            "where limit offset"),
      route("GET /services/{name}/changes", "service.changes", look, "A page of the changes that wait; moves nothing",
            "limit offset"),
      route("POST /services/{name}/refresh", "service.refresh", admin, "Take up added, changed and removed columns"),
      route("POST /services/{name}/reset", "service.reset", admin, "Remove its capture; the next run is a first one"),

      route("GET /flows", "flow.list", read, "The flows"),
      route("POST /flows", "flow.deploy", admin, "Check a flow and store it", "text! dry_run reload"),
      route("POST /flow-import", "flow.import", admin, "A flow from Datasphere's export", "text! flow source to"),
      route("GET /flow-schema", "flow.schema", read, "The JSON Schema of a flow"),
      route("GET /flows/{name}", "flow.status", read, "Each object's state, partitions, rows and deltas",
            "objects log"),
      route("DELETE /flows/{name}", "flow.drop", admin, "Remove a flow and its captures", "force"),
      route("GET /flows/{name}/export", "flow.export", admin, "The flow as it is deployed, without secrets"),
      route("POST /flows/{name}/run", "flow.run", admin, "Run it once, and from then on by its schedule"),
      route("POST /flows/{name}/pause", "flow.pause", admin, "Run no more jobs; changes are still captured", "objects"),
      route("POST /flows/{name}/resume", "flow.resume", admin, "Go on after a pause", "objects"),
      route("POST /flows/{name}/stop", "flow.stop", admin, "Remove its captures; the next run starts over"),
      route("POST /flows/{name}/restart", "flow.restart", admin, "Load objects again", "objects!"),

      route("GET /tokens", "token.list", admin, "The tokens' names and scopes"),
      route("POST /tokens", "token.create", admin, "Make a token, which is shown only now", "name scope service"),
      route("DELETE /tokens/{name}", "token.revoke", admin, "Revoke a token"),
  };
}

}  // namespace

const std::map<std::string, std::string>& answer_formats() {
  static const std::map<std::string, std::string> formats = {{"json", "application/json"},
                                                             {"jsonl", "application/x-ndjson"},
                                                             {"csv", "text/csv; charset=utf-8"},
                                                             {"parquet", "application/vnd.apache.parquet"}};
  return formats;
}

const std::vector<Route>& routes() {
  static const std::vector<Route> all = make_routes();
  return all;
}

}  // namespace spile::api
