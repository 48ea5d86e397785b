#include "api/maintenance.h"

#include <array>
#include <nlohmann/json.hpp>

#include "api/restore.h"
#include "engine/backup.h"
#include "engine/compaction.h"

namespace spile::api {
namespace {

constexpr auto maintenance = std::to_array<Operation>({
    {"backup", false,
     [](Run& run, const Json& parameters, const OnEvent&) {
       const auto folder = run.context().caller.folder / parameters.at("folder").get<std::string>();
       return Json{{"folder", folder.native()}, {"bytes", back_up(run, folder)}};
     }},
    {"compact", false, [](Run& run, const Json&, const OnEvent&) { return Json{{"bytes", compact_now(run)}}; }},
});

}  // namespace

std::span<const Operation> maintenance_operations() { return maintenance; }

Json restore(const std::filesystem::path& workspace, const std::filesystem::path& backup,
             const Cancellation& cancellation) {
  const Restored restored = spile::restore(std::filesystem::absolute(workspace), backup, cancellation);
  return {{"made_at", restored.made_at},
          {"replaced", restored.replaced.empty() ? Json() : Json(restored.replaced.native())}};
}

}  // namespace spile::api
