#include "engine/sample_system.h"

#include <span>

#include "driver/sqlite.h"
#include "engine/sample_tables.h"
#include "source/source.h"

namespace spile {
namespace {

bool is_decimal(const SampleField& field) { return contains({"DEC", "CURR", "QUAN"}, field.type); }

std::string value_of(const SampleField& field) {
  if (!field.value.empty()) return field.value;
  if (is_decimal(field)) return "0";
  return field.type == "DATS" || field.type == "NUMC" ? quote_text(std::string(field.length, '0')) : "' '";
}

void create_table(SqlSession& session, const SampleTable& table, bool is_sqlite) {
  const std::string columns = join(table.fields, ", ", [](const SampleField& field) {
    return fmt(
        "{} {} NOT NULL DEFAULT {}", quote_name(field.name),
        is_decimal(field) ? fmt("numeric({},{})", field.length, field.decimals) : fmt("varchar({})", field.length),
        value_of({field.name, field.type, field.length}));
  });
  const auto name = [](const SampleField& field) { return quote_name(field.name); };
  const std::string key = fmt("PRIMARY KEY ({})", join(std::span(table.fields).first(table.key_size), ", ", name));
  // SQLite cannot add a key later; PostgreSQL is quicker if it does.
  session.execute(fmt("CREATE TABLE {} ({}{})", quote_name(table.name), columns, is_sqlite ? ", " + key : ""));
  if (table.rows > 0) {
    session.execute(fmt(R"(
        WITH RECURSIVE numbers(n, a, b, c) AS (
          SELECT CAST(0 AS bigint), CAST(48271 AS bigint), CAST(16807 AS bigint), CAST(69621 AS bigint)
          UNION ALL
          SELECT n + 1, a * 48271 % 2147483647, b * 16807 % 2147483647, c * 69621 % 2147483647 FROM numbers WHERE n + 1 < {})
        INSERT INTO {} SELECT {} FROM numbers)",
                        table.rows, quote_name(table.name), join(table.fields, ", ", value_of)));
  }
  if (!is_sqlite) session.execute(fmt("ALTER TABLE {} ADD {}", quote_name(table.name), key));
}

std::vector<SampleTable> dictionary_tables() {
  const auto text = [](const char* name, int length) { return SampleField{name, "CHAR", length}; };
  const SampleField table = text("TABNAME", 30);
  const SampleField source = text("DDLNAME", 40);
  const SampleField active = text("AS4LOCAL", 1);
  const SampleField language = text("DDLANGUAGE", 1);
  return {
      {"DD02L",
       {},
       2,
       0,
       {table, active, text("TABCLASS", 8), text("CLIDEP", 1), text("SQLTAB", 30), text("VIEWREF", 30)}},
      {"DD02T", {}, 3, 0, {table, language, active, text("DDTEXT", 60)}},
      {"DD03L",
       {},
       4,
       0,
       {table, text("FIELDNAME", 30), active, text("POSITION", 4), text("KEYFLAG", 1), text("ROLLNAME", 30),
        text("DOMNAME", 30), text("DATATYPE", 10), text("LENG", 6), text("DECIMALS", 6)}},
      {"DD04L",
       {},
       2,
       0,
       {text("ROLLNAME", 30), active, text("DOMNAME", 30), text("DATATYPE", 10), text("LENG", 6), text("DECIMALS", 6)}},
      {"DD04T", {}, 3, 0, {text("ROLLNAME", 30), language, active, text("DDTEXT", 60)}},
      {"DDDDLSRC", {}, 2, 0, {source, active, text("SOURCE", 4000)}},
      {"DDDDLSRCT", {}, 3, 0, {source, language, active, text("DDTEXT", 60)}},
      {"DDLDEPENDENCY", {}, 3, 0, {source, text("OBJECTNAME", 40), text("STATE", 1), text("OBJECTTYPE", 4)}}};
}

void insert_row(SqlSession& session, const char* table, const Strings& values) {
  session.execute(fmt("INSERT INTO {} VALUES ({})", quote_name(table), join(values, ", ", quote_text)));
}

void store_view(SqlSession& session, const SampleView& view) {
  const std::string name = upper(view.name);
  insert_row(session, "DDDDLSRC",
             {name, "A", fmt("@EndUserText.label: {}\n{}", quote_text(view.text), view.definition)});
  insert_row(session, "DDDDLSRCT", {name, "E", "A", view.text});
  insert_row(session, "DDLDEPENDENCY", {name, name, "A", "STOB"});
}

void describe_table(SqlSession& session, const SampleTable& table) {
  insert_row(session, "DD02L", {table.name, "A", "TRANSP", "X", " ", " "});
  insert_row(session, "DD02T", {table.name, "E", "A", table.text});
  for (std::size_t index = 0; index < table.fields.size(); ++index) {
    const SampleField& field = table.fields[index];
    const std::string element = table.name + "_" + field.name;
    const std::string domain = field.decimals == 7 ? "TZNTSTMPL" : field.name;
    const std::string length = fmt("{:06}", field.length);
    const std::string decimals = fmt("{:06}", field.decimals);
    insert_row(session, "DD03L",
               {table.name, field.name, "A", fmt("{:04}", index + 1), index < table.key_size ? "X" : " ", element,
                domain, field.type, length, decimals});
    insert_row(session, "DD04L", {element, "A", domain, field.type, length, decimals});
    insert_row(session, "DD04T", {element, "E", "A", field.text});
  }
}

}  // namespace

void generate_sample_system(const Endpoint& endpoint, std::int64_t items, const Cancellation& cancellation) {
  const bool is_sqlite = endpoint.system == Endpoint::System::sqlite;
  if (is_sqlite && !std::filesystem::exists(endpoint.address))
    Sqlite(endpoint.address, Sqlite::Mode::create).execute("PRAGMA journal_mode = WAL");
  const auto source = open_source(endpoint, cancellation);
  SqlSession& session = source->session();
  try {
    Transaction transaction(session);
    for (const SampleTable& table : dictionary_tables()) create_table(session, table, is_sqlite);
    for (const SampleTable& table : sample_tables(items)) {
      create_table(session, table, is_sqlite);
      describe_table(session, table);
    }
    for (const SampleView& view : sample_views()) store_view(session, view);
    transaction.commit();
  } catch (const Error& error) {
    throw error.within("cannot make the sample system", "name an empty database");
  }
}

Strings post_sample_changes(const Endpoint& endpoint, const Cancellation& cancellation) {
  const auto source = open_source(endpoint, cancellation);
  SqlSession& session = source->session();
  Transaction transaction(session);
  const std::string last_order = session.value(R"(SELECT max("EBELN") FROM "EKKO")");
  for (
      const std::string& statement : Strings{
          R"(UPDATE "EKPO" SET "MENGE" = 50, "NETWR" = round(50 * "NETPR", 2) WHERE "EBELN" = '4500000001' AND "EBELP" = '00020')",
          R"(UPDATE "EKKO" SET "LASTCHANGEDATETIME" = 20260105093000 WHERE "EBELN" = '4500000001')",
          R"(DELETE FROM "EKPO" WHERE "EBELN" = )" + quote_text(last_order),
          R"(DELETE FROM "EKKO" WHERE "EBELN" = )" + quote_text(last_order),
          R"(INSERT INTO "EKKO" ("MANDT", "EBELN", "BUKRS", "LIFNR", "WAERS", "BEDAT") VALUES ('200', '4800000000', '1000', '0000100007', 'EUR', '20260105'))",
          R"(INSERT INTO "EKPO" ("MANDT", "EBELN", "EBELP", "WERKS", "MENGE", "NETPR", "NETWR") VALUES ('200', '4800000000', '00010', '1000', 12, 9.5, 114))",
          R"(UPDATE "LFA1" SET "SPERR" = 'X' WHERE "MANDT" = '200' AND "LIFNR" = '0000100003')"}) {
    session.execute(statement);
  }
  transaction.commit();
  return {
      "client 100: order 4500000001 has three items; the quantity of one becomes 50, which stamps the header too",
      fmt("client 200: order {} is deleted, order 4800000000 is created and supplier 100003 is blocked", last_order)};
}

}  // namespace spile
