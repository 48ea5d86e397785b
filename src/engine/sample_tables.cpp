#include "engine/sample_tables.h"

#include "base/text.h"

namespace spile {
namespace {

constexpr std::int64_t suppliers = 500;
constexpr std::int64_t materials = 5000;

std::string padded(const std::string& number, int digits) {
  return fmt("substr(CAST(1{} + ({}) AS text), 2)", std::string(digits, '0'), number);
}

std::string one_of(const std::string& number, const Strings& texts) {
  std::string sql = fmt("CASE ({}) % {}", number, texts.size());
  for (std::size_t index = 0; index < texts.size(); ++index)
    sql += fmt(" WHEN {} THEN {}", index, quote_text(texts[index]));
  return sql + " END";
}

/// The date that is about `days` days into 2022, in months of 28 days.
std::string day(const std::string& days) {
  return fmt("CAST(20220101 + ({0}) / 336 % 4 * 10000 + ({0}) / 28 % 12 * 100 + ({0}) % 28 AS text)", days);
}

/// The first half of the rows belongs to the client 100.
std::string client(const std::string& number, std::int64_t rows) {
  return fmt("CASE WHEN {} < {} THEN '100' ELSE '200' END", number, (rows + 1) / 2);
}

std::string order_number(const std::string& order) { return padded("4500000000 + " + order, 10); }
std::string company(const std::string& order) { return one_of(order, {"1000", "2000", "1000"}); }
std::string material_number(const std::string& material) { return padded("100000 + " + material, 18); }
std::string material_group(const std::string& material) { return "'L' || " + padded(material + " % 60", 3); }
std::string unit(const std::string& material) { return one_of(material, {"ST", "ST", "ST", "KG", "M", "L", "ST"}); }

std::string material_text(const std::string& material) {
  return fmt("{} || ' ' || {} || ', size ' || CAST({} / 35 AS text)",
             one_of(material, {"Steel", "Brass", "Rubber", "Aluminium", "Nylon"}),
             one_of(material, {"bolt", "bearing", "gasket", "valve", "pipe", "housing", "spring"}), material);
}

SampleTable headers(std::int64_t orders) {
  return {
      "EKKO",
      "Purchasing document header",
      2,
      orders,
      {
          {"MANDT", "CLNT", 3, 0, "Client", client("n", orders)},
          {"EBELN", "CHAR", 10, 0, "Purchasing document", order_number("n")},
          {"BUKRS", "CHAR", 4, 0, "Company code", company("n")},
          {"BSTYP", "CHAR", 1, 0, "Document category", "'F'"},
          {"BSART", "CHAR", 4, 0, "Document type", one_of("a", {"NB", "NB", "NB", "UB", "FO"})},
          {"BSAKZ", "CHAR", 1, 0, "Control indicator"},
          {"LOEKZ", "CHAR", 1, 0, "Deletion indicator"},
          {"STATU", "CHAR", 1, 0, "Status", "'9'"},
          {"AEDAT", "DATS", 8, 0, "Created on", day("n / 40")},
          {"ERNAM", "CHAR", 12, 0, "Created by", "'BUYER' || " + padded("b % 40", 2)},
          {"PINCR", "NUMC", 5, 0, "Item number interval", "'00010'"},
          {"LPONR", "NUMC", 5, 0, "Last item number",
           "CASE n WHEN 0 THEN '00050' WHEN 1 THEN '00030' ELSE '00040' END"},
          {"LIFNR", "CHAR", 10, 0, "Supplier", padded(fmt("100000 + c % {}", suppliers), 10)},
          {"SPRAS", "LANG", 1, 0, "Language", one_of("c", {"E", "D"})},
          {"ZTERM", "CHAR", 4, 0, "Terms of payment", one_of("b", {"0001", "0002", "NT30"})},
          {"ZBD1T", "DEC", 3, 0, "Days for the first cash discount", "14"},
          {"ZBD2T", "DEC", 3, 0, "Days for the second cash discount", "30"},
          {"ZBD3T", "DEC", 3, 0, "Days until due", "45"},
          {"ZBD1P", "DEC", 5, 3, "First cash discount in percent", "3"},
          {"ZBD2P", "DEC", 5, 3, "Second cash discount in percent", "2"},
          {"EKORG", "CHAR", 4, 0, "Purchasing organization", company("n")},
          {"EKGRP", "CHAR", 3, 0, "Purchasing group", padded("1 + a % 12", 3)},
          {"WAERS", "CUKY", 5, 0, "Currency", one_of("n", {"EUR", "USD", "EUR"})},
          {"WKURS", "DEC", 9, 5, "Exchange rate", "CASE n % 3 WHEN 1 THEN (90000 + a % 5000) / 100000.0 ELSE 1 END"},
          {"KUFIX", "CHAR", 1, 0, "Exchange rate is fixed"},
          {"BEDAT", "DATS", 8, 0, "Document date", day("n / 40")},
          {"KDATB", "DATS", 8, 0, "Start of validity"},
          {"KDATE", "DATS", 8, 0, "End of validity"},
          {"BWBDT", "DATS", 8, 0, "Closing date for applications"},
          {"ANGDT", "DATS", 8, 0, "Deadline for quotations"},
          {"BNDDT", "DATS", 8, 0, "Quotation binding until"},
          {"GWLDT", "DATS", 8, 0, "Warranty date", "CASE WHEN n = 7 THEN '20230231' ELSE '00000000' END"},
          {"AUSNR", "CHAR", 10, 0, "Bid invitation"},
          {"ANGNR", "CHAR", 10, 0, "Quotation"},
          {"IHRAN", "DATS", 8, 0, "Quotation submitted on"},
          {"IHREZ", "CHAR", 12, 0, "Supplier's reference", "'REF-' || " + padded("b % 1000000", 6)},
          {"VERKF", "CHAR", 30, 0, "Supplier's salesperson"},
          {"LASTCHANGEDATETIME", "DEC", 21, 7, "Time of the last change",
           fmt("CAST({} AS bigint) * 1000000 + 80000", day("n / 40"))},
      }};
}

SampleTable order_items(std::int64_t items, std::int64_t orders) {
  const std::string material = fmt("a % {}", materials);
  // Orders have four items, but for the first with five, so that the second has three.
  const std::string order = "CASE n WHEN 4 THEN 0 ELSE n / 4 END";
  const std::string place = "CASE WHEN n < 8 THEN n % 5 ELSE n % 4 END";
  return {"EKPO",
          "Purchasing document item",
          3,
          items,
          {
              {"MANDT", "CLNT", 3, 0, "Client", client(order, orders)},
              {"EBELN", "CHAR", 10, 0, "Purchasing document", order_number(order)},
              {"EBELP", "NUMC", 5, 0, "Item", padded("10 + 10 * " + place, 5)},
              {"LOEKZ", "CHAR", 1, 0, "Deletion indicator", "CASE WHEN b % 50 = 0 THEN 'L' ELSE ' ' END"},
              {"STATU", "CHAR", 1, 0, "Status"},
              {"AEDAT", "DATS", 8, 0, "Changed on", day("n / 160 + c % 20")},
              {"TXZ01", "CHAR", 40, 0, "Short text", material_text(material)},
              {"MATNR", "CHAR", 18, 0, "Material", material_number(material)},
              {"EMATN", "CHAR", 18, 0, "Manufacturer's material", material_number(material)},
              {"BUKRS", "CHAR", 4, 0, "Company code", company(order)},
              {"WERKS", "CHAR", 4, 0, "Plant", one_of("b", {"1000", "1100", "2000", "3000"})},
              {"LGORT", "CHAR", 4, 0, "Storage location", padded("1 + c % 5", 4)},
              {"BEDNR", "CHAR", 10, 0, "Requirement tracking number",
               fmt("CASE WHEN c % 4 = 0 THEN 'R' || {} ELSE ' ' END", padded("b % 10000000", 7))},
              {"MATKL", "CHAR", 9, 0, "Material group", material_group(material)},
              {"INFNR", "CHAR", 10, 0, "Purchasing info record", padded("5300000000 + c % 200000", 10)},
              {"IDNLF", "CHAR", 35, 0, "Supplier's material number",
               fmt("CASE WHEN b % 3 = 0 THEN 'SUP-' || {} ELSE ' ' END", padded("c % 100000000", 8))},
              {"KTMNG", "QUAN", 13, 3, "Target quantity"},
              {"MENGE", "QUAN", 13, 3, "Order quantity", "1 + b % 500"},
              {"MEINS", "UNIT", 3, 0, "Order unit", unit(material)},
              {"BPRME", "UNIT", 3, 0, "Order price unit", unit(material)},
              {"BPUMZ", "DEC", 5, 0, "Numerator of the price unit", "1"},
              {"BPUMN", "DEC", 5, 0, "Denominator of the price unit", "1"},
              {"UMREZ", "DEC", 5, 0, "Numerator of the base unit", "1"},
              {"UMREN", "DEC", 5, 0, "Denominator of the base unit", "1"},
              {"NETPR", "CURR", 11, 2, "Net price", "(50 + c % 99950) / 100.0"},
              {"PEINH", "DEC", 5, 0, "Price unit", "1"},
              {"NETWR", "CURR", 13, 2, "Net value", "(1 + b % 500) * (50 + c % 99950) / 100.0"},
              {"BRTWR", "CURR", 13, 2, "Gross value", "(1 + b % 500) * (50 + c % 99950) * 119 / 100 / 100.0"},
              {"AGDAT", "DATS", 8, 0, "Deadline for quotations"},
              {"WEBAZ", "DEC", 3, 0, "Days to process the goods receipt", "c % 4"},
              {"MWSKZ", "CHAR", 2, 0, "Tax code", one_of("c", {"V1", "V1", "V2", "V0"})},
              {"BONUS", "CHAR", 2, 0, "Settlement group"},
              {"INSMK", "CHAR", 1, 0, "Stock type", one_of("b", {" ", " ", " ", " ", "X"})},
              {"SPINF", "CHAR", 1, 0, "Info record is updated"},
              {"PRSDR", "CHAR", 1, 0, "Price is printed", "'X'"},
              {"SCHPR", "CHAR", 1, 0, "Price is estimated"},
              {"PSTYP", "CHAR", 1, 0, "Item category", one_of("c", {"0", "0", "0", "3", "7"})},
              {"KNTTP", "CHAR", 1, 0, "Account assignment category", one_of("b", {" ", " ", "K"})},
              {"ELIKZ", "CHAR", 1, 0, "Delivery is complete", one_of("a", {"X", "X", " "})},
              {"PRDAT", "DATS", 8, 0, "Date of pricing", day("n / 160")},
          }};
}

SampleTable supplier_master() {
  return {"LFA1",
          "Supplier master",
          2,
          2 * suppliers,
          {
              {"MANDT", "CLNT", 3, 0, "Client", client("n", 2 * suppliers)},
              {"LIFNR", "CHAR", 10, 0, "Supplier", padded(fmt("100000 + n % {}", suppliers), 10)},
              {"LAND1", "CHAR", 3, 0, "Country", one_of("a", {"DE", "US", "FR", "JP"})},
              {"NAME1", "CHAR", 35, 0, "Name", fmt("'Supplier ' || {}", padded(fmt("n % {}", suppliers), 4))},
              {"ORT01", "CHAR", 35, 0, "City", one_of("a", {"München", "Chicago", "Lyon", "大阪"})},
              {"ERDAT", "DATS", 8, 0, "Created on", day("b % 300")},
              {"SPERR", "CHAR", 1, 0, "Posting block"},
          }};
}

SampleTable material_master(const std::string& own_material) {
  return {"MARA",
          "General material data",
          2,
          2 * materials,
          {
              {"MANDT", "CLNT", 3, 0, "Client", client("n", 2 * materials)},
              {"MATNR", "CHAR", 18, 0, "Material", material_number(own_material)},
              {"ERSDA", "DATS", 8, 0, "Created on", day("b % 300")},
              {"MTART", "CHAR", 4, 0, "Material type", one_of("a", {"ROH", "HALB", "HAWA"})},
              {"MATKL", "CHAR", 9, 0, "Material group", material_group(own_material)},
              {"MEINS", "UNIT", 3, 0, "Base unit", unit(own_material)},
              {"BRGEW", "QUAN", 13, 3, "Gross weight", "(1 + c % 50000) / 1000.0"},
              {"GEWEI", "UNIT", 3, 0, "Unit of weight", "'KG'"},
          }};
}

SampleTable material_texts(const std::string& own_material) {
  return {"MAKT",
          "Material descriptions",
          3,
          2 * materials,
          {
              {"MANDT", "CLNT", 3, 0, "Client", client("n", 2 * materials)},
              {"MATNR", "CHAR", 18, 0, "Material", material_number(own_material)},
              {"SPRAS", "LANG", 1, 0, "Language", "'E'"},
              {"MAKTX", "CHAR", 40, 0, "Material description", material_text(own_material)},
          }};
}

}  // namespace

std::vector<SampleTable> sample_tables(std::int64_t items) {
  const std::int64_t orders = (items + 3) / 4;
  const std::string own_material = fmt("n % {}", materials);
  return {headers(orders), order_items(items, orders), supplier_master(), material_master(own_material),
          material_texts(own_material)};
}

std::vector<SampleView> sample_views() {
  const std::string annotations = "@Analytics.dataExtraction.enabled: true\n";
  const auto joined = [&](const char* name, const char* text, const char* element) {
    return SampleView{name, text,
                      fmt(R"({}define view entity {} as select from Z_OrderItem as item
  left outer to one join ekko as header on header.ebeln = item.PurchaseOrder
{{
  key item.PurchaseOrder,
  key item.Item,
  item.Quantity,
  {}
}})",
                          annotations, name, element)};
  };
  return {{"Z_OrderItem", "Purchasing: order items", annotations + R"(define view entity Z_OrderItem as select from ekpo
{
  key ebeln as PurchaseOrder,
  key ebelp as Item,
  cast(werks as ekpo_werks preserving type) as Plant,
  menge as Quantity,
  netwr as NetValue
})"},
          joined("Z_OrderItemStamp", "Purchasing: order items with their header's time stamp",
                 "header.lastchangedatetime as OrderChangedAt"),
          joined("Z_OrderItemSupplier", "Purchasing: order items with their supplier", "header.lifnr as Supplier"),
          {"Z_PlantTotal", "Purchasing: number of items by plant",
           R"(define view entity Z_PlantTotal as select from Z_OrderItem
{
  key Plant,
  count(*) as Items,
  max(Quantity) as LargestQuantity
}
group by Plant)"}};
}

}  // namespace spile
