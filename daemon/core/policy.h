// Who may do what. daemon/config reads it from a file.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/device.h"
#include "daemon/core/errors.h"
#include "daemon/core/names.h"
#include "daemon/core/stream_description.h"
#include "daemon/core/types.h"

namespace barlease::core {

struct Tenant {
  std::string name;
  std::vector<uint32_t> uids;
  std::vector<uint32_t> gids;
  // Selectors, as DeviceIdentity::Matches takes them. If absent, the tenant may use every device.
  std::optional<std::vector<std::string>> devices;
  // These two hold on each device.
  uint64_t memory_quota = kUnlimited;
  uint64_t aperture_quota = kUnlimited;
  uint64_t max_leases = 65536;
  uint64_t max_connections = kUnlimited;
  // The PCI addresses of the peers that the tenant owns.
  std::vector<std::string> peers;
  bool physical_addresses = false;
  bool admin = false;
  // The broker may turn a peer's bus mastering off, to end a lease that it cannot cut off.
  bool clear_bus_master = false;

  bool Includes(const Identity& identity) const;
  bool MayUse(const DeviceIdentity& device) const;
  bool Owns(const std::string& peer) const;
};

// What a buffer's owner allows another tenant.
struct Grant {
  // kRead or kWrite.
  Access access = Access::kRead;
  // A read grant on a stream allows lossless readers only with this.
  bool lossless = false;
  bool operator==(const Grant&) const = default;
};
// By the tenants' names.
using Grants = std::map<std::string, Grant>;

struct DeclaredBuffer {
  BufferName name;
  uint64_t size = 0;
  std::string device;
  Grants grants;
  std::optional<CheckedDescription> stream;

  // `actual_stream` is null for a plain buffer.
  bool Fits(uint64_t actual_size, const DeviceIdentity& actual_device,
            const CheckedDescription* actual_stream) const {
    return size == actual_size && (device.empty() || actual_device.Matches(device)) &&
           (actual_stream != nullptr ? stream && stream->SameFrames(*actual_stream) : !stream);
  }
};

struct Policy {
  // A caller who is in several tenants acts as the first, unless it chooses one.
  std::vector<Tenant> tenants;
  std::vector<DeclaredBuffer> buffers;
  Duration grace_period = std::chrono::seconds(1);

  // Selectors of the GPUs that have an MPS service.
  std::vector<std::string> mps;

  const Tenant* Find(const std::string& name) const;
  const DeclaredBuffer* Declared(const BufferName& name) const;
  bool WantsMps(const DeviceIdentity& device) const { return device.MatchesAny(mps); }
  // The tenant that `caller` acts as.
  absl::StatusOr<const Tenant*> Authenticate(const Caller& caller) const;
  // A device that no tenant may use is never opened, nor is a `pci` device that is not named.
  bool Wants(const DeviceIdentity& device) const;
  // Returns every selector in the policy. A `pci` device is named as BarName::Full gives it.
  std::set<std::string> NamedDevices() const;
};

}  // namespace barlease::core
