#pragma once

#include <csignal>
#include <filesystem>
#include <memory>
#include <string>

#include "base/cancellation.h"

struct editline;
struct history;

namespace spile::sql {

/// While it lives, Ctrl-C requests a cancellation of its own instead of ending the command. Only one at a time.
class InterruptScope {
 public:
  explicit InterruptScope(const Cancellation& parent = {});
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }

 private:
  Cancellation cancellation_;
};

/// Reads lines from the terminal, with editing and a history. While it lives, Ctrl-C does not end the process. Make it
/// before any other thread starts: it sets the locale.
class LineEditor {
 public:
  struct Input {
    std::string line;  ///< With its line break.
    bool is_interrupted = false;
    bool is_end = false;
  };

  explicit LineEditor(std::filesystem::path history_file);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  Input read(std::string prompt);
  /// Adds to the history, and to its file if the folder exists.
  void remember(const std::string& entry);

 private:
  std::filesystem::path history_file_;
  std::string prompt_;
  std::unique_ptr<struct history, void (*)(struct history*)> history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;
  struct sigaction old_action_{};
};

}  // namespace spile::sql
