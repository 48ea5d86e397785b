#pragma once

#include <string>

namespace spile::web {

/// Throws, naming the file and the cause, unless a server can use this certificate with this key.
void check_tls_files(const std::string& certificate_file, const std::string& key_file);

}  // namespace spile::web
