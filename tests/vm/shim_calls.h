// The shim's calls, with no broker in between. Each returns its result, or minus an errno.

#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>

#include "common/text/text.h"
#include "kmod-shim/barlease_shim.h"
#include "tests/vm/machine.h"

namespace barlease::testing {

class ShimCalls {
 public:
  static constexpr uint64_t kOwner = 7;

  template <class Request>
  int Call(unsigned long command, Request&& request) const {
    const int result = ioctl(node.get(), command, &request);
    return result < 0 ? -errno : result;
  }

  static barlease_create Creation(uint64_t id, const void* data, uint64_t length, uint32_t flags) {
    return {{kOwner, id}, reinterpret_cast<uintptr_t>(data), length, flags, 0};
  }
  static barlease_attach Attachment(uint64_t id, const std::string& peer) {
    const text::PciSlot slot = text::PciSlot::Parse(peer).value();
    return {{kOwner, id},
            slot.domain,
            static_cast<uint8_t>(slot.bus),
            static_cast<uint8_t>(slot.device << 3 | slot.function)};
  }

  int Create(uint64_t id, const void* data, uint64_t length, uint32_t flags) const {
    return Call(BARLEASE_CREATE, Creation(id, data, length, flags));
  }
  int Attach(uint64_t id, const std::string& peer) const {
    return Call(BARLEASE_ATTACH, Attachment(id, peer));
  }
  int Revoke(uint64_t id) const { return Call(BARLEASE_REVOKE, barlease_key{kOwner, id}); }
  int Destroy(uint64_t id) const { return Call(BARLEASE_DESTROY, barlease_key{kOwner, id}); }
  // The window's flags.
  int Flags(uint64_t id) const {
    barlease_query query{.key = {kOwner, id}};
    const int result = Call(BARLEASE_QUERY, query);
    return result < 0 ? result : static_cast<int>(query.flags);
  }

  UniqueFd node{open(BARLEASE_SHIM_NODE, O_RDWR | O_CLOEXEC)};
};

// Shared memory of that size, which a forked child does not inherit.
inline Mapping SharedRam(size_t size, bool writable = true) {
  const UniqueFd fd(memfd_create("test", MFD_CLOEXEC));
  return ftruncate(fd.get(), static_cast<off_t>(size)) == 0 ? Mapping(fd.get(), 0, size, writable)
                                                            : Mapping();
}

}  // namespace barlease::testing
