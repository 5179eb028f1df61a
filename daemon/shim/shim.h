// The broker's end of the kernel shim. kmod-shim/barlease_shim.h gives each call's contract.
//
// A window's key is the broker's socket path, the state's generation and the window's id. So each
// broker on a host sees its own windows, and those of a state that it has lost.

#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/core/device.h"
#include "kmod-shim/barlease_shim.h"

namespace barlease::shim {

struct ShimWindow {
  barlease_key key{};
  // BARLEASE_*.
  uint32_t flags = 0;
  // The peer that it was made for; empty for a CPU's.
  std::string peer;
  core::PhysicalAddress first_byte{};
  uint64_t length = 0;

  bool revoked() const { return (flags & BARLEASE_REVOKED) != 0; }
  bool ReachedByPeer() const { return (flags & (BARLEASE_DESCRIPTOR | BARLEASE_REVOKED)) == 0; }
};

// Thread-safe.
class Shim {
 public:
  Shim(const std::string& socket, uint32_t generation);

  // Whether it can be used. One that is loaded after the broker has started is found too.
  bool Loaded();
  // Fails if the module is in the kernel, but this process cannot open it.
  absl::Status CheckNotHidden();

  barlease_key KeyOf(core::HandleId id) const { return {owner_, core::Raw(id)}; }
  bool OfThisState(barlease_key key) const { return key.owner == owner_; }
  bool OfThisBroker(barlease_key key) const { return key.owner >> 32 == owner_ >> 32; }

  // `data` is where the broker has `pages` mapped. It need not stay mapped.
  absl::StatusOr<core::Handout> OpenWindow(const std::byte* data, core::Range pages, bool writable,
                                           core::HandleId id);
  // A window for `peer`, which lasts until it is destroyed.
  absl::Status Hold(const std::byte* data, uint64_t length, bool writable, core::HandleId id,
                    const std::string& peer);
  // The same for `pages` of a dma-buf, which it pins.
  absl::Status Import(int dma_buf, core::Range pages, bool writable, core::HandleId id,
                      const std::string& peer);
  // On failure, this sets errno and returns nothing.
  std::optional<core::BusAddress> Attach(core::HandleId id, const std::string& peer);
  absl::StatusOr<std::vector<core::Extent>> Extents(core::HandleId id);

  // Whether there is such a window, and it is not revoked. True when in doubt. It does not block.
  bool Reaches(core::HandleId id);
  // Returns the windows of every broker on this host.
  std::vector<ShimWindow> List();
  // These two return whether the window now reaches nothing.
  bool Revoke(barlease_key key);
  bool Destroy(barlease_key key);

 private:
  // As ioctl. With no shim there is no window, so the error is ENOENT.
  int Call(unsigned long request, void* argument);
  absl::StatusOr<int> Create(const std::byte* data, uint64_t length, uint32_t flags,
                             core::HandleId id, uint32_t note);

  const uint64_t owner_;
  std::atomic<bool> open_ = false;
  // Guards setting `node_`, which happens once.
  std::mutex mutex_;
  UniqueFd node_;
};

}  // namespace barlease::shim
