#include "frontend/sql/line_editor.h"

#include <histedit.h>

#include <atomic>
#include <clocale>
#include <iostream>

namespace spile::sql {
namespace {

constexpr int kept_entries = 1000;

std::atomic<const Cancellation*> interrupt_target = nullptr;

editline* open_editor() {
  // Statements are UTF-8 whatever the locale says, and under another one libedit would drop characters.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("spile", stdin, stderr, stderr);
}

}  // namespace

InterruptScope::InterruptScope(const Cancellation& parent) : cancellation_(parent.child()) {
  interrupt_target = &cancellation_;
}

InterruptScope::~InterruptScope() { interrupt_target = nullptr; }

LineEditor::LineEditor(std::filesystem::path history_file)
    : history_file_(std::move(history_file)), history_(history_init(), history_end), editor_(open_editor(), el_end) {
  HistEvent event;
  ::history(history_.get(), &event, H_SETSIZE, kept_entries);
  ::history(history_.get(), &event, H_SETUNIQUE, 1);
  ::history(history_.get(), &event, H_LOAD, history_file_.c_str());
  el_set(editor_.get(), EL_HIST, ::history, history_.get());
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_SIGNAL, 1);
  el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor_.get(), EL_BIND, "^I", "ed-insert", nullptr);
  el_set(editor_.get(), EL_CLIENTDATA, &prompt_);
  el_set(
      editor_.get(), EL_PROMPT, +[](editline* editor) {
        void* prompt = nullptr;
        el_get(editor, EL_CLIENTDATA, &prompt);
        return static_cast<std::string*>(prompt)->data();
      });

  struct sigaction action{};
  action.sa_handler = [](int) {
    if (const Cancellation* target = interrupt_target) target->request();
  };
  sigaction(SIGINT, &action, &old_action_);
}

LineEditor::~LineEditor() { sigaction(SIGINT, &old_action_, nullptr); }

LineEditor::Input LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  const InterruptScope scope;
  int count = 0;
  if (const char* line = el_gets(editor_.get(), &count)) return {line};
  std::cerr << '\n';
  return {.is_interrupted = scope.cancellation().requested(), .is_end = !scope.cancellation().requested()};
}

void LineEditor::remember(const std::string& entry) {
  if (entry.empty()) return;
  HistEvent event;
  ::history(history_.get(), &event, H_ENTER, entry.c_str());
  ::history(history_.get(), &event, H_SAVE, history_file_.c_str());
}

}  // namespace spile::sql
