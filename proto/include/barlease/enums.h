// Generated from proto/barlease/v1 by proto/enums.py. Do not edit.

#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace barlease {

// The word for each value of an enum, by number. The .proto files describe the values.
template <class Enum>
inline constexpr auto kWords = nullptr;

enum class DeviceKind { kHost = 1, kCuda, kPci, kDmaBuf };
template <>
inline constexpr std::array kWords<DeviceKind>{"unspecified", "host", "cuda", "pci", "dma_buf"};

enum class DeviceState { kReady = 1, kFailed, kDraining, kDrained };
template <>
inline constexpr std::array kWords<DeviceState>{"unspecified", "ready", "failed", "draining",
                                                "drained"};

enum class Access { kRead = 1, kWrite, kExclusive };
template <>
inline constexpr std::array kWords<Access>{"unspecified", "read", "write", "exclusive"};

enum class LeaseState { kActive = 1, kRevoking, kQuarantined, kEnded };
template <>
inline constexpr std::array kWords<LeaseState>{"unspecified", "active", "revoking", "quarantined",
                                               "ended"};

enum class EndCause {
  kNone,
  kReleased,
  kAbandoned,
  kSessionClosed,
  kHolderExited,
  kExpired,
  kRevoked,
  kRightWithdrawn,
  kBufferDeleted,
  kDeviceDrained,
  kDeviceFailed,
  kTakenOver,
  kCleared,
  kBrokerRestarted
};
template <>
inline constexpr std::array kWords<EndCause>{
    "unspecified",   "released",   "abandoned",       "session_closed",  "holder_exited",
    "expired",       "revoked",    "right_withdrawn", "buffer_deleted",  "device_drained",
    "device_failed", "taken_over", "cleared",         "broker_restarted"};

enum class Proof { kWindowClosed = 1, kGpuViewReleased, kDeviceStopped };
template <>
inline constexpr std::array kWords<Proof>{"unspecified", "window_closed", "gpu_view_released",
                                          "device_stopped"};

enum class View { kCpu = 1, kGpu, kPeer, kDmaBuf };
template <>
inline constexpr std::array kWords<View>{"unspecified", "cpu", "gpu", "peer", "dma_buf"};

enum class Enforcement { kRevocable = 1, kQuarantine };
template <>
inline constexpr std::array kWords<Enforcement>{"unspecified", "revocable", "quarantine"};

enum class Resource { kMemory = 1, kAperture, kLeases, kConnections };
template <>
inline constexpr std::array kWords<Resource>{"unspecified", "memory", "aperture", "leases",
                                             "connections"};

enum class StreamLayout { kSlots = 1, kTagged };
template <>
inline constexpr std::array kWords<StreamLayout>{"unspecified", "slots", "tagged"};

enum class WriterState { kAbsent = 1, kLive, kClosed, kLost };
template <>
inline constexpr std::array kWords<WriterState>{"unspecified", "absent", "live", "closed", "lost"};

enum class ReaderPolicy { kLossy = 1, kLossless, kLatest };
template <>
inline constexpr std::array kWords<ReaderPolicy>{"unspecified", "lossy", "lossless", "latest"};

enum class StreamPage { kBoard = 1, kBell, kGate, kReport };
template <>
inline constexpr std::array kWords<StreamPage>{"unspecified", "board", "bell", "gate", "report"};

enum class SideKind { kTaggedChannel = 1, kTrailerChannel, kRing, kRawRing, kRingIndex };
template <>
inline constexpr std::array kWords<SideKind>{"unspecified", "tagged_channel", "trailer_channel",
                                             "ring",        "raw_ring",       "ring_index"};

enum class Reason {
  kBadRequest = 1,
  kBadName,
  kBadSize,
  kRangePastEnd,
  kDeviceNotFound,
  kBufferNotFound,
  kLeaseNotFound,
  kTenantNotFound,
  kTicketNotFound,
  kBufferExists,
  kRangeConflict,
  kRangeQuarantined,
  kBufferInUse,
  kViewInUse,
  kWrongState,
  kLeaseLost,
  kSessionLost,
  kDeviceFull,
  kApertureFull,
  kQuotaExceeded,
  kLimitExceeded,
  kNotATenant,
  kRightMissing,
  kTicketForeign,
  kNoPhysicalAddress,
  kDmaLimitsUnmet,
  kViewUnsupported,
  kDeviceUnavailable,
  kBrokerUnavailable,
  kSystemError,
  kPeerNotFound,
  kFramesDiffer
};
template <>
inline constexpr std::array kWords<Reason>{
    "UNSPECIFIED",        "BAD_REQUEST",         "BAD_NAME",         "BAD_SIZE",
    "RANGE_PAST_END",     "DEVICE_NOT_FOUND",    "BUFFER_NOT_FOUND", "LEASE_NOT_FOUND",
    "TENANT_NOT_FOUND",   "TICKET_NOT_FOUND",    "BUFFER_EXISTS",    "RANGE_CONFLICT",
    "RANGE_QUARANTINED",  "BUFFER_IN_USE",       "VIEW_IN_USE",      "WRONG_STATE",
    "LEASE_LOST",         "SESSION_LOST",        "DEVICE_FULL",      "APERTURE_FULL",
    "QUOTA_EXCEEDED",     "LIMIT_EXCEEDED",      "NOT_A_TENANT",     "RIGHT_MISSING",
    "TICKET_FOREIGN",     "NO_PHYSICAL_ADDRESS", "DMA_LIMITS_UNMET", "VIEW_UNSUPPORTED",
    "DEVICE_UNAVAILABLE", "BROKER_UNAVAILABLE",  "SYSTEM_ERROR",     "PEER_NOT_FOUND",
    "FRAMES_DIFFER"};

// "holder_exited", or for a reason "RANGE_CONFLICT". A value from a newer broker is "unspecified".
template <class Enum>
constexpr const char* WordFor(Enum value) {
  const auto number = static_cast<size_t>(value);
  return kWords<Enum>[number < kWords<Enum>.size() ? number : 0];
}

// The reverse of WordFor. A word that it does not know gives zero.
template <class Enum>
constexpr Enum ValueNamed(std::string_view word) {
  size_t number = kWords<Enum>.size() - 1;
  while (number != 0 && word != kWords<Enum>[number]) --number;
  return static_cast<Enum>(number);
}

// The canonical gRPC code of a call that fails for this reason.
constexpr int CodeOf(Reason reason) {
  constexpr std::array kCodes{2, 3, 3, 3, 11, 5, 5, 5, 5,  5,  6,  10, 10, 9,  9, 9, 9,
                              9, 8, 8, 8, 8,  7, 7, 7, 12, 12, 12, 14, 14, 13, 5, 9};
  const auto number = static_cast<size_t>(reason);
  return kCodes[number < kCodes.size() ? number : 0];
}

}  // namespace barlease
