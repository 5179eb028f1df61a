// The nouns of barlease, as plain values. proto/barlease/v1/resources.proto describes each field.

#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "barlease/enums.h"

#define BARLEASE_API __attribute__((visibility("default")))

namespace barlease {

using Duration = std::chrono::nanoseconds;

// Where the CPU finds a byte on the bus. A device behind a translating IOMMU cannot use it.
enum class PhysicalAddress : uint64_t {};

// What one peer must put on the bus to reach a byte, with or without an IOMMU.
enum class BusAddress : uint64_t {};

// An address for CUDA kernels and copies.
struct DevicePointer {
  uint64_t value = 0;

  template <class T = void>
  T* As() const {
    return reinterpret_cast<T*>(value);  // NOLINT(performance-no-int-to-ptr)
  }
};

struct Extent {
  PhysicalAddress address{};
  uint64_t length = 0;
  bool operator==(const Extent&) const = default;
};

struct BusExtent {
  BusAddress address{};
  uint64_t length = 0;
  bool operator==(const BusExtent&) const = default;
};

// What a DMA engine can take. Zero means no limit.
struct DmaLimits {
  uint32_t max_extents = 0;
  uint64_t max_extent_bytes = 0;
  uint64_t alignment_bytes = 0;
  uint64_t address_mask = 0;
};

// Lower-case words: "write", "holder_exited".
BARLEASE_API std::string Name(Access value);
BARLEASE_API std::string Name(View value);
BARLEASE_API std::string Name(Enforcement value);
BARLEASE_API std::string Name(LeaseState value);
BARLEASE_API std::string Name(Proof value);
BARLEASE_API std::string Name(DeviceKind value);
BARLEASE_API std::string Name(DeviceState value);
BARLEASE_API std::string Name(Resource value);
BARLEASE_API std::string Name(EndCause value);

struct Aperture {
  PhysicalAddress physical_address{};
  uint64_t size_bytes = 0;
  uint64_t used_bytes = 0;
  uint64_t leased_bytes = 0;
  uint64_t page_bytes = 0;
};

struct DeviceInfo {
  std::string name;
  DeviceKind kind = DeviceKind::kHost;
  DeviceState state = DeviceState::kReady;
  std::string problem;
  std::string description;
  std::string uuid;
  std::string pci_address;
  uint64_t granule_bytes = 0;
  uint64_t memory_bytes = 0;
  uint64_t memory_used_bytes = 0;
  std::optional<Aperture> aperture;
  // Empty unless the GPU's MPS service runs.
  std::string mps_pipe_directory;
};

struct BufferInfo {
  // "optics/adc".
  std::string name;
  std::string device;
  uint64_t size_bytes = 0;
  uint64_t footprint_bytes = 0;
  bool transient = false;
  bool deleted = false;
  uint32_t lease_count = 0;
  std::map<std::string, Access> grants;
};

struct LeaseInfo {
  uint64_t id = 0;
  uint64_t fencing_number = 0;
  std::string buffer;
  std::string device;
  uint64_t offset = 0;
  uint64_t length = 0;
  Access access = Access::kRead;
  LeaseState state = LeaseState::kActive;
  EndCause end_cause = EndCause::kNone;
  std::string tenant;
  int32_t pid = 0;
  uint32_t uid = 0;
  std::map<View, Enforcement> views;
  std::vector<Proof> awaited_proofs;
  Duration state_age{};
  std::optional<Duration> time_to_live;
  std::optional<Duration> time_left;
  std::string peer;
  // Why the peer view is not revocable.
  std::string why_quarantine;
  bool resident_loop = false;
};

struct Quota {
  Resource resource = Resource::kMemory;
  std::string device;
  uint64_t used = 0;
  std::optional<uint64_t> limit;
};

struct TenantInfo {
  std::string name;
  bool admin = false;
  bool physical_addresses = false;
  std::vector<uint32_t> uids;
  std::vector<uint32_t> gids;
  std::vector<std::string> devices;
  std::vector<Quota> quotas;
  std::vector<std::string> peers;
};

// A tenant's use of something that the broker has only so much of.
struct Share {
  std::string tenant;
  // "stored_descriptors", "records", "descriptors", "threads", "calls" or "stream_pages".
  std::string pool;
  uint64_t used = 0;
  uint64_t limit = 0;
};

struct BrokerStatus {
  // Why the config that was last read is not in force. Empty if it is.
  std::string config_problem;
  // Why buffers and leases would not outlast the broker just now. Empty if they would.
  std::string keeper_problem;
  std::vector<Share> shares;
};

struct LatencyBucket {
  // Absent for the last.
  std::optional<Duration> upper_bound;
  uint64_t count = 0;
};

struct MeterInfo {
  std::string tenant;
  std::string name;
  uint32_t open_count = 0;
  uint64_t frames_written = 0;
  uint64_t frames_read = 0;
  uint64_t frames_dropped = 0;
  uint64_t missed_deadlines = 0;
  Duration latency_sum{};
  std::vector<LatencyBucket> latency_buckets;
};

using Event = std::variant<LeaseInfo, DeviceInfo>;

}  // namespace barlease
