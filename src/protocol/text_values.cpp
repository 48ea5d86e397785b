#include "protocol/text_values.h"

#include <cstring>
#include <limits>
#include <utility>

#include "base/error.h"

namespace spile {
namespace {

constexpr std::uint32_t null_length = std::numeric_limits<std::uint32_t>::max();

std::span<const std::uint8_t> take_bytes(std::span<const std::uint8_t>& block, std::size_t count) {
  if (count > block.size()) throw Error("the process that owns the workspace sent a broken result");
  return std::exchange(block, block.subspan(count)).first(count);
}

}  // namespace

void append_text_values(std::vector<std::uint8_t>& block, const Batch& batch, std::size_t row) {
  for (const Vector& column : batch.columns) {
    const std::string_view text = column.is_null(row) ? "" : column.text(row);
    const std::uint32_t length = column.is_null(row) ? null_length : text.size();
    const std::size_t start = block.size();
    block.resize(start + sizeof(length) + text.size());
    std::memcpy(block.data() + start, &length, sizeof(length));
    std::memcpy(block.data() + start + sizeof(length), text.data(), text.size());
  }
}

std::optional<std::string_view> take_text_value(std::span<const std::uint8_t>& block) {
  std::uint32_t length = 0;
  std::memcpy(&length, take_bytes(block, sizeof(length)).data(), sizeof(length));
  if (length == null_length) return std::nullopt;
  return std::string_view(reinterpret_cast<const char*>(take_bytes(block, length).data()), length);
}

}  // namespace spile
