#include "engine/sql/working_folder.h"

namespace spile {
namespace {

Engine::Claim try_working_folder(const std::filesystem::path& folder) {
  static std::mutex mutex;
  static std::weak_ptr<std::filesystem::path> in_use;
  const std::scoped_lock lock(mutex);
  if (const auto shared = in_use.lock()) return *shared == folder ? shared : nullptr;
  std::filesystem::current_path(folder);
  auto claim = std::make_shared<std::filesystem::path>(folder);
  in_use = claim;
  return claim;
}

}  // namespace

Engine::Claim enter_working_folder(const Context& context, bool must_have) {
  for (bool first = true;; first = false) {
    Engine::Claim claim = try_working_folder(context.caller.folder);
    if (claim || !must_have) return claim;
    if (first) context.notify("waiting: this statement names files, and one from another folder is running");
    context.cancellation.sleep(std::chrono::milliseconds(20));
  }
}

}  // namespace spile
