#include "frontend/cli/arguments.h"

#include <CLI/CLI.hpp>

#include "api/routes.h"
#include "base/text.h"
#include "frontend/cli/completion.h"

namespace spile::cli {
namespace {

constexpr const char* name_help = "The subscription's name (default: the object's)";
constexpr const char* source_help = "sqlite:PATH, postgresql://..., odbc:..., odata+https://... or a stored connection";

/// Declares one command, whose values go into the invocation.
class Command {
 public:
  Command(CLI::App& parent, const std::string& name, const std::string& help, Invocation& invocation)
      : app_(parent.add_subcommand(name, help)), invocation_(invocation) {
    app_->add_option("-w,--workspace", invocation.workspace,
                     "The folder with Spile's state (default: $SPILE_WORKSPACE, else ./.spile)")
        ->type_name("DIR");
    app_->add_flag("--json", invocation.json, "Print one JSON document");
  }

  Command command(const std::string& name, const std::string& help) {
    app_->require_subcommand(1);
    return {*app_, name, help, invocation_};
  }

  template <typename Value = std::string>
  CLI::Option* option(const std::string& names, const std::string& help, const std::string& value_name = {}) {
    const auto store = [&invocation = invocation_, key = key_of(names)](const Value& value) {
      invocation.parameters[key] = value;
    };
    return app_->add_option_function<Value>(names, store, help)->type_name(value_name);
  }

  void names(const std::string& name, const std::string& help) {
    option<Strings>(name, help, "A,B")->delimiter(',')->allow_extra_args(false)->transform([](const std::string& each) {
      return std::string(trim(each));
    });
  }

  void repeated(const std::string& name, const std::string& help, const std::string& value_name) {
    option<Strings>(name, help + "; may be repeated", value_name)->allow_extra_args(false);
  }

  void cds_paths() {
    repeated("--cds", "A file or folder as abapGit writes them, which wins over the source's dictionary", "PATH");
  }

  CLI::Option* flag(const std::string& name, const std::string& help) {
    return app_->add_flag_callback(
        name, [&invocation = invocation_, key = key_of(name)] { invocation.parameters[key] = true; }, help);
  }

  /// --NAME and --no-NAME.
  void switch_of(const std::string& name, const std::string& help) {
    app_->add_flag_function(
        fmt("--{0},!--no-{0}", name),
        [&invocation = invocation_, key = key_of(name)](std::int64_t count) { invocation.parameters[key] = count > 0; },
        help);
  }

  void limits() {
    option<int>("--threads", "Connections that read the source at once (default: the cores, up to 4)", "N")
        ->check(CLI::Range(1, 64));
    option<std::int64_t>("--max-rows-per-second", "The most rows to read from a table in a second", "N")
        ->check(positive());
  }

  static CLI::Validator positive() {
    return {
        [](const std::string& text) { return std::strtod(text.c_str(), nullptr) > 0 ? "" : "needs a number above 0"; },
        ""};
  }

 private:
  static std::string key_of(const std::string& names) {
    const std::string last = split(names, ',').back();
    return replace_all(lower(last.substr(last.find_first_not_of('-'))), "-", "_");
  }

  CLI::App* app_;
  Invocation& invocation_;
};

void declare_selection(Command& command) {
  command.option("--client", "Only this SAP client", "100")->check([](const std::string& client) {
    return client.empty() || (client.size() == 3 && client.find_first_not_of("0123456789") == std::string::npos)
               ? ""
               : "a client has three digits, such as 100 or 001";
  });
  command.names("--columns", "Only these columns and the key; * for all");
  command.names("--key", "The columns that identify a row (default: the primary key, or the view's key)");
  command.cds_paths();
  command.repeated("--parameter", "A parameter of a CDS view", "NAME=VALUE");
  command.repeated("--session", "A $session value of a CDS view, such as system_language=E", "NAME=VALUE");
}

void declare_triggers(Command& command) {
  command.names("--archiving-users", "Deletes by these database or application users count as archiving");
  command.option("--archived", "Whether archived rows leave the target (the default) or stay, marked M in Change_Type")
      ->transform(CLI::IsMember({"delete", "keep"}, CLI::ignore_case));
  command.option("--log-schema", "The schema for the logs (default: that of the first table)", "NAME");
}

void declare_installation(Command& command) {
  command.option("SOURCE", source_help)->required();
  command.option<Strings>("OBJECTS", "Tables or CDS views (default: all that this workspace's subscriptions need)");
  declare_selection(command);
  command.option("--capture", "What the triggers log: keys (the default), or every state of a row")
      ->transform(CLI::IsMember({"keys", "rows"}, CLI::ignore_case));
  declare_triggers(command);
}

void declare_cds(Command cds) {
  cds.command("check", "Parse CDS texts, and print a line for each that has a mistake")
      .option<Strings>("PATHS", "Files, or folders with *.ddls.asddls files")
      ->required();
  Command explain = cds.command("explain", "Show a view's tables, columns, delta strategy and SQL");
  explain.option("SOURCE", source_help)->required();
  explain.option("VIEW", "Its entity or SQL view name")->required();
  declare_selection(explain);
}

void declare_subscription(Command& command, std::string_view without_target = "default: the workspace's local.duckdb") {
  command.option("--to", fmt("duckdb:PATH, postgresql://..., delta:FOLDER or a stored connection ({})", without_target),
                 "TARGET");
  command.option("--table", "The target table, NAME or SCHEMA.NAME (default: the object's name)", "NAME");

  declare_selection(command);
  command.option("--where", "Only the rows that meet this condition", "COND");
  command.option("--types", "Whether ABAP dates, times and blanks are converted or stay as stored")
      ->transform(CLI::IsMember({"converted", "stored"}, CLI::ignore_case));
  command
      .option("--capture",
              "Triggers that log keys (the default) or every state of a row; or, without triggers, compare all rows or "
              "those with a new timestamp")
      ->transform(CLI::IsMember({"keys", "rows", "compare", "timestamp"}, CLI::ignore_case));
  command.option("--by",
                 "For --capture timestamp: the column that every write sets (default: a view's delta.byElement)",
                 "COLUMN");
  command
      .option<double>("--overlap",
                      "For --capture timestamp: how long a row may change again under one stamp (default: 1800)",
                      "SECONDS")
      ->check(CLI::Range(0.0, 1e9).description(""));
  declare_triggers(command);
  command.flag("--reload", "Load again, replacing the target table's rows; accepts changed options");
}

void declare_replicate(Command command) {
  command.option("SOURCE", source_help)->required();
  command.option<Strings>("OBJECTS", "Tables or CDS views, as NAME or SCHEMA.NAME; * is a wildcard")->required();
  command.option("--name", name_help, "NAME");
  declare_subscription(command);
  CLI::Option* dry_run = command.flag("--dry-run", "Show row counts and the SQL for the source; change nothing");
  command.limits();
  CLI::Option* follow = command.flag("--follow", "Go on replicating until Ctrl-C")->excludes(dry_run);
  command.option<double>("--interval", "The pause between runs (default: 1, or 60 without triggers)", "SECONDS")
      ->check(Command::positive())
      ->needs(follow);
}

void declare_load(Command load) {
  Command prepare = load.command("prepare", "Capture a table, split it into chunks and write their plan");
  prepare.option("SOURCE", source_help);
  prepare.option("OBJECT", "NAME or SCHEMA.NAME; leave both out for the subscription that --name names");
  prepare.option("--plan", "Where to write the plan", "FILE")->required();
  prepare.option<std::int64_t>("--chunk-size", "The rows of a chunk (default: 122880)", "N")
      ->check(Command::positive());
  prepare.option("--name", name_help, "NAME");
  declare_subscription(prepare);
  Command execute = load.command("execute", "Stage chunks of a plan; needs no workspace, and may be run again");
  execute.option("PLAN", "The file that `load prepare` wrote")->required();
  execute.option("--chunks", "Which, counted from 1 (default: all that are missing)", "1-8,12");
  execute.option("--source", "The source's URL with a login (default: the plan's, and the environment)", "URL");
  execute.option("--to", "The same for the target", "URL");
  execute.limits();
  load.command("finalize", "Apply what has changed meanwhile, and publish the load in one commit")
      .option("NAME", "The subscription")
      ->required();
}

void declare_connection(Command connection) {
  Command add =
      connection.command("add", "Store a URL, encrypted; ${VARIABLE} in it is read from the environment at each use");
  add.option("NAME", "What to call it")->required();
  add.option("URL", "sqlite:PATH, duckdb:PATH or postgresql://...")->required();
  connection.command("list", "Show the stored connections, without secrets");
  connection.command("remove", "Remove a stored connection").option("NAME", "Its name")->required();
}

void declare_capture(Command capture) {
  capture.command("list", "Show the captures of all workspaces in a source").option("SOURCE", source_help)->required();
  Command script = capture.command("script", "Print the SQL with which an administrator installs and removes captures");
  declare_installation(script);
  script.option("--user", "Spile's database user (default: the one of SOURCE)", "NAME");
  script.option("--part", "Only this part, ready to run")
      ->transform(CLI::IsMember({"grants", "install", "remove"}, CLI::ignore_case));
  Command install =
      capture.command("install", "Put triggers and logs into a source, and repair what was missed without them");
  declare_installation(install);
  Command remove = capture.command("remove", "Take triggers and logs out of a source, as for an upgrade");
  remove.option("SOURCE", source_help)->required();
  remove.option<Strings>("OBJECTS", "Only those of these tables");
  remove.option("--owner", "Those of another workspace, by the id that `capture list` shows", "ID");
  capture.command("adopt", "Go on after the source or the workspace was restored, copied or moved")
      .option("SOURCE", source_help)
      ->required();
}

void declare_flow(Command flow) {
  Command deploy = flow.command("deploy", "Check a flow's file against its source and target, and store it");
  deploy.option("FILE", "YAML or JSON")->required();
  deploy.flag("--dry-run", "Show what would change; change nothing");
  deploy.flag("--reload", "Load the objects that have changed again, replacing their rows");
  const auto on_flow = [&](const std::string& name, const std::string& help) {
    Command command = flow.command(name, help);
    command.option("NAME", "The flow")->required(name != "status");
    return command;
  };
  on_flow("run", "Run the loads or deltas once, and from then on under `spile serve`");
  on_flow("pause", "Run no more jobs; changes are still captured").option<Strings>("OBJECTS", "Only these");
  on_flow("resume", "Go on after a pause").option<Strings>("OBJECTS", "Only these");
  on_flow("stop", "Remove the captures; the next run starts over");
  on_flow("restart", "Load objects again").option<Strings>("OBJECTS", "Of the flow")->required();
  Command status = on_flow("status", "Show each object's state, partitions, rows, run time and deltas");
  status.option<Strings>("OBJECTS", "Only these, with each partition");
  status.option<int>("--log", "The most jobs to show (default: 20)", "N")->check(CLI::Range(0, 200));
  on_flow("export", "Print the flow as it is deployed, without secrets");
  on_flow("drop", "Remove a flow and its captures; the target tables stay")
      .flag("--force", "Also if the source cannot be reached, which leaves its triggers in place");
  flow.command("list", "Show the flows");
  Command import =
      flow.command("import", "Print a flow for Datasphere's JSON export, and name what is not carried over");
  import.option("FILE", "The export")->required();
  import.option("--flow", "Which of its flows, if it has several", "NAME");
  import.option("--source", "Instead of its source connection's name", "SOURCE");
  import.option("--to", "Instead of its target connection's name", "TARGET");
  flow.command("schema", "Print the JSON Schema of a flow's file, for editors");
}

void declare_serve(Command serve) {
  serve.option("--listen", "HOST:PORT, or none for schedules alone (default: 127.0.0.1:8065)", "ADDRESS");
  CLI::Option* certificate = serve.option("--tls-certificate", "A PEM file with the certificate and its chain", "FILE");
  certificate->needs(serve.option("--tls-key", "A PEM file with its key", "FILE")->needs(certificate));
  serve.flag("--behind-proxy", "A proxy does the TLS, so another address than loopback's may do without");
  serve.repeated("--host", "A name under which clients reach the server", "NAME");
  serve.option<int>("--jobs", "The most scheduled jobs at once (default: 4)", "N")->check(CLI::Range(1, 64));
  CLI::Option* webhook = serve.option("--webhook", "Gets a POST when a job fails (default: $SPILE_WEBHOOK)", "URL")
                             ->envname("SPILE_WEBHOOK");
  serve.option<double>("--max-lag", "The webhook also gets one when a subscription lags more than this", "SECONDS")
      ->check(Command::positive())
      ->needs(webhook);
}

void declare_service(Command service) {
  const auto on_service = [&](const std::string& name, const std::string& help) {
    Command command = service.command(name, help);
    command.option("NAME", "The service")->required();
    return command;
  };
  const auto declare_settings = [](Command& command) {
    command.option("--description", "What it is for", "TEXT");
    command.switch_of("initial-load", "Whether the first run extracts the table (default: it does)");
    command.switch_of("mcp", "Whether MCP offers it (default: not)");
    command.option("--mcp-description", "What an agent is told about it", "TEXT");
    declare_subscription(command, "default, or '': the answer to its caller");
  };
  Command add = on_service("add", "Define a service; without --to, it answers with the changes");
  add.option("SOURCE", source_help)->required();
  add.option("OBJECT", "A table or CDS view")->required();
  declare_settings(add);
  Command edit = on_service("edit", "Change a service");
  declare_settings(edit);
  service.command("list", "Show the services");
  Command run = on_service("run", "First run: the table. Later runs: the changes");
  run.option("--format", "Of the answer (default: json)")
      ->transform(CLI::IsMember(api::answer_formats(), CLI::ignore_case));
  run.flag("--recover", "Repeat the last answer that had rows");
  on_service("refresh", "Take up the object's added, changed and removed columns");
  on_service("reset", "Remove its capture; its next run is a first one");
  on_service("drop", "Remove a service and its capture").flag("--force", "Also if the source cannot be reached");
}

void declare_token(Command token) {
  Command create = token.command("create", "Print a new token; it cannot be shown again");
  create.option("--name", "For the list and the audit log", "NAME");
  create.option("--scope", "What it may do (default: admin)")
      ->transform(CLI::IsMember({"admin", "read", "service"}, CLI::ignore_case));
  create.repeated("--service", "Only use this service", "NAME");
  token.command("list", "Show the tokens' names and scopes");
  token.command("revoke", "Make a token useless").option("NAME", "Its name")->required();
}

void declare_commands(CLI::App& app, Invocation& invocation) {
  const auto command = [&](const std::string& name, const std::string& help) {
    return Command(app, name, help, invocation);
  };
  Command demo = command("demo", "Replicate a sample SAP-shaped system, change it and replicate it again");
  CLI::Option* folder = demo.option("DIR", "Where to put it (default: ./spile-demo)");
  demo.option("--into", "Only make the sample system, in this empty SQLite or PostgreSQL database", "URL")
      ->excludes(folder);
  demo.option<std::int64_t>("--items", "The rows of EKPO (default: 100000)", "N")
      ->check(CLI::Range(100, 1'000'000'000));

  declare_replicate(command("replicate", "First run: capture and initial load. Later runs: the delta"));
  declare_load(command("load", "An initial load in steps, for workers on other machines"));
  command("status", "Show each subscription's state, rows, lag, backlog, last job and last error")
      .option<double>("--max-lag", "Exit with 1 if a subscription lags more than this", "SECONDS")
      ->check(CLI::Validator(CLI::NonNegativeNumber).description(""));
  Command verify = command("verify", "Compare targets with their sources while both are in use");
  verify.option<Strings>("NAMES", "Subscriptions (default: all)");
  verify.option("--where", "Only the rows that meet this condition, on the target's columns", "COND");
  verify.flag("--repair", "Put the differences right");
  verify.limits();
  Command drop = command("drop", "Remove subscriptions and their captures; the target tables stay");
  drop.option<Strings>("NAMES", "Subscriptions")->required();
  drop.flag("--force", "Also if the source cannot be reached, which leaves its triggers in place");

  Command objects = command("objects", "Search a source by name or description");
  objects.option("SOURCE", source_help)->required();
  objects.option("PATTERN", "A part of the name or description, or a pattern with *");
  objects.cds_paths();
  Command describe = command("describe", "Show an object's key, columns and types");
  describe.option("SOURCE", source_help)->required();
  describe.option("OBJECT", "NAME or SCHEMA.NAME")->required();
  describe.cds_paths();

  Command doctor =
      command("doctor", "Check a source's driver, privileges and dictionary, and try capture on a scratch table");
  doctor.option("SOURCE", source_help)->required();
  doctor.option<Strings>("OBJECTS", "Tables whose privileges to check too; they are not changed");
  doctor.option("--schema", "Where to make the scratch table (default: the user's default schema)", "NAME");

  declare_cds(command("cds", "ABAP CDS views"));

  declare_serve(
      command("serve", "Run schedules, and serve the HTTP API, MCP and the console, until Ctrl-C or SIGTERM"));
  declare_service(command("service", "One object's changes, for whoever calls"));
  declare_token(command("token", "Tokens for the HTTP server"));
  command("attend", "Serve other programs for as long as they use the workspace; the DuckDB extension runs this");
  declare_flow(command("flow", "Many objects from one source to one target, as a unit"));
  declare_connection(command("connection", "Stored connections"));
  declare_capture(command("capture", "Spile's triggers and logs in a source"));
  command("backup", "Copy the workspace while it is in use").option("FOLDER", "A new or empty one")->required();
  command("restore", "Replace the workspace by a backup").option("FOLDER", "That `spile backup` wrote")->required();
  command("compact", "Write the workspace anew, without the bytes of deleted rows");

  Command sql = command("sql", "DuckDB's SQL and remote subscriptions: a shell, or -c, -f or standard input");
  CLI::Option* text = sql.option("-c,--command", "The statements", "SQL");
  sql.option("-f,--file", "A file of statements", "FILE")
      ->check(CLI::Validator(CLI::ExistingFile).description(""))
      ->excludes(text);
  sql.option("--format", "How to print results")->transform(CLI::IsMember({"table", "csv", "json"}, CLI::ignore_case));
}

/// CLI11 repeats the arguments that it does not know, and one may be a URL with a password.
std::string without_urls(const std::string& message) {
  return join(split(message, ' '), " ", [](const std::string& word) {
    return word.contains("://") || word.contains("password=") ? "(a URL)" : word;
  });
}

}  // namespace

std::optional<Invocation> parse_arguments(int argument_count, char** arguments) {
  Invocation invocation;
  CLI::App app("Spile keeps a current copy of SAP tables and CDS views by change data capture.", "spile");
  app.set_version_flag("--version", "spile " SPILE_VERSION);
  app.add_option("-w,--workspace", invocation.workspace)->group("");
  app.add_flag("--json", invocation.json)->group("");
  app.require_subcommand(0, 1);
  declare_commands(app, invocation);
  if (argument_count > 1 && arguments[1] == std::string_view("--complete")) {
    print_completions(app, Strings(arguments + 2, arguments + argument_count));
    return std::nullopt;
  }
  const auto chosen = [&](std::string_view separator) {
    Strings names;
    for (const CLI::App* level = &app; !level->get_subcommands().empty();)
      names.push_back((level = level->get_subcommands()[0])->get_name());
    return join(names, separator);
  };
  try {
    app.parse(argument_count, arguments);
    if (app.get_subcommands().empty())
      throw usage_error("no command was given",
                        "`spile demo` shows what Spile does, and `spile --help` lists the commands");
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_error(without_urls(error.what()),
                      fmt("see `spile {}{}--help`", chosen(" "), chosen(" ").empty() ? "" : " "));
  }
  invocation.command = chosen(".");
  for (const char* key : {"objects", "object", "names", "view", "pattern", "name", "table"}) {
    const std::string text =
        invocation.parameters.value(key, Json()).dump(-1, ' ', false, Json::error_handler_t::replace);
    if (without_urls(text) != text)
      throw usage_error("a URL stands where a name belongs", "the source comes first, and a target after --to");
  }
  return invocation;
}

}  // namespace spile::cli
