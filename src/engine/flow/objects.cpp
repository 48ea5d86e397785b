#include "engine/flow/objects.h"

#include <algorithm>

#include "engine/capture_options.h"
#include "engine/definer.h"
#include "engine/setup.h"
#include "engine/view/definition.h"

namespace spile::flow {
namespace {

Strings texts_of(const Entry& list) {
  Strings texts;
  for (const Entry& item : list.children) texts.push_back(item.text);
  return texts;
}

void add_values(std::map<std::string, std::string>& values, const std::vector<Entry>& given) {
  for (const Entry& value : given) values[lower(value.key)] = value.text;
}

std::string output_text(const Output& output) {
  std::string text = output.name;
  // A generated expression is long, and a hash's names its key.
  if (!output.bound.empty() && !output.label.empty() && !output.reads.empty()) {
    text += fmt(" = {} #{}", output.label, digest(output.sql, 8));
  } else if (output.sql != quote_name(output.name)) {
    text += " = " + output.sql;
  }
  return output.cast.kind == Kind::unsupported ? text : fmt("{} as {}", text, output.cast.display());
}

std::map<std::string, std::string> settings_of(const WantedObject& wanted, const Table& table, const Flow& flow) {
  const Subscription& subscription = wanted.job.subscription;
  const Definition& definition = subscription.definition;
  const auto pairs = [](const auto& values) {
    return join(values, ", ", [](const auto& each) { return each.first + "=" + each.second; });
  };
  const Polling& polling = definition.polling;
  return {{"source", flow.source_location},
          {"object", subscription.object.display()},
          {"target", flow.target_location},
          {"table", subscription.target_table.display()},
          {"load", wanted.object.load},
          {"client", definition.client},
          {"where", definition.where},
          {"columns",
           definition.outputs.empty() ? join(definition.columns, ", ") : join(definition.outputs, ", ", output_text)},
          {"key", join(table.key, ", ")},
          {"types", definition.stored_types ? "stored" : ""},
          {"capture",
           polling.is_on()
               ? fmt("without triggers {} {}", polling.by,
                     polling.overlap_seconds.transform([](double seconds) { return fmt("{}", seconds); }).value_or(""))
               : (definition.row_images ? "rows" : "keys")},
          {"archiving_users", join(definition.archiving_users, ", ")},
          {"archived", definition.tracking.mode == Tracking::Mode::archive ? "keep" : ""},
          {"parameters", pairs(definition.parameters)},
          {"session", pairs(definition.session)},
          {"CDS text", wanted.job.view ? wanted.job.view->view.text_digest : ""}};
}

/// Runs `work`, whose refusal to capture is why the object has no delta.
void explaining_delta(const WantedObject& wanted, const std::string& way_out, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (wanted.object.load == initial_only ||
        !(message.starts_with("cannot capture") || message.ends_with("has no key")))
      throw;
    throw Error(fmt("{} has no delta: {}", wanted.job.subscription.object.name, message), error.hint() + way_out,
                error.kind());
  }
}

}  // namespace

ObjectReader::ObjectReader(const Entry& file, const Flow& flow, std::filesystem::path folder, SourceLink& source,
                           TargetLink& target)
    : file_(file),
      flow_(flow),
      folder_(std::move(folder)),
      source_(source),
      target_(target),
      connection_(source.run().stored_connection(source.run().workspace().secrets().open(flow.sealed_source))),
      mapper_(source, file.find("hash_key") == nullptr ? "" : flow.hash_key_id) {}

const Entry* ObjectReader::field(const Entry& entry, std::string_view name) const {
  const Entry* own = entry.find(name);
  return own != nullptr ? own : file_.find(name);
}

std::optional<std::string> ObjectReader::text(const Entry& entry, std::string_view name) const {
  const Entry* found = field(entry, name);
  return found == nullptr ? std::nullopt : std::optional(found->text);
}

ReplicateRequest ObjectReader::request_of(const Entry& entry) const {
  ReplicateRequest request{.client = text(entry, "client"),
                           .where = entry.text_of("where"),
                           .stored_types = text(entry, "types") == "stored",
                           .cds_paths = connection_.cds_paths};
  if (const Entry* key = entry.find("key")) request.key = texts_of(*key);
  if (const Entry* paths = field(entry, "cds")) {
    request.cds_paths = texts_of(*paths);
    for (std::string& path : *request.cds_paths) path = (folder_ / path).lexically_normal();
  }
  add_values(request.parameters, entry.items_of("parameters"));
  add_values(request.session, file_.items_of("session"));
  add_values(request.session, entry.items_of("session"));
  // Without triggers, a load leaves nothing in the source.
  request.capture = "compare";
  if (text(entry, "load") == initial_only) return request;
  request.capture = text(entry, "capture");
  request.by = entry.text_of("by");
  if (const auto overlap = entry.text_of("overlap")) request.overlap_seconds = to_integer(*overlap);
  if (const Entry* users = field(entry, "archiving_users")) request.archiving_users = texts_of(*users);
  request.keeps_archived = text(entry, "archived") == "keep";
  return request;
}

void ObjectReader::choose_table(WantedObject& wanted, const ObjectName& object) {
  const Entry& entry = *wanted.entry;
  ObjectName table{text(entry, "schema").value_or(""), object.name};
  if (const auto name = entry.text_of("target")) {
    const std::size_t dot = name->find('.');
    table = dot == std::string::npos ? ObjectName{table.schema, *name}
                                     : ObjectName{name->substr(0, dot), name->substr(dot + 1)};
    if (table.name.empty() || table.name.starts_with("_spile_") || name->contains("://"))
      throw entry.at("target").mistake("an object's target is a name that does not start with _spile_",
                                       "write NAME or SCHEMA.NAME");
  }
  wanted.object.name = entry.text_of("target").value_or(object.name);

  using System = Endpoint::System;
  const System system = target_.endpoint().system;
  const bool is_database = system == System::duckdb || system == System::postgres || system == System::odbc;
  const Entry* tracking = field(entry, "change_tracking");
  const bool tracks =
      tracking != nullptr ? tracking->text == "true" : is_database && wanted.object.load != initial_only;
  if (tracks && !is_database)
    throw tracking->mistake("only a database has tables with change tracking", "leave it out");
  Subscription& subscription = wanted.job.subscription;
  if (tracks) {
    subscription.definition.tracking = {Tracking::Mode::upsert, "Change_Type", "Change_Date", {}, table.name};
    table.name += "_Delta";
  }
  subscription.target_table = target_.target().resolve(table);
}

std::vector<WantedObject> ObjectReader::read(const Entry& entry) {
  const ReplicateRequest request = request_of(entry);
  Definer definer(source_, flow_.target_location, request);
  std::vector<FoundObject> objects;
  entry.at("name").blame([&] {
    if (entry.at("name").text.contains("://"))
      throw usage_error("a URL stands where a name belongs", "the flow has one source, at its top");
    objects = definer.find(entry.at("name").text);
  });
  if (objects.size() > 1 && entry.find("target") != nullptr)
    throw entry.at("target").mistake(fmt("{} objects cannot have one target", objects.size()), "list them one by one");

  std::vector<WantedObject> result;
  for (const FoundObject& found : objects) {
    WantedObject& wanted =
        result.emplace_back(&entry, FlowObject{.load = text(entry, "load").value_or(initial_and_delta)});
    Subscription& subscription = wanted.job.subscription;
    subscription = {.definition = default_definition(connection_),
                    .sealed_target = flow_.sealed_target,
                    .target_location = flow_.target_location,
                    .declaration = Declaration{.sealed_source = flow_.sealed_source,
                                               .log_schema = file_.text_of("log_schema").value_or("")}};
    subscription.definition.is_delta_only = wanted.object.load == delta_only;
    entry.blame([&] {
      choose_table(wanted, found.name);
      Table table;
      explaining_delta(wanted, {}, [&] { table = definer.define(wanted.job, found); });
      if (const Entry* where = entry.find("where"))
        where->blame([&] { filter::bind(filter::parse(where->text), table.columns, table.name.display()); });
      for (const Entry& parameter : entry.items_of("parameters")) {
        const Strings names = wanted.job.view ? wanted.job.view->plan.parameters : Strings();
        if (std::ranges::any_of(names, [&](const std::string& name) { return same_name(name, parameter.key); }))
          continue;
        throw parameter.mistake(fmt("{} has no parameter {}", found.name.name, parameter.key),
                                names.empty() ? "remove it" : "it has " + join(names, ", "));
      }
      mapper_.map(entry, table, subscription.definition);
      wanted.object.settings = settings_of(wanted, table, flow_);
    });
  }
  return result;
}

void ObjectReader::check_view_name(const Job& job) {
  const ObjectName view{job.target.name.schema, job.subscription.definition.tracking.view};
  if (view.name.empty()) return;
  bool is_table = false;
  // A target refuses the name of a view.
  const bool is_view =
      own_failure([&] { is_table = target_.target().inspect(target_.target().resolve(view)).exists; }).has_value();
  if (!is_table && (!is_view || job.target.exists || job.target.position)) return;
  throw Error(fmt("the target has {} already, so a view cannot take that name", view.display()),
              "drop it, give the object another `target:`, or write `change_tracking: false`");
}

void ObjectReader::plan(WantedObject& wanted) {
  Job& job = wanted.job;
  wanted.entry->blame([&] {
    job.subscription.starts_over = true;
    explaining_delta(wanted, "; `load: initial_only` and `capture: compare` need no triggers",
                     [&] { plan_subscription(source_, target_, job, true); });
    check_view_name(job);
    mapper_.check_constants(*wanted.entry, job.plan);
  });
  job.subscription.starts_over = job.subscription.may_overwrite = false;
}

}  // namespace spile::flow
