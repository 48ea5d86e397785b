#include "engine/flow/mappings.h"

#include <algorithm>
#include <ranges>

#include "engine/expressions.h"
#include "engine/flow/keyed_hash.h"
#include "engine/job.h"
#include "engine/objects.h"
#include "engine/transform.h"

namespace spile::flow {
namespace {

constexpr int hash_digits = 64;
constexpr int max_decimal_digits = 38;
/// Amounts are stored with two decimals, and TCURX allows a currency from none to five.
constexpr int max_currency_decimals = 5;

Type parse_type(const Entry& entry) {
  static const std::map<std::string, Kind> kinds = {
      {"text", Kind::text},          {"varchar", Kind::text},    {"smallint", Kind::int16},  {"integer", Kind::int32},
      {"int", Kind::int32},          {"bigint", Kind::int64},    {"decimal", Kind::decimal}, {"numeric", Kind::decimal},
      {"double", Kind::float64},     {"boolean", Kind::boolean}, {"date", Kind::date},       {"time", Kind::time},
      {"timestamp", Kind::timestamp}};
  const std::string text = lower(replace_all(entry.text, " ", ""));
  const std::string name = text.substr(0, text.find('('));
  if (!kinds.contains(name)) {
    const Strings names(std::from_range, std::views::keys(kinds));
    const auto near = nearest(name, names);
    throw entry.mistake("there is no type " + name,
                        near ? fmt("did you mean {}?", *near) : "write one of " + join(names, ", "));
  }
  const Kind kind = kinds.at(name);
  if (name == text && kind != Kind::decimal) return Type::of(kind);
  std::vector<int> sizes;
  for (const std::string& size :
       text.ends_with(')') ? split(text.substr(name.size() + 1, text.size() - name.size() - 2), ',') : Strings())
    sizes.push_back(size.size() < 8 ? static_cast<int>(parse_integer(size).value_or(-1)) : -1);
  if (kind == Kind::text && sizes.size() == 1 && sizes[0] > 0) return Type::text(sizes[0]);
  if (sizes.size() == 1) sizes.push_back(0);
  if (kind == Kind::decimal && sizes.size() == 2 && sizes[0] > 0 && sizes[0] <= max_decimal_digits && sizes[1] >= 0 &&
      sizes[1] <= sizes[0])
    return Type::decimal(sizes[0], sizes[1]);
  throw entry.mistake(
      "cannot read the type " + entry.text,
      R"x(only text(LENGTH) and "decimal(DIGITS,DECIMALS)" have sizes, and a decimal has at most 38 digits)x");
}

const Column& column_named(const Entry& name, const Table& table) {
  const Column* column = nullptr;
  name.blame([&] { column = &require_column(table.columns, name.text, table.name.display()); });
  return *column;
}

std::string without_zeros(const std::string& value) {
  return fmt(R"(regexp_replace({}, '^0+([0-9]+)$', '\1'))", value);
}

std::string alpha_sql(const Entry& alpha, const Column& column, const Table& table) {
  const Type type = replicated_type(table, column);
  const bool in_key = contains(table.key, column.name);
  if (type.kind != Kind::text || (type.precision == 0 && (in_key || alpha.text == "in")))
    throw alpha.mistake(fmt("ALPHA needs a text of a known length, and {} is {}", column.name, type.display()),
                        "use an expression instead");
  if (in_key && alpha.text == "in") {
    throw alpha.mistake(fmt("adding zeros to the key column {} could make one key of two", column.name),
                        "list the column as it is, and before that one");
  }
  const std::string value = quote_name(column.name);
  const std::string is_short = fmt("regexp_full_match({0}, '[0-9]+') AND length({0}) < {1}", value, type.precision);
  if (alpha.text == "in")
    return fmt("CASE WHEN {} THEN lpad({}, {}, '0') ELSE {} END", is_short, value, type.precision, value);
  if (!in_key) return without_zeros(value);
  const std::string failure =
      duck::fail_sql(fmt("concat({}, {}, ', which ALPHA would merge with the same number in full')",
                         quote_text(fmt("the key column {} holds ", column.name)), value),
                     "correct the row, or map the key column as it is");
  return fmt("CASE WHEN {} THEN {} ELSE {} END", is_short, failure, without_zeros(value));
}

/// `value` in a notation that the check for its new type accepts, where SAP has another.
std::string retyping_sql(const std::string& value, const Column& column, const Table& table, const Type& to) {
  const Type from = replicated_type(table, column);
  const bool in_key = contains(table.key, column.name);
  // Only where all values have one length do they stay distinct without their zeros.
  if (from.kind == Kind::text && to.is_numeric() && (!in_key || column.abap_type == "NUMC"))
    return fmt("nullif({}, '')", without_zeros(value));
  if (from.kind == Kind::text && to.kind == Kind::date && column.conversion <= Conversion::abap_text && !in_key)
    return fmt(R"(regexp_replace(nullif(nullif(rtrim({}), ''), '00000000'), '^(\d{{4}})(\d\d)(\d\d)$', '\1-\2-\3'))",
               value);
  if (from.kind != Kind::decimal || from.scale == 0 || to.kind != Kind::timestamp || in_key) return value;
  return fmt("abap_timestamp(CAST(trunc({0}) AS BIGINT)) + to_microseconds(CAST(trunc({0} % 1 * 1000000) AS BIGINT))",
             value);
}

bool is_star(const Entry& column) { return column.at("name").text == "*"; }

}  // namespace

std::string Mapper::shift_sql(const Entry& currency, const Column& amount, const Table& table) {
  if (amount.type.kind != Kind::decimal || contains(table.key, amount.name))
    throw currency.mistake(fmt("{} is no amount", amount.name), "shift a decimal column that is not in the key");
  const std::string code = quote_name(column_named(currency, table).name);
  if (!currency_decimals_) {
    currency.blame([&] {
      dictionary::Dictionary dictionary(source_.source());
      const Table tcurx = source_.source().describe(dictionary.resolve("TCURX").at(0));
      const Columns columns = {require_column(tcurx.columns, "CURRKEY", "TCURX"),
                               require_column(tcurx.columns, "CURRDEC", "TCURX")};
      currency_decimals_ = source_.source().session().query(
          fmt("SELECT {} FROM {} ORDER BY 1", name_list(columns), tcurx.name.quoted()));
    });
  }
  std::string cases;
  for (const Strings& row : currency_decimals_.value_or(Rows())) {
    const std::int64_t decimals = parse_integer(trim(row[1])).value_or(-1);
    if (decimals < 0 || decimals > max_currency_decimals)
      throw currency.mistake(fmt("TCURX gives {} '{}' decimals", row[0], row[1]), "correct it: a currency has 0 to 5");
    cases += fmt(" WHEN {} THEN {}", quote_text(trim(row[0])), 2 - decimals);
  }
  return fmt("CAST(abap_shift(CAST({} AS VARCHAR), CASE rtrim({}) WHEN '' THEN 0{} ELSE 0 END) AS DECIMAL({}, {}))",
             quote_name(amount.name), code, cases,
             std::min(amount.type.precision + max_currency_decimals, max_decimal_digits),
             amount.type.scale + max_currency_decimals - 2);
}

void Mapper::read_column(const Entry& column, const Table& table, Output& output) {
  const Entry* from = column.find("from");
  const Column& source = column_named(from == nullptr ? column.at("name") : *from, table);
  if (from == nullptr) output.name = source.name;
  output.sql = quote_name(source.name);
  output.reads = {source.name};
  if (contains(table.key, source.name)) output.key_column = source.name;
  output.label = "mapped from " + source.name;
  if (const Entry* alpha = column.find("alpha")) output.sql = alpha_sql(*alpha, source, table);
  if (const Entry* currency = column.find("currency")) output.sql = shift_sql(*currency, source, table);
  if (column.text_of("hash") != "true") output.sql = retyping_sql(output.sql, source, table, output.cast);
}

Output Mapper::output_of(const Entry& column, const Table& table) {
  Output output{.name = column.at("name").text};
  if (const Entry* type = column.find("type")) output.cast = parse_type(*type);
  if (const Entry* expression = column.find("expression")) {
    expression->blame([&] { output.sql = checked_expression(source_.run().duckdb(), expression->text, table); });
  } else if (const auto value = column.text_of("value")) {
    output.sql = quote_text(*value);
    output.label = "constant " + output.name;
  } else {
    read_column(column, table, output);
  }
  if (column.text_of("hash") == "true") {
    if (hash_key_id_.empty())
      throw column.at("hash").mistake("the flow has no key to hash with", "add hash_key: ${VARIABLE} at its top");
    if (output.cast.kind == Kind::unsupported) output.cast = Type::text(hash_digits);
    if (!output.cast.holds(Type::text(hash_digits)))
      throw column.at("type").mistake("a hash is a text(64)", "leave the type out");
    output.sql = keyed_hash_sql(hash_key_id_, output.sql);
    output.label = "hashed into " + output.name;
  }
  return output;
}

void Mapper::map(const Entry& object, const Table& table, Definition& definition) {
  const std::vector<Entry>& columns = object.items_of("columns");
  Strings taken;
  for (const Entry& name : object.items_of("exclude")) {
    taken.push_back(column_named(name, table).name);
    if (contains(table.key, taken.back()))
      throw name.mistake(fmt("{} is in the key", taken.back()),
                         "a target needs the whole key; `hash: true` hides its values");
  }
  const Strings excluded = taken;
  if (excluded.empty() &&
      std::ranges::all_of(columns, [](const Entry& each) { return is_star(each) && each.children.size() == 1; }))
    return;

  Definition mapped{.stored_types = definition.stored_types};
  std::vector<Output> outputs;
  std::optional<std::ptrdiff_t> star = columns.empty() ? std::optional(0) : std::nullopt;
  for (const Entry& column : columns) {
    if (is_star(column)) {
      if (star || column.children.size() > 1)
        throw column.mistake("* stands once, and alone", "name the columns that are to be mapped");
      star = std::ssize(outputs);
      continue;
    }
    Table keyed = table;
    // Where a key column comes twice, the first is the key.
    std::erase_if(keyed.key, [&](const std::string& name) {
      return column.find("alpha") != nullptr && std::ranges::contains(outputs, name, &Output::key_column);
    });
    mapped.outputs = {output_of(column, keyed)};
    const Strings own = mapped.outputs[0].reads;
    if (!own.empty() && contains(excluded, own[0]))
      throw column.mistake(own[0] + " is both listed and excluded", "remove one of the two");
    column.blame([&] { bind_expressions(source_.run().duckdb(), mapped, table); });
    const Output& output = mapped.outputs[0];
    if (std::ranges::any_of(outputs, [&](const Output& each) { return same_name(each.name, output.name); }))
      throw column.mistake(fmt("the target would have two columns {}", output.name), "give one of them another name");
    taken.append_range(column.text_of("hash") == "true" ? output.reads : own);
    if (const Column* replaced = match_column(table.columns, output.name)) taken.push_back(replaced->name);
    outputs.push_back(output);
  }
  for (const Column& column : std::views::reverse(table.columns)) {
    if (star && !contains(taken, column.name))
      outputs.insert(outputs.begin() + *star,
                     {.sql = quote_name(column.name), .name = column.name, .reads = {column.name}});
  }
  for (const Output& output : outputs) add_missing(definition.columns, output.reads);
  if (definition.columns.empty()) definition.columns = table.key;
  const auto is_plain = [](const Output& each) {
    return each.bound.empty() && each.name == each.reads[0] && each.cast.kind == Kind::unsupported;
  };
  if (!std::ranges::all_of(outputs, is_plain)) definition.outputs = std::move(outputs);
}

void Mapper::check_constants(const Entry& object, const Plan& plan) {
  for (const Entry& column : object.items_of("columns")) {
    const Entry* value = column.find("value");
    if (value == nullptr || column.text_of("hash") == "true") continue;
    const auto mapping = std::ranges::find_if(
        plan.mappings, [&](const Mapping& each) { return same_name(each.target.name, column.at("name").text); });
    const Plan alone{.table = plan.table, .reads = plan.reads, .mappings = {*mapping}};
    if (!own_failure([&] { source_.run().duckdb().query(rows_sql(alone, null_rows(alone, 1))); })) continue;
    throw value->mistake(fmt("'{}' is no {}", value->text, mapping->target.type.display()),
                         "correct the value or its type");
  }
}

}  // namespace spile::flow
