// The broker's own limits, as docs/administration.md states them. Quotas are in policy.h.

#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace barlease::core::limits {

inline constexpr size_t kNameLength = 63;
inline constexpr size_t kRequestIdLength = 64;
inline constexpr size_t kRequestBytes = size_t{64} << 10;
inline constexpr size_t kBatchRanges = 64;
inline constexpr size_t kPageSize = 1000;
inline constexpr size_t kExtents = 65536;
// This many stored extents take as much room as a lease does, and are charged as one.
inline constexpr size_t kExtentsPerRecord = 8;
inline constexpr size_t kWindowsPerLease = 8;
// For each, the exporter maps the whole dma-buf, which costs the kernel up to 1% of its size.
inline constexpr size_t kPeerViewsPerDmaBuf = 16;
// The kernel keeps the locks that show a `host` buffer's open windows in one list, and walks it for
// each. Past this many, a holder that keeps its window private is taken at its word instead.
inline constexpr size_t kWatchedWindowsPerHostBuffer = 256;
// How many leases are ended or checked before other calls get their turn.
inline constexpr size_t kLeasesPerSlice = 64;
inline constexpr size_t kEndCausesPerSession = 16;
inline constexpr size_t kQueuedEvents = 4096;
inline constexpr size_t kWatchesPerSession = 4;
// This counts the watches that name no session.
inline constexpr size_t kWatchesPerUid = 32;
inline constexpr uint64_t kBufferBytes = uint64_t{1} << 60;
inline constexpr uint64_t kBuffersPerTenant = 1024;
inline constexpr size_t kElementTypeLength = 2048;
inline constexpr size_t kDimensions = 16;
inline constexpr uint32_t kSlots = 1 << 20;
inline constexpr uint32_t kMetaBytes = 1 << 16;
inline constexpr size_t kAttributes = 32;
inline constexpr size_t kAttributeBytes = 2048;
// A stream's description can take as much room as this many leases do, and is charged as those.
inline constexpr size_t kRecordsPerStream = 5;
inline constexpr size_t kStreamsPerPage = 100;
inline constexpr size_t kListedReaders = 64;
// The metrics show a tenant's oldest streams, as Prometheus keeps every series that it has seen.
inline constexpr size_t kMeasuredStreamsPerTenant = 64;
inline constexpr size_t kSidesPerLease = 1024;
inline constexpr size_t kMetersPerTenant = 256;
inline constexpr size_t kMeterNamesPerTenant = 64;
// Prometheus keeps every series that it has seen, so a closed meter's name is not replaced sooner.
inline constexpr std::chrono::minutes kMeterNameRest{60};
inline constexpr uint64_t kSessionsPerUid = 4096;
// Counted in ranges.
inline constexpr uint64_t kWaitersPerUid = 512;
inline constexpr uint64_t kConnectionsPerUid = 2048;
// For a uid that is in no tenant.
inline constexpr uint64_t kConnectionsPerStranger = 8;
// Watches and waiting requests count too.
inline constexpr uint64_t kCallsPerUid = 4096;
// A slow call takes a thread, for a driver or a long list. It counts until its reply is sent.
inline constexpr uint64_t kSlowCallsPerUid = 512;
inline constexpr int kStreamsPerConnection = 1024;
inline constexpr std::chrono::milliseconds kShortestTimeToLive{50};
inline constexpr std::chrono::hours kLongestDuration{24 * 365};

}  // namespace barlease::core::limits
