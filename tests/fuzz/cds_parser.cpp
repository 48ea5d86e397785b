// A libFuzzer entry: any text is either summarized or refused with an Error that says where.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "cds/compile.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    spile::cds::summarize({"input", std::string(data, data + size)});
  } catch (const spile::Error& error) {
    const std::string_view message = error.what();
    if (!message.starts_with("input:") || !message.ends_with('^')) std::abort();
  }
  return 0;
}
