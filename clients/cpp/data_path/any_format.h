#pragma once

#include <variant>

#include "barlease/channel.h"

namespace barlease::internal {

// A ByteChannelWriter or a ByteChannelReader, in a format that is known only at run time.
template <template <Format> class Side>
class AnyFormat {
 public:
  // `meter` may be null. `more` goes to the side's constructor.
  AnyFormat(Format format, Meter* meter, const Window& window, size_t frame_bytes,
            const auto&... more)
      : frame_bytes_(frame_bytes),
        side_(format == Format::kTagged
                  ? Either(std::in_place_index<0>, window, frame_bytes, more...)
                  : Either(std::in_place_index<1>, window, frame_bytes, more...)) {
    Visit([&](auto& side) { side.set_meter(meter); });
  }

  size_t frame_bytes() const { return frame_bytes_; }
  auto Visit(const auto& use) { return std::visit(use, side_); }
  auto Visit(const auto& use) const { return std::visit(use, side_); }

 private:
  using Either = std::variant<Side<Format::kTagged>, Side<Format::kTrailer>>;

  size_t frame_bytes_;
  Either side_;
};

}  // namespace barlease::internal
