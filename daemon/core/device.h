// What the core needs of a source of memory. daemon/memory implements it.
//
// A call marked "slow" may wait for a driver; the core makes it without its lock, from any thread.
// All others, destructors included, must return at once.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "daemon/core/errors.h"
#include "daemon/core/types.h"

namespace barlease::core {

// A descriptor on its way to a holder.
struct Handout {
  enum class Kind { kWindow, kCudaAllocation, kAnchor };
  Kind kind = Kind::kWindow;
  UniqueFd fd;
  // The bytes of the buffer that it maps.
  Range covers;
  uint64_t mmap_offset = 0;
  bool writable = false;
  bool write_combined = false;
};

// A window that the broker holds itself, to keep physical addresses valid.
class Anchor {
 public:
  virtual ~Anchor() = default;
  // Slow. A descriptor that keeps the anchor alive if the broker dies, and gives no access.
  virtual absl::StatusOr<UniqueFd> Share() = 0;
};

struct Pinned {
  std::shared_ptr<Anchor> anchor;
  // Of exactly the pages that were asked for.
  std::vector<Extent> extents;
};

// One buffer's memory. `pages` is always a range of whole system pages.
class Memory {
 public:
  virtual ~Memory() = default;

  // Slow. If the handout is a kWindow, the device keeps no copy of its descriptor, and
  // WindowOpen(id) holds until the last copy and mapping are gone, in whatever process.
  virtual absl::StatusOr<Handout> OpenView(ViewKind view, Range pages, bool writable,
                                           HandleId id) = 0;
  // True when in doubt.
  virtual bool WindowOpen(HandleId id) = 0;

  // Slow. Only for a device with an aperture.
  virtual absl::StatusOr<Pinned> Pin(Range pages, HandleId id) = 0;
  // What an earlier broker pinned under `id`; null if it did not survive.
  virtual std::shared_ptr<Anchor> RestoreAnchor(HandleId id) = 0;
};

// What is known of a device without opening it.
struct DeviceIdentity {
  std::string name;
  DeviceKind kind = DeviceKind::kHost;
  std::string description;
  std::string uuid;
  std::string pci_address;

  // Whether `selector` is its name, PCI address or UUID.
  bool Matches(const std::string& selector) const;
};

// What opening a device shows.
struct DeviceTraits {
  // Set if the identity had none.
  std::string uuid;
  uint64_t granule = 0;
  uint64_t memory_bytes = 0;
  // All zero for a device with no aperture, whose pages have no fixed address.
  Extent aperture;
  uint64_t aperture_page = 0;
};

// By all programs.
struct DeviceUsage {
  uint64_t memory_bytes = 0;
  uint64_t aperture_bytes = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceIdentity Identify() const = 0;
  // Slow. Opens and proves the device. It calls `on_fault`, from any thread, if it fails later.
  virtual absl::StatusOr<DeviceTraits> Start(std::function<void(std::string)> on_fault) = 0;
  // Lets go of the device, and then calls `done` from any thread. Memory that is left stays valid.
  virtual void Stop(std::function<void()> done) = 0;

  // Slow. `footprint` zeroed bytes, a whole number of granules.
  virtual absl::StatusOr<std::shared_ptr<Memory>> Allocate(BufferId id, uint64_t footprint) = 0;
  // What an earlier broker allocated under `id`; null if it did not survive. Needs no Start.
  virtual std::shared_ptr<Memory> RestoreMemory(BufferId id, uint64_t footprint) = 0;
  // Slow.
  virtual absl::StatusOr<DeviceUsage> Usage() = 0;
};

}  // namespace barlease::core
