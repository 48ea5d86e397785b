#pragma once

#include <filesystem>

#include "base/cancellation.h"
#include "protocol/channel.h"

namespace spile::api {

/// `spile restore`. It is no operation of a Session, as the workspace may be too damaged to have an owner.
Json restore(const std::filesystem::path& workspace, const std::filesystem::path& backup,
             const Cancellation& cancellation);

}  // namespace spile::api
