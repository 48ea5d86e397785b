#pragma once

#include <filesystem>
#include <mutex>
#include <string>

namespace spile {

/// Encrypts what the catalog stores of connections, with a key in a file that only its owner can read. Any thread may
/// call it.
class Secrets {
 public:
  explicit Secrets(std::filesystem::path key_file) : key_file_(std::move(key_file)) {}

  /// Makes the key if there is none.
  std::string seal(const std::string& text);
  std::string open(const std::string& sealed);

 private:
  std::string key(bool create);

  std::filesystem::path key_file_;
  std::mutex mutex_;
};

}  // namespace spile
