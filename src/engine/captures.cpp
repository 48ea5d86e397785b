#include "engine/captures.h"

#include <algorithm>

#include "engine/drain.h"

namespace spile {
namespace {

bool is_named(const CaptureInfo& info, const std::string& typed) {
  return same_name(info.capture.table.name, typed) || same_name(info.capture.table.display(), typed);
}

}  // namespace

std::vector<CaptureInfo> list_captures(SourceLink& link) {
  Capturer& capturer = link.source().capturer();
  std::vector<CaptureInfo> result;
  for (const Home& home : capturer.homes()) {
    const bool own = home.workspace_id == link.run().catalog().workspace_id();
    try {
      const std::string path = capturer.marker(home).workspace_path;
      for (const InstalledCapture& capture : capturer.installed(home)) {
        const auto rows = capturer.log_rows(home, capture.name);
        result.push_back(
            {home, path, own, capture, rows, rows && capturer.has_triggers(home, capture.name) ? "active" : "broken"});
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failed) throw;
      result.push_back({.home = home, .own = own, .state = "unreadable"});
    }
  }
  return result;
}

std::vector<CaptureInfo> remove_captures(SourceLink& link, const Strings& objects, const std::string& owner) {
  Catalog& catalog = link.run().catalog();
  const std::string workspace_id = owner.empty() ? catalog.workspace_id() : owner;
  const auto lock = link.lock();
  Capturer& capturer = link.source().capturer();
  const std::vector<Home> homes = capturer.homes();
  const auto home = std::ranges::find(homes, workspace_id, &Home::workspace_id);
  if (home == homes.end()) {
    if (homes.empty() && owner.empty() && objects.empty()) return {};
    throw Error(fmt("the source has no captures of {}", owner.empty() ? "this workspace" : "the workspace " + owner),
                "`spile capture list SOURCE` shows the workspaces that have some; name one with --owner");
  }
  // This refuses a newer format, which list_captures() only calls unreadable.
  std::ignore = capturer.marker(*home);
  std::vector<CaptureInfo> chosen = list_captures(link);
  std::erase_if(chosen, [&](const CaptureInfo& info) {
    const auto names_it = [&](const std::string& typed) { return is_named(info, typed); };
    return info.home.workspace_id != workspace_id || (!objects.empty() && std::ranges::none_of(objects, names_it));
  });
  for (const std::string& typed : objects) {
    if (std::ranges::any_of(chosen, [&](const CaptureInfo& info) { return is_named(info, typed); })) continue;
    throw Error(fmt("there is no capture of {}", typed), "`spile capture list SOURCE` shows those that there are");
  }

  // A copy of a source has captures with the same names as the original's.
  const bool known = workspace_id == catalog.workspace_id() && !link.id().empty();
  if (known) std::ignore = link.mismatch();
  for (const CaptureInfo& info : chosen) {
    if (const auto queue = known ? catalog.find<Queue>(info.capture.name) : std::nullopt) check_may_touch(link, *queue);
  }
  for (const CaptureInfo& info : chosen) {
    if (known && catalog.find<Queue>(info.capture.name))
      catalog.update<Queue>(info.capture.name, [](Queue& queue) { queue.removed = true; });
    capturer.remove(*home, info.capture.name);
  }
  if (capturer.installed(*home).empty()) {
    if (known) catalog.update<SourceRecord>(link.id(), [](SourceRecord& record) { record.has_marker = false; });
    capturer.remove_home(*home);
  }
  return chosen;
}

}  // namespace spile
