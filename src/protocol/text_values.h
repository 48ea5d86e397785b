#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/batch.h"

/// Rows of texts as one block of bytes: row after row, each value as a 4-byte length, all ones for NULL, and its bytes.
namespace spile {

/// Appends one row of a batch whose columns are all text.
void append_text_values(std::vector<std::uint8_t>& block, const Batch& batch, std::size_t row);

/// Takes the first value off `block`; empty for NULL.
std::optional<std::string_view> take_text_value(std::span<const std::uint8_t>& block);

}  // namespace spile
