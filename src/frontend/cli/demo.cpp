#include "frontend/cli/demo.h"

#include <fstream>

#include "frontend/cli/console.h"
#include "frontend/cli/reports.h"
#include "frontend/cli/result_printer.h"

namespace spile::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* note_file = "ABOUT-THIS-DEMO.txt";
constexpr const char* sample_query =
    "SELECT EBELN, EBELP, AEDAT, TXZ01, MENGE, NETWR FROM EKPO WHERE EBELN = '4500000001' ORDER BY EBELP";

/// Removes an earlier demo's files, and nothing else.
void prepare_folder(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_empty(folder) && !fs::exists(folder / note_file)) {
    throw Error(fmt("{} is not empty, and not a demo's folder", folder.native()),
                "name a new folder: `spile demo DIR`");
  }
  for (const char* name : {".spile", "erp.sqlite", "erp.sqlite-wal", "erp.sqlite-shm"}) fs::remove_all(folder / name);
  fs::create_directories(folder);
  std::ofstream(folder / note_file)
      << "`spile demo` made erp.sqlite and .spile here, and replaces both when it runs again.\n";
}

std::string shell_word(const std::string& text) {
  return text.find_first_of(" '\"$&;()<>|*?\\`") == std::string::npos ? text
                                                                      : "'" + replace_all(text, "'", "'\\''") + "'";
}

void print_next_steps(const fs::path& folder) {
  const fs::path program = fs::canonical("/proc/self/exe");
  print_line(fmt(R"demo(
Try next:
  cd {}
  export PATH={}:"$PATH"
  spile status
  spile objects sqlite:erp.sqlite purchasing
  spile describe sqlite:erp.sqlite EKPO
  spile cds explain sqlite:erp.sqlite Z_PlantTotal
  spile sql -c "SELECT WERKS, sum(NETWR) FROM EKPO GROUP BY ALL ORDER BY ALL"
  spile sql -c "SELECT * FROM M_REJECTED_VALUES"
  spile replicate sqlite:erp.sqlite EKPO --to duckdb:plant.duckdb --client 100 --where "WERKS = '1000'"
  spile replicate sqlite:erp.sqlite EKKO EKPO --follow
  spile connection add erp sqlite:erp.sqlite && spile serve)demo",
                 shell_word(folder), shell_word(program.parent_path())));
}

}  // namespace

void run_demo(const Invocation& invocation, const Cancellation& cancellation) {
  const fs::path folder = invocation.parameters.value("dir", "spile-demo");
  prepare_folder(folder);
  ResultPrinter results("table");
  Console console(folder / ".spile", cancellation, [&](const Json& event) { results.print(event); });
  Json steps = Json::object();
  const auto step = [&](const char* key, const std::string& title, const std::string& operation,
                        const Json& parameters) {
    if (!invocation.json) print_line(fmt("{}{}. {}", steps.empty() ? "" : "\n", steps.size() + 1, title));
    const Json& result = steps[key] = console.call(operation, parameters);
    if (!invocation.json) print_report(operation, result);
    if (print_failures(result)) throw Error("the demo failed");
  };

  const Json source = {{"source", "sqlite:" + (folder / "erp.sqlite").native()},
                       {"items", invocation.parameters.value("items", default_demo_items)}};
  Json tables = source;
  tables["objects"] = {"EKKO", "EKPO", "LFA1", "MARA", "MAKT"};
  step("generate", "A purchasing system with SAP's tables and dictionary, in two clients", "sample.generate", source);
  step("initial", "The first `spile replicate` makes the triggers and loads the tables into DuckDB", "replicate",
       tables);
  Json views = source;
  views.update({{"objects", {"Z_OrderItem", "Z_OrderItemStamp", "Z_OrderItemSupplier"}}, {"client", "100"}});
  step("views_initial",
       "It finds CDS views in the dictionary: the items alone, and joined to two fields of their header", "replicate",
       views);
  step("changes", "The business goes on", "sample.post", source);
  step("delta", "The next `spile replicate` brings only the changes", "replicate", tables);
  step("views_delta", "A view sends only the rows that differ: all three items only where it shows the stamp",
       "replicate", views);
  step("verify", "`spile verify` compares the copy with the source", "verify", Json::object());
  for (const Json& verdict : steps["verify"]["subscriptions"]) {
    if (!verdict["samples"].empty()) throw Error("the demo's copy differs from its source");
  }
  if (invocation.json) {
    print_json(steps);
    return;
  }
  print_line(fmt("\n{}. `spile sql` shows the changed order, with real dates and exact decimals", steps.size() + 1));
  console.call("sql", {{"sql", sample_query}});
  results.finish();
  print_next_steps(folder);
}

}  // namespace spile::cli
