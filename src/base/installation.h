#pragma once

#include <filesystem>

namespace spile {

/// A file that comes with Spile's libraries, such as "ssl/cacert.pem". A checkout's environment, a conda environment
/// and the archive all have the same layout.
std::filesystem::path installed_file(const std::filesystem::path& name);

/// The paths that are compiled into the libraries do not move with an unpacked archive. This sets the variables that
/// override them, unless the user has. Call it before there are threads.
void locate_library_files();

}  // namespace spile
