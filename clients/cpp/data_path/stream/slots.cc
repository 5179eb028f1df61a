#include "clients/cpp/data_path/stream/slots.h"

#include "clients/cpp/data_path/fail.h"

namespace barlease::internal {

uint64_t Slots::LastWholeFrame() const {
  const uint64_t next = FrameNumber(Head()) + 1;
  if (Load(HeaderOf(next)) == next) return next;
  if (!geometry.tagged) return next - 1;
  std::vector<uint64_t> words(geometry.tagged_bytes() / 8);
  TaggedReader channel(*this);
  return channel.Look(words) && channel.sequence() == next ? next : next - 1;
}

std::vector<BusExtent> ExtentsOfSlot(const StreamGeometry& geometry, uint32_t slot,
                                     const std::vector<BusExtent>& whole, const DmaLimits& limits) {
  if (slot >= geometry.slots) {
    Fail(Reason::kRangePastEnd, "there is no slot {}; the stream's go from 0 to {}", slot,
         geometry.slots - 1);
  }
  const uint64_t alignment = std::max<uint64_t>(limits.alignment_bytes, 1);
  const uint64_t longest =
      (limits.max_extent_bytes == 0 ? UINT64_MAX : limits.max_extent_bytes) / alignment * alignment;
  std::vector<BusExtent> extents;
  uint64_t skipped = geometry.SlotOffset(slot);
  uint64_t left = geometry.frame_bytes;
  for (const BusExtent& run : whole) {
    while (skipped < run.length && left != 0) {
      const uint64_t address = static_cast<uint64_t>(run.address) + skipped;
      const uint64_t length = std::min({run.length - skipped, left, longest});
      if (length == 0 || address % alignment != 0) {
        Fail(Reason::kDmaLimitsUnmet,
             "slot {} has no extents that are aligned to {} bytes; slots are aligned to 256 bytes, "
             "or to 4096 if frames are that long",
             slot, alignment);
      }
      extents.push_back({BusAddress{address}, length});
      skipped += length;
      left -= length;
    }
    skipped -= std::min(skipped, run.length);
  }
  if (limits.max_extents != 0 && extents.size() > limits.max_extents) {
    Fail(Reason::kDmaLimitsUnmet,
         "slot {} takes {} extents, and the limit is {}; allow more, or use shorter frames", slot,
         extents.size(), limits.max_extents);
  }
  return extents;
}

}  // namespace barlease::internal
