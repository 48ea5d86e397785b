#include "engine/service/answers.h"

#include "engine/sql/read_through.h"
#include "target/append/value_text.h"
#include "target/files/file_format.h"

namespace spile::service {
namespace {

constexpr std::int64_t assumed_row_bytes = 1024;

/// Xtract's two, after the object's own.
Columns with_ts_columns(Columns columns) {
  for (const Column& column : Columns{{"TS_OPERATION", Type::text()}, {"TS_TIMESTAMP", Type::of(Kind::timestamptz)}}) {
    if (match_column(columns, column.name) != nullptr)
      throw Error(fmt("the object has a column {} of its own", column.name), "leave it out with --columns");
    columns.push_back(column);
  }
  return columns;
}

std::string answer_rows_sql(const Answer& answer, const Columns& all) {
  if (answer.records.empty()) return no_rows_sql(all);
  return fmt(
      "SELECT {}, if(spile_operation = 'L', 'I', spile_operation) AS {}, CAST(spile_time AS TIMESTAMPTZ) AS {} FROM "
      "({})",
      field_list(answer.columns), all[all.size() - 2].field(), all.back().field(), answer.records);
}

/// A job notes its own failure. This notes one that comes before the job, as when the source cannot be reached.
void noting_failure(Run& run, const Service& service, const std::function<void()>& work) {
  const auto before = subscription_of(run.catalog(), service);
  try {
    work();
  } catch (const Error& error) {
    if (!before || run.cancellation().requested() || !subscription_of(run.catalog(), service)) throw;
    run.catalog().update<Subscription>(before->id, [&](Subscription& each) {
      each.last_error = error.what();
      each.totals.failures = std::max(each.totals.failures, before->totals.failures + 1);
    });
    throw;
  }
  if (before && !before->last_error.empty())
    run.catalog().update<Subscription>(before->id, [](Subscription& each) { each.last_error.clear(); });
}

void fetch_changes(Run& run, CursorTurn& turn, const Service& service) {
  try {
    noting_failure(run, service, [&] { turn.fetch(run, request_of(run, service), {}); });
  } catch (const Error& error) {
    const std::string hint = error.hint() == stream_fell_behind().hint()
                                 ? "`spile service reset` makes its next run a first one"
                             : error.hint().contains("--reload")
                                 ? "`spile service refresh` takes up other columns; `spile service reset` starts over"
                                 : error.hint();
    throw Error(error.within("the service " + service.name).what(), hint, error.kind());
  }
  if (service.has_initial_load || run.catalog().get<Cursor>(cursor_id(service)).confirmed > 0) return;
  turn.skip_load(run);
}

Strings first_values(const Rows& rows) {
  Strings values;
  for (const Strings& row : rows) values.push_back(row[0]);
  return values;
}

}  // namespace

AnswerFile answer(Run& run, CursorReads& reads, const Service& service, const std::string& format, bool recovers) {
  const std::string id = cursor_id(service);
  if (recovers && !subscription_of(run.catalog(), service))
    throw usage_error(fmt("the service {} has given no answer yet", service.name), "run it without recover");
  // What waits in the outbox may have been fetched only to be looked at, and comes with the next run anyway.
  std::optional<CursorTurn> recovery;
  const Answer found = recovers
                           ? recovery.emplace(run, id).last_confirmed(run)
                           : reads.begin_scan(run, id, [&](CursorTurn& turn) { fetch_changes(run, turn, service); });
  const Columns all = with_ts_columns(found.records.empty() ? Outbox(run.duckdb(), id).parcels().back().receipt.columns
                                                            : found.columns);
  AnswerFile file{.path = run.workspace().scratch_file(), .is_snapshot = found.is_snapshot};
  try {
    file.rows =
        FileFormat(format).write_rows(run.duckdb(), all, answer_rows_sql(found, all), assumed_row_bytes, file.path);
  } catch (const Error&) {
    std::filesystem::remove(file.path);
    throw;
  }
  if (recovers) return file;
  reads.end_scan(id);
  file.id = fmt("{}-{}", subscription_of(run.catalog(), service).value().id, found.through);
  return file;
}

void confirm_answer(Run& run, const Service& service, const std::string& answer_id) {
  CursorTurn turn(run, cursor_id(service));
  const auto subscription = subscription_of(run.catalog(), service);
  const Strings parts = split(answer_id, '-');
  const auto through = parts.size() == 2 ? parse_integer(parts[1]) : std::nullopt;
  if (!subscription || !through || parts[0] != subscription->id || *through > turn.next(run).through)
    throw usage_error(fmt("the service {} has given no such answer", service.name),
                      "confirm with the value of the header Spile-Answer");
  turn.confirm(run, *through);
}

ObjectOutcome run_service(Run& run, const Service& service) {
  ObjectOutcome outcome;
  noting_failure(run, service, [&] {
    outcome = replicate(run, request_of(run, service)).at(0);
    if (outcome.error) throw Error(*outcome.error);
  });
  return outcome;
}

Strings peek_rows(Run& run, const Service& service, const Page& page) {
  Definition definition = service.definition;
  const filter::Predicate asked = filter::parse(page.where);
  if (!trim(page.where).empty())
    definition.where = definition.where.empty() ? page.where : fmt("({}\n) AND ({}\n)", definition.where, page.where);
  const PageOfRows rows{run.workspace().secrets().open(service.sealed_source),
                        service.object,
                        service.is_of_view,
                        definition,
                        page.offset,
                        page.rows};
  return read_page(run, rows, filter::columns_used(asked));
}

Strings peek_changes(Run& run, const Service& service, const Page& page) {
  if (!service.sealed_target.empty() || !subscription_of(run.catalog(), service))
    throw usage_error(fmt("the service {} has a target, or has not run yet, so no changes wait for it", service.name),
                      "ask for its rows");
  if (!page.where.empty()) throw usage_error("changes take no filter", "ask for rows");
  CursorTurn turn(run, cursor_id(service));
  if (page.offset == 0) fetch_changes(run, turn, service);
  const Answer found = turn.next(run);
  if (found.records.empty()) return {};
  const Columns all = with_ts_columns(found.columns);
  return first_values(run.duckdb().query(fmt(
      "SELECT {} FROM (FROM ({}) ORDER BY {} LIMIT {} OFFSET {})", json_object_sql(all), answer_rows_sql(found, all),
      field_list(Table{.columns = all, .key = found.key}.key_columns()), page.rows, page.offset)));
}

}  // namespace spile::service
