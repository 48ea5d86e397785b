#include "base/installation.h"

#include <dlfcn.h>
#include <duckdb.h>

#include <cstdlib>

namespace spile {

std::filesystem::path installed_file(const std::filesystem::path& name) {
  Dl_info library{};
  dladdr(duckdb_library_version(), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path() / name;
}

void locate_library_files() {
  setenv("SSL_CERT_FILE", installed_file("ssl/cacert.pem").c_str(), 0);
  setenv("TERMINFO_DIRS", installed_file("share/terminfo").c_str(), 0);
}

}  // namespace spile
