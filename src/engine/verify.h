#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/job.h"

namespace spile {

struct Verdict {
  struct Sample {
    std::string key;
    std::string problem;
  };

  std::string name;
  std::int64_t rows = 0;  ///< In the source.
  std::int64_t missing = 0;
  std::int64_t extra = 0;
  std::int64_t different = 0;
  std::int64_t pending = 0;  ///< Keys that differ, but whose changes are on their way.
  std::vector<Sample> samples;
  bool repaired = false;
  std::optional<Error> error;

  [[nodiscard]] std::int64_t differences() const { return missing + extra + different; }
};

struct VerifyRequest {
  Strings names;  ///< Empty for all subscriptions.
  std::string where;
  bool repair = false;
  Limits limits;
};

/// Compares targets with their sources while both are in use.
///
/// The target is read at its position, the source later. A drain afterwards brings every key that changed in between,
/// and only those can differ without a fault.
std::vector<Verdict> verify(Run& run, const VerifyRequest& request);

}  // namespace spile
