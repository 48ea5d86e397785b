#include "frontend/cli/reports.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/settings.h"
#include "frontend/cli/terminal.h"

namespace spile::cli {
namespace {

std::string text(const Json& value) {
  if (value.is_number_integer()) return with_commas(value);
  return value.is_string() ? value.get<std::string>() : "";
}

/// One line for each item, with its members that `headings` name.
void print_items(const Json& items, const Strings& headings, const std::string& if_none) {
  if (items.empty()) {
    print_line(if_none);
    return;
  }
  Strings titles;
  for (const std::string& heading : headings) titles.push_back(upper(replace_all(heading, "_", " ")));
  TablePrinter table(titles);
  for (const Json& item : items) {
    Strings row;
    for (const std::string& heading : headings)
      row.push_back(text(item.at(heading.substr(heading.starts_with('>') ? 1 : 0))));
    table.add(std::move(row));
  }
}

std::string counted(const Json& number, const std::string& noun) {
  return fmt("{} {}{}", text(number), noun, number == 1 ? "" : "s");
}

void report_replicate(const Json& result) {
  for (const Json& object : result["objects"]) {
    if (object.contains("error")) continue;
    const std::string applied = counted(object["applied"], "row");
    const std::string seconds = duration_text(object["seconds"]);
    std::string what = fmt("delta, {} read, {} applied in {}", counted(object["read"], "change"), applied, seconds);
    if (object["phase"] == "initial") what = fmt("initial load, {} in {}", applied, seconds);
    if (object["phase"] == "repair")
      what = fmt("compared with the source and repaired, {} applied in {}", applied, seconds);
    if (object["phase"] == "delta" && object["read"] == 0) what = "up to date";
    print_line(fmt("{}: {}", printable(text(object["subscription"])), what));
  }
}

void report_restore(const Json& result) {
  print_line(fmt("Restored the backup of {} UTC.", text(result["made_at"])));
  if (!result["replaced"].is_null()) print_line(fmt("The earlier files are in {}.", text(result["replaced"])));
  print_line("Run `spile capture adopt SOURCE` for each source; the next runs then repair the targets.");
}

void report_preview(const Json& result) {
  for (const Json& object : result["objects"]) {
    if (object.contains("error")) continue;
    print_line(printable(fmt("-- {}: {} to read, for {}", text(object["name"]), counted(object["rows"], "row"),
                             text(object["target"]))));
    if (object["ddl"].empty()) print_line("-- Nothing needs to be made in the source.");
    for (const Json& statement : object["ddl"]) print_line(text(statement) + ";");
  }
}

void report_status(const Json& result) {
  Json items = result["subscriptions"];
  for (Json& item : items) {
    const Json& job = item["last_job"];
    item["last_job"] = job.is_null() ? ""
                                     : fmt("{}, {}, {} ago", text(job["phase"]), counted(job["applied"], "row"),
                                           duration_text(wall_clock_seconds() - job["finished_at"].get<double>()));
    item["lag"] = duration_text(item["lag_seconds"]);
  }
  print_items(items, {"name", "state", ">rows", ">lag", ">backlog", "last_job", "target"},
              "There are no subscriptions; `spile replicate` makes one.");
  for (const Json& item : items) {
    if (!item["last_error"].is_null())
      print_line(printable(fmt("{}: {}", text(item["name"]), text(item["last_error"]))));
  }
  for (const Json& warning : result["warnings"]) print_line(printable("warning: " + text(warning)));
}

void report_verify(const Json& result) {
  if (result["subscriptions"].empty()) print_line("There are no subscriptions to verify.");
  for (const Json& verdict : result["subscriptions"]) {
    if (verdict.contains("error") && verdict["samples"].empty()) continue;
    const std::string pending =
        verdict["pending"] == 0 ? ""
                                : fmt(", apart from {} with changes on their way", counted(verdict["pending"], "key"));
    const std::string outcome =
        verdict["samples"].empty()
            ? "equal to the source" + pending
            : fmt("{} missing, {} extra, {} different; {}", text(verdict["missing"]), text(verdict["extra"]),
                  text(verdict["different"]), verdict["repaired"] == true ? "repaired" : "--repair puts them right");
    print_line(printable(fmt("{}: {}, {}", text(verdict["name"]), counted(verdict["rows"], "row"), outcome)));
    for (const Json& sample : verdict["samples"])
      print_line(printable(fmt("  {:9}  {}", text(sample["problem"]), text(sample["key"]))));
  }
}

void report_describe(const Json& result) {
  const std::string description = text(result["description"]);
  print_line(printable(text(result["name"]) + (description.empty() ? "" : ": " + description)));
  Json columns = result["columns"];
  for (Json& column : columns) {
    const bool in_key = contains(result["key"].get<Strings>(), text(column["name"]));
    column["key"] = column["name"] == result["client"] ? "client" : (in_key ? "key" : "");
  }
  print_items(columns, {"name", "key", "source_type", "abap_type", "type", "description"}, "It has no columns.");
}

void report_explain(const Json& result) {
  report_describe(result);
  Json tables = result["tables"];
  for (Json& table : tables) {
    table["table"] = table["name"];
    table["mirror"] = fmt("{} of {}{}", counted(table["rows"], "row"), counted(table["columns"].size(), "column"),
                          table["mirrored"] == true ? "" : ", not loaded");
  }
  print_line();
  print_items(tables, {"table", "mirror", "delta"}, "It reads no table.");
  print_line();
  for (const Json& table : tables)
    print_line(printable(fmt("{} gives {}", text(table["name"]), join(table["columns"].get<Strings>(), ", "))));
  if (!result["unmapped_tables"].empty()) {
    print_line(
        printable(fmt("Note: its changeDataCapture mapping leaves out {}; Spile follows every table all the same.",
                      join(result["unmapped_tables"].get<Strings>(), ", "))));
  }
  for (const Json& note : result["notes"]) print_line(printable(fmt("Note: {}.", text(note))));
  print_line("\nIts rows, in DuckDB's SQL:");
  for (const std::string& line : split(text(result["sql"]), '\n')) print_line(printable(line));
}

void report_check(const Json& result) {
  for (const Json& mistake : result["mistakes"]) print_line(printable(text(mistake)));
  if (result["mistakes"].empty()) print_line(counted(result["files"], "file") + ", no mistakes");
}

void report_objects(const Json& result) {
  const Json& objects = result["objects"];
  Strings headings = {"name", "kind", "description"};
  if (!objects.empty() && !text(objects.front()["schema"]).empty()) headings.insert(headings.begin(), "schema");
  print_items(objects, headings, "Nothing matches.");
}

void report_captures(const Json& result) {
  Json captures = result["captures"];
  for (Json& capture : captures)
    capture["owner"] = capture["own"] == true ? "this workspace" : capture["workspace_path"];
  print_items(captures, {"table", "state", ">log_rows", "workspace", "owner"}, "The source has no captures.");
}

/// Run as it is, the whole script installs and does nothing else.
void report_script(const Json& result) {
  const auto print_part = [&](const char* part, std::string_view prefix) {
    std::string script = text(result[part]);
    if (!prefix.empty()) script = replace_all(script, "\r", "\n");
    if (script.ends_with('\n')) script.pop_back();
    for (const std::string& line : split(script, '\n')) print_line(fmt("{}{}", prefix, line));
  };
  if (result.size() == 1) return print_part(result.begin().key().c_str(), "");
  print_line("-- Installs the captures, and lets Spile's user drain them without any right to DDL (--part install).");
  print_part("install", "");
  if (!text(result["grants"]).empty()) {
    print_line("\n-- Instead, this would let Spile's user install them itself (--part grants):");
    print_part("grants", "-- ");
  }
  print_line("\n-- This removes them again (--part remove):");
  print_part("remove", "-- ");
}

void report_install(const Json& result) {
  for (const Json& table : result["tables"]) print_line(printable(text(table) + ": capture in place"));
  report_replicate(result);
}

void report_doctor(const Json& result) {
  print_line(printable(fmt("spile {}, on {}", SPILE_VERSION, text(result["source"]))));
  Json checks = result["checks"];
  for (Json& check : checks) check["result"] = check["ok"] == true ? "ok" : "FAILED";
  print_items(checks, {"check", "result", "detail"}, "");
}

void report_services(const Json& result) {
  Json services = result["services"];
  for (Json& service : services) {
    service["mcp"] = service["mcp"] == true ? "yes" : "";
    if (service["to"].is_null()) service["to"] = "the answer";
  }
  print_items(services, {"name", "state", "source", "object", "to", "mcp", "description"},
              "There are no services; `spile service add` makes one.");
}

void report_state(const Json& result) {
  print_line(printable(fmt("{}: {}", text(result["name"]), text(result["state"]))));
}

void report_refresh(const Json& result) {
  const auto names = [&](const char* what) {
    return result[what].empty() ? "none" : join(result[what].get<Strings>(), ", ");
  };
  print_line(
      printable(fmt("{}: columns added: {}; removed: {}", text(result["name"]), names("added"), names("removed"))));
}

void report_tokens(const Json& result) {
  Json tokens = result["tokens"];
  for (Json& token : tokens) token["services"] = join(token["services"].get<Strings>(), ", ");
  print_items(tokens, {"name", "scope", "services"}, "There are no tokens; `spile token create` makes one.");
}

void report_connections(const Json& result) {
  print_items(result["connections"], {"name", "url"}, "There are no stored connections.");
}

void report_drop(const Json& result) {
  for (const Json& each : result["dropped"])
    print_line(printable(fmt("{}: dropped; the table {} stays", text(each["name"]), text(each["table"]))));
}

void report_removed_captures(const Json& result) {
  if (result["captures"].empty()) print_line("The source has no captures.");
  for (const Json& each : result["captures"]) print_line(printable(text(each["table"]) + ": capture removed"));
}

std::string time_text(const Json& seconds) { return timestamp_text(std::floor(seconds.get<double>())); }

void report_deploy(const Json& result) {
  for (const Json& difference : result["differences"]) print_line(printable(text(difference)));
  std::int64_t kept = 0;
  for (const Json& change : result["changes"]) {
    if (change["action"] == "keep") {
      ++kept;
      continue;
    }
    print_line(printable(fmt("{:6}  {}: {} to {}, {}", text(change["action"]), text(change["name"]),
                             text(change["object"]), text(change["table"]), text(change["load"]))));
    for (const Json& difference : change["differences"]) print_line(printable("        " + text(difference)));
  }
  if (kept > 0) print_line(counted(kept, "object") + " unchanged");
  report_replicate(result);
  const std::string start =
      result["is_active"] == true ? "" : fmt("; `spile flow run {}` starts it", text(result["name"]));
  print_line(result["dry_run"] == true ? "Nothing was changed." : fmt("Deployed {}{}.", text(result["name"]), start));
}

void report_flow(const Json& flow) {
  std::string line = fmt("{}: {}", text(flow["name"]), text(flow["state"]));
  const Json states = flow.value("object_states", Json::object());
  for (const char* state : {"failed", "paused"}) {
    if (states.contains(state) && flow["state"] != state)
      line += fmt(", {} {}", counted(states[state], "object"), state);
  }
  if (!flow.value("next_run_at", Json()).is_null())
    line += fmt("; next run at {} UTC{}", time_text(flow["next_run_at"]),
                flow["is_served"] == true ? "" : ", if `spile serve` runs");
  print_line(line);
}

void report_flow_run(const Json& result) {
  report_replicate(result);
  report_flow(result);
}

void report_flow_status(const Json& result) {
  report_flow(result);
  Json objects = result["objects"];
  Json partitions = Json::array();
  std::multimap<double, Json, std::greater<>> jobs;
  for (Json& object : objects) {
    std::int64_t loaded = 0;
    for (const auto& [index, partition] : std::views::enumerate(object["partitions"].get<std::vector<Json>>())) {
      loaded += partition["state"] == "loaded" ? 1 : 0;
      partitions.push_back(partition);
      partitions.back().update(
          {{"name", object["name"]}, {"partition", index + 1}, {"run_time", duration_text(partition["seconds"])}});
    }
    for (Json job : object["log"]) {
      job.update({{"name", object["name"]},
                  {"started", time_text(job["started_at"])},
                  {"run_time", duration_text(job["seconds"])}});
      jobs.emplace(job["started_at"].get<double>(), job);
    }
    const Json initial = object["initial"];
    object.update({{"partitions", fmt("{}/{}", loaded, object["partitions"].size())},
                   {"initial_rows", initial.is_null() ? Json() : initial["rows"]},
                   {"run_time", initial.is_null() ? "" : duration_text(initial["seconds"])},
                   {"delta_rows", object["delta"]["applied"]}});
  }
  print_line();
  print_items(objects, {"name", "state", "load", ">rows", ">partitions", ">initial_rows", ">run_time", ">delta_rows"},
              "");
  for (const Json& object : objects) {
    if (!object["last_error"].is_null())
      print_line(printable(fmt("{}: {}", text(object["name"]), text(object["last_error"]))));
  }
  if (objects.size() == 1 && !partitions.empty()) {
    print_line();
    print_items(partitions, {">partition", "state", ">rows", ">run_time"}, "");
  }
  constexpr std::size_t max_jobs_of_many = 20;
  Json log = Json::array();
  for (const Json& job : std::views::values(jobs)) {
    if (objects.size() == 1 || log.size() < max_jobs_of_many) log.push_back(job);
  }
  print_line();
  print_items(log, {"started", "name", "phase", "status", ">read", ">applied", ">run_time"},
              "There have been no jobs.");
}

void report_flows(const Json& result) {
  Json flows = result["flows"];
  for (Json& flow : flows) flow["objects"] = flow["object_count"];
  print_items(flows, {"name", "state", ">objects", ">rows", "source", "target"},
              "There are no flows; `spile flow deploy` makes one.");
}

/// The notes are comments, so that they stay with the file.
void report_flow_text(const Json& result) {
  for (const Json& note : result.value("notes", Json::array())) print_line("# " + printable(text(note)));
  print_line(std::string(trim(text(result["text"]))));
}

}  // namespace

void print_report(const std::string& operation, const Json& result) {
  static const std::map<std::string, void (*)(const Json&)> reports = {
      {"replicate", report_replicate},
      {"replicate.preview", report_preview},
      {"load.prepare",
       [](const Json& json) {
         print_line(printable(fmt("{}: prepared, {}", text(json["subscription"]), counted(json["chunks"], "chunk"))));
       }},
      {"load.execute",
       [](const Json& json) {
         print_line(
             printable(fmt("{}: {} staged from {}; {} had been", text(json["subscription"]),
                           counted(json["loaded"], "chunk"), counted(json["scanned"], "row"), text(json["skipped"]))));
       }},
      {"load.finalize", report_replicate},
      {"status", report_status},
      {"verify", report_verify},
      {"drop", report_drop},

      {"objects", report_objects},
      {"describe", report_describe},
      {"cds.check", report_check},
      {"cds.explain", report_explain},
      {"connection.add", report_connections},
      {"connection.list", report_connections},
      {"connection.remove", report_connections},
      {"capture.list", report_captures},
      {"capture.remove", report_removed_captures},
      {"capture.script", report_script},
      {"capture.install", report_install},
      {"doctor", report_doctor},
      {"service.add", report_state},
      {"service.edit", report_state},
      {"service.reset", report_state},
      {"service.drop", report_state},
      {"service.list", report_services},
      {"service.refresh", report_refresh},
      {"service.run", report_replicate},
      {"token.create", [](const Json& json) { print_line(text(json["token"])); }},
      {"token.list", report_tokens},
      {"token.revoke", report_state},
      {"flow.deploy", report_deploy},
      {"flow.deploy.preview", report_deploy},
      {"flow.run", report_flow_run},
      {"flow.restart", report_flow_run},
      {"flow.pause", report_flow},
      {"flow.resume", report_flow},
      {"flow.stop", report_flow},
      {"flow.drop", report_flow},
      {"flow.status", report_flow_status},
      {"flow.list", report_flows},
      {"flow.export", report_flow_text},
      {"flow.import", report_flow_text},
      {"flow.schema", [](const Json& schema) { print_line(schema.dump(2)); }},
      {"capture.adopt",
       [](const Json& json) {
         print_line(
             fmt("Adopted {}; the next run of each subscription compares and repairs it.", text(json["source"])));
       }},
      {"backup",
       [](const Json& json) { print_line(fmt("Wrote {} bytes to {}.", text(json["bytes"]), text(json["folder"]))); }},
      {"restore", report_restore},
      {"compact", [](const Json& json) { print_line(fmt("The store now has {} bytes.", text(json["bytes"]))); }},
      {"sample.generate",
       [](const Json& json) {
         print_line(fmt("Made the sample system, with {}, in {}.", counted(json["items"], "order item"),
                        text(json["source"])));
       }},
      {"sample.post",
       [](const Json& json) {
         for (const Json& change : json["changes"]) print_line("  " + text(change));
       }},
  };
  reports.at(operation)(result);
}

bool print_failures(const Json& result) {
  bool any = false;
  for (const Json& items : result) {
    for (const Json& item : items) {
      if (!item.is_object() || !item.contains("error")) continue;
      const std::string name = text(item.value("subscription", item["name"]));
      const std::string message = text(item["error"]);
      print_error(Error(message.contains(name) ? message : fmt("{}: {}", name, message), text(item["hint"])));
      any = true;
    }
  }
  return any;
}

}  // namespace spile::cli
