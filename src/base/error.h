#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace spile {

enum class ErrorKind : std::uint8_t {
  failed,     ///< The world refused, and will again until someone changes it.
  usage,      ///< The request itself is wrong.
  locked,     ///< Someone else holds a lock: the same request may work in a moment.
  passing,    ///< A lost connection or the like: the same request may work later.
  cancelled,  ///< The user stopped the work.
};

/// What Spile throws. The message names the thing and the cause, the hint the way out. Neither holds a secret.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {}, ErrorKind kind = ErrorKind::failed)
      : std::runtime_error(message), hint_(std::move(hint)), kind_(kind) {}

  [[nodiscard]] const std::string& hint() const { return hint_; }
  [[nodiscard]] ErrorKind kind() const { return kind_; }

  /// The same error as "`context`: cause". `fallback_hint` is used if it has no hint.
  [[nodiscard]] Error within(const std::string& context, const std::string& fallback_hint = {}) const {
    if (kind_ == ErrorKind::cancelled) return *this;
    return Error(context + ": " + what(), hint_.empty() ? fallback_hint : hint_, kind_);
  }

 private:
  std::string hint_;
  ErrorKind kind_;
};

inline Error usage_error(const std::string& message, std::string hint) {
  return Error(message, std::move(hint), ErrorKind::usage);
}

/// Runs clean-up that a later run repeats if it fails now. Returns whether it worked.
template <typename Work>
bool best_effort(const Work& work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace spile
