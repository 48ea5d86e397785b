#include "engine/view/inspection.h"

#include <algorithm>

#include "cds/delta.h"
#include "engine/objects.h"

namespace spile {
namespace {

Strings notes_on(const cds::Plan& plan) {
  Strings notes;
  if (plan.key.empty()) notes.emplace_back("it declares no key, so `spile replicate` needs --key");
  if (plan.client_dependent) notes.emplace_back("it depends on the client, so `spile replicate` needs --client");
  if (plan.reads_date && !plan.reads_time)
    notes.emplace_back("it reads the date, so the first run of each day (UTC) recomputes it");
  if (plan.reads_time) notes.emplace_back("it reads the time, so every run recomputes it");
  for (const std::string& problem : plan.mapping_problems) notes.push_back("its changeDataCapture mapping: " + problem);
  return notes;
}

}  // namespace

TextCheck check_texts(const Strings& paths) {
  const dictionary::AbapGitFiles files({paths.begin(), paths.end()});
  TextCheck check{std::ssize(files.texts())};
  if (check.files == 0)
    throw Error("there is no CDS text in " + join(paths, ", "), "a folder's texts are its *.ddls.asddls files");
  for (const cds::SourceText& text : files.texts()) {
    try {
      std::ignore = cds::summarize(text);
    } catch (const Error& error) {
      check.mistakes.push_back(split(error.what(), '\n')[0]);
    }
  }
  return check;
}

ViewExplanation explain_view(SourceLink& source, const std::string& typed, const Definition& definition) {
  ObjectFinder finder(source.source());
  const FoundObject object = finder.find_one(typed, definition.cds_paths);
  if (!object.is_view)
    throw usage_error(fmt("{} is a table, not a CDS view", object.name.display()), "`spile describe` shows it");
  const ResolvedView resolved =
      resolve_view(finder.library(definition.cds_paths, object.name.schema), object.name.name, definition, true);
  const cds::Plan& plan = resolved.plan;

  ViewExplanation explanation{.table = resolved.table, .notes = notes_on(plan)};
  cds::TableStates states;
  for (std::size_t index = 0; index < plan.tables.size(); ++index) {
    const std::string& name = plan.tables[index].name;
    const auto mirror = source.run().catalog().find<Subscription>(mirror_id(source, resolved, index));
    const bool is_mirrored = mirror && mirror->committed;

    explanation.inputs.push_back({name, column_names(resolved.view.mirrors[index].columns),
                                  is_mirrored ? mirror->rows : source.source().count(mirror_selection(resolved, index)),
                                  is_mirrored, cds::explain_delta(plan, name)});
    states[name].rows = quote_name(name);
    const auto is_it = [&](const std::string& mapped) { return same_name(mapped, name); };
    if (!plan.mapped_tables.empty() && std::ranges::none_of(plan.mapped_tables, is_it))
      explanation.unmapped_tables.push_back(name);
  }
  explanation.sql = cds::full_sql(plan, states);
  return explanation;
}

}  // namespace spile
