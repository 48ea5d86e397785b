#pragma once

#include "base/text.h"

namespace CLI {
class App;
}

namespace spile::cli {

/// For the scripts in packaging/completion/: prints what may stand in place of the last of `words`, which are those
/// after `spile`. Each line has a candidate, a tab and its help. Where it prints nothing, the shell offers files.
void print_completions(const CLI::App& program, Strings words);

}  // namespace spile::cli
