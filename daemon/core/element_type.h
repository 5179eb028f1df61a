// The type of a frame's elements, in the notation of NumPy's .npy files.

#pragma once

#include <string>
#include <vector>

#include "daemon/core/errors.h"

namespace barlease::core {

struct ElementType {
  // Two spellings of one type give the same text: "<u2" and "uint16" both give "uint16".
  std::string text;
  uint64_t bytes = 0;
};

absl::StatusOr<ElementType> ParseElementType(const std::string& input);

// Writes it as Python does: "(2048, 2048)", "(96,)" or "()".
std::string FormatShape(const std::vector<uint64_t>& shape);

// Returns the bytes of an array, or zero if it is empty or larger than any buffer.
uint64_t ArrayBytes(uint64_t element_bytes, const std::vector<uint64_t>& shape);

}  // namespace barlease::core
