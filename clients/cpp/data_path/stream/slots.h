// A stream's buffer, as both of its CPU sides see it.

#pragma once

#include <vector>

#include "barlease/channel.h"
#include "barlease/stream.h"

namespace barlease::internal {

class Slots {
 public:
  Slots(const Window& window, const StreamGeometry& geometry, bool for_writing)
      : window(ChannelWindow(window, geometry.size_bytes(), for_writing)), geometry(geometry) {}

  uint64_t Load(uint64_t offset) const {
    uint64_t word = 0;
    LoadWords(window, offset, &word, 1);
    return word;
  }
  void Store(uint64_t offset, uint64_t word) const { StoreWords(window, offset, &word, 1); }
  // On write-combined memory the word leaves with the next fence, each of which is a long wait.
  void StoreUnfenced(uint64_t offset, uint64_t word) const {
    __atomic_store_n(reinterpret_cast<uint64_t*>(window.data() + offset), word, __ATOMIC_RELEASE);
  }

  uint64_t Head() const { return Load(kStreamHeadOffset); }
  // As StreamCursor::Find needs it. One LoadWords keeps no order on write-combined memory.
  FrameHeader Header(uint64_t number) const {
    std::array<uint64_t, 4> words = {Load(HeaderOf(number))};
    if (words[0] == number) LoadWords(window, HeaderOf(number) + 8, &words[1], 3);
    return std::bit_cast<FrameHeader>(words);
  }
  // The last frame that a writer which has died may have shown to a reader. It can be past the
  // head.
  uint64_t LastWholeFrame() const;
  // Where frame `number` has its header, and its bytes.
  uint64_t HeaderOf(uint64_t number) const {
    return geometry.HeaderOffset(geometry.SlotOf(number));
  }
  uint64_t BytesOf(uint64_t number) const { return geometry.SlotOffset(geometry.SlotOf(number)); }

  Window channel() const {
    return window.Subwindow(kStreamChannelOffset, kStreamHeadersOffset - kStreamChannelOffset);
  }
  RunTimeSize tagged_size() const { return {geometry.tagged_bytes(), Format::kTagged}; }

  const Window window;
  const StreamGeometry geometry;
};

// The sides of the tagged channel. The broker knows them as part of the stream.
struct TaggedWriter : WritingSide<RunTimeSize, Format::kTagged> {
  explicit TaggedWriter(const Slots& slots)
      : WritingSide(slots.channel(), slots.tagged_size(), /*checked=*/false) {}
  using WritingSide::WriteBytes;
};

struct TaggedReader : ReadingSide<RunTimeSize, Format::kTagged> {
  explicit TaggedReader(const Slots& slots)
      : ReadingSide(slots.channel(), slots.tagged_size(), Start::kLatest, Duration::max(),
                    /*checked=*/false) {}
  // Returns whether `words` now has a frame that is new to this reader.
  bool Look(std::vector<uint64_t>& words, Duration spin = {}) {
    return ReadBytes(reinterpret_cast<std::byte*>(words.data()), spin) == ReadStatus::kFrame;
  }
};

// Cuts the extents of a stream's whole buffer down to one slot's, and fits them to a DMA engine.
std::vector<BusExtent> ExtentsOfSlot(const StreamGeometry& geometry, uint32_t slot,
                                     const std::vector<BusExtent>& whole, const DmaLimits& limits);

}  // namespace barlease::internal
