#include "target/odbc/odbc_target.h"

#include <algorithm>

#include "base/crash_point.h"
#include "base/duck_bridge.h"
#include "driver/odbc/catalog.h"
#include "target/sql_writer.h"
#include "target/tracking_sql.h"

namespace spile {
namespace {

/// In place of its storage, a position may say what is left to do: one of these verbs and a stage.
constexpr const char* drop_verb = "drop";
constexpr const char* swap_verb = "swap";

/// An index needs a limit on the length.
constexpr int unlimited_key_length = 255;

Strings primary_key_of(const Layout& layout) {
  Strings key = layout.key;
  if (layout.tracking.mode == Tracking::Mode::history) key.push_back(layout.tracking.sequence);
  return key;
}

}  // namespace

/// A new table is made empty, and gets its rows in the transaction. One with other columns is filled under another
/// name, and the commit records that it is to be swapped in: whoever next looks at the table finishes that.
class OdbcTarget::OdbcWriter final : public Writer {
 public:
  explicit OdbcWriter(OdbcTarget& target) : target_(target), steps_(std::in_place, *this) {}
  OdbcWriter(const OdbcWriter&) = delete;
  OdbcWriter& operator=(const OdbcWriter&) = delete;

  ~OdbcWriter() override {
    steps_.reset();
    // What is left now goes with the next write to its table.
    for (const ObjectName& table : scratch_)
      best_effort([&] { target_.define(target_.syntax().drop(table.quoted())); });
  }

  WriteResult write(const Write& write) override {
    if (write.stage) published_.push_back(write.layout.table);
    if (write.before.position && !write.layout.added.empty()) claim_columns(write);
    const WriteResult result = steps_->write(write);
    // Where the table is there already, a view that cannot be made fails the job, so that it is repeated.
    if (!write.layout.tracking.view.empty()) write.stage ? with_views_.push_back(write) : make_view(write);
    return result;
  }

  void commit() override {
    // If the answer is lost, the commit may have happened all the same.
    for (const ObjectName& table : made_) std::erase(scratch_, table);
    steps_->commit();
    crash_point("apply.completing");
    for (const ObjectName& table : published_) target_.complete(table);
    for (const Write& write : with_views_) make_view(write);
  }

 private:
  /// A new column stays although its job fails, and must not pass for the user's then.
  void claim_columns(const Write& write) {
    Strings own = write.before.own_columns;
    own.append_range(column_names(write.layout.added));
    const ObjectName& table = write.layout.table;
    target_.define(fmt(R"(UPDATE {} SET "own_columns" = {} WHERE {})", target_.positions(table),
                       target_.syntax().long_text(join(own, "\x1f")), target_.row_of(table)));
  }

  /// One that a crash has left missing, or without a new column, is made by the next write.
  void make_view(const Write& write) {
    const ObjectName view{write.layout.table.schema, write.layout.tracking.view};
    const bool is_there = !odbc::find_object(target_.definer(), view).empty();
    if (is_there && !renews_view(write) && !(write.is_repair && lacks_column(view, write.layout))) return;
    if (is_there && (write.before.exists || write.before.position)) target_.define("DROP VIEW " + view.quoted());
    target_.define(fmt("CREATE VIEW {} {}", view.quoted(), view_definition(write, write.layout.table.quoted())));
  }

  bool lacks_column(const ObjectName& view, const Layout& layout) {
    Columns shown = layout.columns;
    std::erase_if(shown, [&](const Column& column) { return layout.tracking.has_column(column.name); });
    try {
      target_.definer().query(fmt("SELECT {} FROM {} WHERE 1 = 0", name_list(shown), view.quoted()));
      return false;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      return true;
    }
  }

  class Steps final : public SqlWriter {
   public:
    explicit Steps(OdbcWriter& writer) : SqlWriter(writer.target_), writer_(writer), odbc_(writer.target_) {}

   private:
    std::string create_work_table(Work work, const Layout& layout, const std::string& /*like*/,
                                  const Columns& columns) override {
      const bool for_keys = work == Work::keys;
      const ObjectName table = odbc_.work_table(layout.table, for_keys ? "keys" : "rows");
      odbc_.drop_if_present(table);
      odbc_.create_table(table, layout, columns,
                         layout.tracking.mode == Tracking::Mode::history && !for_keys ? Strings() : layout.key,
                         for_keys ? fmt(R"(, "spile_gone" {})", odbc_.syntax().flag_type) : "");
      return writer_.scratch_.emplace_back(table).quoted();
    }

    void discard(const std::string& /*table*/) override {}
    void release_view(const Write& /*write*/) override {}
    void renew_view(const Write& /*write*/) override {}

    void replace_table(const Write& write, const std::string& staged) override {
      const Layout& layout = write.layout;
      const ObjectName table = write.before.exists ? odbc_.work_table(layout.table, "next") : layout.table;
      if (write.before.exists) {
        odbc_.drop_if_present(table);
      } else {
        odbc_.reserve_position(odbc_.definer(), layout, true);
      }
      odbc_.create_table(table, layout, layout.columns, primary_key_of(layout));
      writer_.scratch_.push_back(table);
      writer_.made_.push_back(table);
      copy_rows(layout, staged, table.quoted());
    }

    std::string storage_after(const Write& write) override {
      if (!write.stage) return SqlWriter::storage_after(write);
      return fmt("{} {}", write.before.exists && write.layout.replaces_table ? swap_verb : drop_verb, *write.stage);
    }

    OdbcWriter& writer_;
    OdbcTarget& odbc_;
  };

  OdbcTarget& target_;
  std::vector<ObjectName> scratch_;  ///< To be dropped once the transaction has ended.
  std::vector<ObjectName> made_;     ///< Those of them that stay if it commits.
  std::vector<ObjectName> published_;
  std::vector<Write> with_views_;
  std::optional<Steps> steps_;
};

std::unique_ptr<Writer> OdbcTarget::begin() { return std::make_unique<OdbcWriter>(*this); }

odbc::Connection& OdbcTarget::definer() {
  if (!definer_) definer_ = std::make_unique<odbc::Connection>(endpoint_, cancellation_);
  return *definer_;
}

ObjectName OdbcTarget::work_table(const ObjectName& table, const std::string& purpose) const {
  return own_table(table.schema, fmt("{}_{}", purpose, digest(table.name, 12)));
}

void OdbcTarget::drop_if_present(const ObjectName& table) {
  if (!odbc::find_object(definer(), table).empty()) define(syntax().drop(table.quoted()));
}

void OdbcTarget::complete(const ObjectName& table) {
  if (!exists(own_table(table.schema, "positions"))) return;
  const std::string storage =
      connection_->value(fmt(R"(SELECT "storage" FROM {} WHERE {})", positions(table), row_of(table)));
  const Strings words = split(storage, ' ');
  if (words.size() != 2) return;
  const ObjectName next = work_table(table, "next");
  if (words[0] == swap_verb && exists(next)) {
    drop_if_present(table);
    crash_point("apply.swapping");
    define(syntax().rename(dialect_.renames_unqualified ? next.name : next.quoted(), table));
  }
  drop_if_present(stage_table(table, words[1]));
  connection_->execute(fmt(R"(UPDATE {} SET "storage" = '{}' WHERE {} AND "storage" = {})", positions(table),
                           storage_identity(table), row_of(table), quote_text(storage)));
}

TargetTable OdbcTarget::inspect(const ObjectName& table) {
  complete(table);
  return SqlTarget::inspect(table);
}

void OdbcTarget::forget(const ObjectName& table, const std::string& subscription_id) {
  complete(table);
  for (const char* purpose : {"keys", "rows", "next"}) drop_if_present(work_table(table, purpose));
  SqlTarget::forget(table, subscription_id);
}

Type OdbcTarget::column_type(const Type& type) const { return odbc::declared_type(dialect_, type).type; }

std::string OdbcTarget::column_sql(const Column& column, bool in_key) const {
  if (in_key && column.type.kind == Kind::blob) return std::string(dialect_.binary_key_type);
  const bool unlimited_key = in_key && column.type == Type::text();
  return odbc::declared_type(dialect_, unlimited_key ? Type::text(unlimited_key_length) : column.type).sql;
}

void OdbcTarget::create_table(const ObjectName& table, const Layout& layout, const Columns& columns, const Strings& key,
                              const std::string& more) {
  const auto definition = [&](const Column& column) {
    const bool in_key = contains(primary_key_of(layout), column.name);
    // Keys are compared with those of the user's table, so they have its types and collations.
    const bool as_found =
        !layout.made_by_spile && !column.source_type.empty() && find_column(layout.widened, column.name) == nullptr;
    return fmt("{} {}{}", quote_name(column.name), as_found ? column.source_type : column_sql(column, in_key),
               contains(layout.key, column.name) || contains(key, column.name) ? " NOT NULL" : dialect_.nullable);
  };
  define(fmt("CREATE TABLE {} ({}{}{}){}", table.quoted(), join(columns, ", ", definition), more,
             key.empty() ? "" : fmt(", PRIMARY KEY ({})", join(key, ", ", quote_name)), syntax().table_options));
}

void OdbcTarget::define_stage(const Layout& layout, const ObjectName& table) {
  create_table(table, layout, layout.columns, {});
}

std::string OdbcTarget::default_schema() { return odbc::default_schema(*connection_); }

void OdbcTarget::create_schema(const std::string& schema) {
  if (dialect_.create_schema.empty() || exists(own_table(schema, "positions")) || schema == default_schema()) return;
  // If it fails for any reason but that the schema is there, making the first table says so.
  best_effort([&] { define(fill(dialect_.create_schema, {{"schema", quote_name(schema)}})); });
}

std::vector<ObjectName> OdbcTarget::tables_like(const ObjectName& name) {
  const Syntax& rules = syntax();
  std::vector<ObjectName> tables;
  for (const Strings& row : odbc::find_objects(
           *connection_, fmt("o_schema = {} AND o_name IN ({}, {}, {})", rules.text(name.schema), rules.text(name.name),
                             rules.text(lower(name.name)), rules.text(upper(name.name))))) {
    if (row[2] == "table") {
      tables.push_back({name.schema, row[1]});
    } else if (row[1] == name.name) {
      throw table_name_is_taken(name);
    }
  }
  return tables;
}

void OdbcTarget::describe(TargetTable& table) {
  for (odbc::CatalogColumn& found : odbc::columns_of(*connection_, table.name)) {
    Column& column = found.column;
    if (found.generated) continue;
    if (found.read_only) column.type = {};
    if (column.type.has_seconds()) column.type.scale = std::min(column.type.scale, odbc::max_seconds_scale);
    if (!column.nullable && !found.has_default) table.required.push_back(column.name);
    if (found.inexact) table.inexact.push_back(column.name);
    table.columns.push_back(std::move(column));
  }
  const std::vector<odbc::CatalogIndex> indexes = odbc::indexes_of(*connection_, table.name);
  for (const odbc::CatalogIndex& found : indexes) {
    if (found.index.unique) table.unique_indexes.push_back(found.index.columns);
  }
  for (const auto& trigger : odbc::triggers_of(*connection_, table.name, ""))
    table.triggers.push_back(trigger.name.name);
  for (const Strings& row : odbc::ask(*connection_, dialect_.catalog.referrers, table.name))
    table.referenced_by = row[0];
  table.has_spiles_key = std::ranges::any_of(indexes, &odbc::CatalogIndex::primary);
  table.is_bare = table.triggers.empty() && std::ranges::all_of(indexes, &odbc::CatalogIndex::primary);
}

void OdbcTarget::check_writable(const ObjectName& table) {
  const Transaction undone(*connection_);
  try {
    connection_->execute(fmt("DELETE FROM {} WHERE 1 = 0", table.quoted()));
  } catch (const Error& error) {
    throw error.within("cannot change " + table.display(), "grant SELECT, INSERT, UPDATE and DELETE on the table");
  }
}

std::string OdbcTarget::storage_identity(const ObjectName& table) {
  const odbc::Catalog& catalog = dialect_.catalog;
  const Rows rows = odbc::ask(*connection_, catalog.identity.empty() ? catalog.storage : catalog.identity, table);
  return digest(rows.empty() ? "" : rows[0][0], 16);
}

std::int64_t OdbcTarget::insert(const std::string& table, const Columns& columns, const std::string& rows) {
  return connection_->insert(table, columns, duckdb_, rows);
}

void OdbcTarget::finish_stage(const ObjectName& stage, const Write& write) {
  if (!write.check_key) return;
  const std::string key = join(write.layout.key, ", ", quote_name);
  const Rows twice =
      connection_->query(syntax().first(1, key, fmt("{} GROUP BY {} HAVING count(*) > 1", stage.quoted(), key)));
  if (twice.empty()) return;
  const auto shown = [](const std::string& value) { return is_utf8(value) ? quote_text(value) : to_hex(value); };
  throw repeated_key(fmt("({}) = ({})", join(write.layout.key, ", "), join(twice[0], ", ", shown)));
}

void OdbcTarget::read(const ObjectName& table, const Columns& columns,
                      const std::function<void(const std::string&)>& consume) {
  Columns bounded = columns;
  for (Column& column : bounded) column.keeps_length = true;
  const auto reader = connection_->read_each({fmt("SELECT {} FROM {}", name_list(columns), table.quoted())}, bounded);
  const duck::Input input(*reader);
  const std::string values = join(columns, ", ", [&](const Column& column) {
    if (column.type.kind != Kind::text || !dialect_.empty_text_is_blank) return column.field();
    return fmt("CASE {0} WHEN ' ' THEN '' ELSE {0} END AS {0}", column.field());
  });
  consume(fmt("SELECT {}, problem FROM {}", values, input.relation()));
}

}  // namespace spile
