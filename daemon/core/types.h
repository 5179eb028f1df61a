// The core's vocabulary, beside the enums that it shares with the API.

#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "barlease/enums.h"

namespace barlease::core {

enum class BufferId : uint64_t {};
enum class SessionId : uint64_t {};
enum class LeaseId : uint64_t {};
// Names a window, an anchor or a peer view towards its device.
enum class HandleId : uint64_t {};
enum class Ticket : uint64_t {};
enum class PhysicalAddress : uint64_t {};
// What one peer must put on the bus to reach a byte.
enum class BusAddress : uint64_t {};

template <class Id>
constexpr uint64_t Raw(Id id) {
  return static_cast<uint64_t>(id);
}

using Duration = std::chrono::nanoseconds;
// Time in which the broker was running. See Clock.
struct RunningTime {};
using Time = std::chrono::time_point<RunningTime, Duration>;
inline constexpr Time kNever = Time::max();

inline constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Bytes of a buffer.
struct Range {
  uint64_t offset = 0;
  uint64_t length = 0;

  constexpr uint64_t end() const { return offset + length; }
  constexpr bool Overlaps(Range other) const {
    return offset < other.end() && other.offset < end();
  }
  constexpr Range RoundedOut(uint64_t page) const {
    const uint64_t first = offset / page * page;
    return {first, RoundUp(end(), page) - first};
  }
  bool operator==(const Range&) const = default;
};

template <class Address>
struct ExtentOf {
  Address address{};
  uint64_t length = 0;
  Address At(uint64_t offset) const { return Address{Raw(address) + offset}; }
  bool operator==(const ExtentOf&) const = default;
};
using Extent = ExtentOf<PhysicalAddress>;
using BusExtent = ExtentOf<BusAddress>;

// The conflict table.
constexpr bool Conflicts(Access a, Access b) {
  return a == Access::kExclusive || b == Access::kExclusive ||
         (a == Access::kWrite && b == Access::kWrite);
}

// Follows "leased for".
constexpr const char* Phrase(Access access) {
  if (access == Access::kRead) return "read";
  return access == Access::kWrite ? "write" : "exclusive access";
}

// Whether the view can be written even by a reader.
constexpr bool AlwaysWritable(View view) { return view == View::kGpu || view == View::kDmaBuf; }

// What a request asks of its lease, beyond the range and the access. A lease keeps its terms for
// life, so the request, the record and the description all hold this one struct.
struct LeaseTerms {
  // The lease expires unless it is renewed this often.
  std::optional<Duration> time_to_live;
  // A PCI address, or empty.
  std::string peer;
  bool require_revocable = false;
  bool resident_loop = false;
  bool operator==(const LeaseTerms&) const = default;
};

// The views that a holder still has as it gives its lease up.
struct KeptViews {
  bool gpu_view = false;
  bool window = false;
};

// The start time tells a process from a later one with the same pid.
struct Process {
  int32_t pid = 0;
  uint64_t start_time = 0;
  auto operator<=>(const Process&) const = default;
};

// Who is at the other end of a connection, as the kernel says.
struct Identity {
  Process process;
  uint32_t uid = 0;
  std::vector<uint32_t> gids;
  bool operator==(const Identity&) const = default;
};

struct Caller {
  Identity identity;
  // The tenant that the caller asks to act as. If this is empty, it acts as its first tenant.
  std::string tenant;
};

}  // namespace barlease::core
