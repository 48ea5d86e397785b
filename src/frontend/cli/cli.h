#pragma once

namespace spile::cli {

/// The whole program. Returns its exit status.
int run(int argument_count, char** arguments);

}  // namespace spile::cli
