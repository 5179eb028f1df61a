// `barlease lease hold`.

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "clients/cli/commands.h"
#include "clients/cli/json.h"
#include "clients/cli/tables.h"

namespace barlease::cli {
namespace {

// Sent by the library's thread when the lease is lost.
constexpr int kLostSignal = SIGUSR1;

struct Addresses {
  std::vector<Extent> physical;
  std::vector<BusExtent> bus;
  std::string why_none;
};

Addresses AskAddresses(const Arguments& arguments, Lease& lease) {
  if (!arguments.spec.peer.empty()) return {.bus = lease.BusExtents()};
  if (arguments.no_address) return {};
  const DmaLimits& limits = arguments.spec.dma_limits;
  try {
    return {.physical = lease.PhysicalExtents(limits)};
  } catch (const Error& error) {
    const bool insisted = (limits.max_extents | limits.max_extent_bytes | limits.alignment_bytes |
                           limits.address_mask) != 0;
    if (insisted || (error.typed_reason() != Reason::kNoPhysicalAddress &&
                     error.typed_reason() != Reason::kRightMissing)) {
      throw;
    }
    return {.why_none = error.what()};
  }
}

void PrintHeld(const Arguments& arguments, const LeaseInfo& lease, const Addresses& addresses) {
  if (arguments.json) {
    Print({{"lease", lease}, {"extents", addresses.physical}, {"bus_extents", addresses.bus}});
    return;
  }
  absl::PrintF("%s\n", Describe(lease));
  for (const BusExtent& extent : addresses.bus) {
    absl::PrintF("  bus %#x  %d bytes\n", static_cast<uint64_t>(extent.address), extent.length);
  }
  if (!addresses.bus.empty()) {
    absl::PrintF("  for peer %s: %s%s\n", lease.peer, Name(lease.views.at(View::kPeer)),
                 lease.why_quarantine.empty() ? "" : ", as " + lease.why_quarantine);
  }
  for (const Extent& extent : addresses.physical) {
    absl::PrintF("  physical %#x  %d bytes\n", static_cast<uint64_t>(extent.address),
                 extent.length);
  }
  if (!addresses.why_none.empty()) absl::PrintF("  no address: %s\n", addresses.why_none);
  absl::PrintF("%s Ctrl-C to release\n",
               lease.awaited_proofs.empty() ? "Press" : "Stop your device, then press");
  std::fflush(stdout);
}

}  // namespace

int HoldLease(const Session& session, const Arguments& arguments) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, kLostSignal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  LeaseInfo lost;
  LeaseSpec spec = arguments.spec;
  spec.access = ValueNamed<Access>(arguments.access);
  spec.views = {};
  spec.on_lost = [&](const LeaseInfo& info) {
    lost = info;
    kill(getpid(), kLostSignal);
  };
  std::optional<Lease> lease = session.Acquire(spec, arguments.wait);
  // These are blocked only now, so that Ctrl-C can end the wait above.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const Addresses addresses = AskAddresses(arguments, *lease);
  LeaseInfo held = lease->info();
  if (!addresses.physical.empty() || !held.why_quarantine.empty())
    held.awaited_proofs = {Proof::kDeviceStopped};
  PrintHeld(arguments, held, addresses);

  int received = 0;
  sigwait(&signals, &received);
  // Only a person's Ctrl-C says that the peer has stopped.
  if (received == SIGINT) {
    // A second Ctrl-C ends a wait for a broker that is away.
    sigdelset(&signals, kLostSignal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    lease->Release();
    return 0;
  }
  lease.reset();
  if (received == kLostSignal) absl::FPrintF(stderr, "barlease: lost %s\n", Describe(lost));
  const auto quarantined = [&] {
    return std::ranges::count(session.Leases({}, LeaseState::kQuarantined), held.id,
                              &LeaseInfo::id) != 0;
  };
  if (!held.awaited_proofs.empty() && (arguments.spec.peer.empty() || quarantined())) {
    absl::FPrintF(
        stderr,
        "barlease: a device may still use the addresses, so see `barlease quarantine list`\n");
  }
  return received == kLostSignal ? 1 : 0;
}

}  // namespace barlease::cli
