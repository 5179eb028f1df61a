// What the resident copy kernel and its host say to each other.
//
// Each block has a doorbell in GPU memory, and answers in a line of host memory. An order goes to
// as many blocks as it is worth. Each of its words has the block's next tag in its top 16 bits, so
// they may arrive in any order.

#pragma once

#include <cstdint>

#include "barlease/channel_layout.h"

namespace barlease::internal::copy_protocol {

inline constexpr unsigned kBlocks = 8;
inline constexpr unsigned kThreads = 256;
// The source and the destination must be equal modulo this.
inline constexpr uint64_t kUnit = 16;
inline constexpr int kTagShift = 48;
inline constexpr uint64_t kValueMask = (uint64_t{1} << kTagShift) - 1;

// An order of no bytes ends the kernel.
enum OrderWord { kFrom, kTo, kLength, kSharers, kOrderWords };
inline constexpr unsigned kDoorbellWords = 8;

// Of each block's last order.
struct Tags {
  uint16_t of[kBlocks];  // NOLINT(modernize-avoid-c-arrays): the kernel takes it.
};

struct alignas(64) Report {
  // The last order that this block has finished, as Receipt gives it.
  uint64_t done;
  // The number of the last launch that it has left.
  uint64_t left;
};

BARLEASE_ANYWHERE constexpr uint64_t Receipt(uint32_t launch, uint32_t tag) {
  return uint64_t{launch} << 16 | tag;
}

}  // namespace barlease::internal::copy_protocol
