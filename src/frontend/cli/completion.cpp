#include "frontend/cli/completion.h"

#include <CLI/CLI.hpp>

#include "frontend/cli/terminal.h"

namespace spile::cli {
namespace {

/// CLI11 tells them only in the name of the option's type, as {a,b}.
Strings choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t start = type.find('{');
  return start == std::string::npos ? Strings() : split(type.substr(start + 1, type.find('}') - start - 1), ',');
}

}  // namespace

void print_completions(const CLI::App& program, Strings words) {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  const auto offer = [&](const std::string& candidate, const std::string& help) {
    if (candidate.starts_with(typed)) print_line(fmt("{}\t{}", candidate, help));
  };
  const CLI::App* command = &program;
  const CLI::Option* awaits_value = nullptr;
  for (const std::string& word : words) {
    // Bash makes three words of --name=value.
    if (word == "=" || std::exchange(awaits_value, nullptr) != nullptr) continue;
    if (const CLI::Option* option = word.starts_with('-') ? command->get_option_no_throw(word) : nullptr) {
      if (option->get_items_expected_min() > 0) awaits_value = option;
    } else if (const CLI::App* next = command->get_subcommand_no_throw(word)) {
      command = next;
    }
  }
  if (awaits_value != nullptr) {
    for (const std::string& choice : choices_of(*awaits_value)) offer(choice, {});
  } else if (typed.starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) offer("--" + name, option->get_description());
    }
  } else {
    for (const CLI::App* each : command->get_subcommands({})) offer(each->get_name(), each->get_description());
  }
}

}  // namespace spile::cli
