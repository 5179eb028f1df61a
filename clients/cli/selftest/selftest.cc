// `barlease selftest`: a real peer's DMA lands in a lease, and stops landing once that is revoked.
//
// A blocked transfer still reports success, so each step is judged by the bytes alone.

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "barlease/copier.h"
#include "clients/cli/commands.h"
#include "clients/cli/json.h"
#include "clients/cli/selftest/nvme_disk.h"

namespace barlease::cli {
namespace {

// A lease of the test's buffer, whose bytes on a GPU go through CUDA and not through BAR1.
class TestBytes {
 public:
  TestBytes(const Session& session, LeaseSpec spec, bool on_gpu)
      : engine_(on_gpu ? Engine::kDma : Engine::kBar),
        lease_(session.Acquire(Viewing(std::move(spec), on_gpu))),
        copier_(session, lease_) {}

  std::string Read() {
    std::string bytes(lease_.info().length, '\0');
    copier_.Read(0, bytes.data(), bytes.size(), engine_);
    return bytes;
  }
  void Clear() {
    const std::string zeros(lease_.info().length, '\0');
    copier_.Write(0, zeros.data(), zeros.size(), engine_);
  }

 private:
  static LeaseSpec Viewing(LeaseSpec spec, bool on_gpu) {
    spec.views = {on_gpu ? View::kGpu : View::kCpu};
    return spec;
  }

  const Engine engine_;
  Lease lease_;
  Copier copier_;
};

const char* Phrase(NvmeDisk::Answer answer) {
  if (answer == NvmeDisk::Answer::kNone) return "does not answer";
  return answer == NvmeDisk::Answer::kSuccess ? "reports success" : "reports a failure";
}

size_t CountDifferences(std::string_view one, std::string_view other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), size_t{0}, std::plus(),
                            std::not_equal_to());
}

// One of the Identify data's texts. The serial number stays out of the report.
std::string TextOf(const NvmeDisk::Identity& identity, size_t offset, size_t length) {
  std::string text(identity.data() + offset, length);
  std::ranges::replace_if(text, std::not_fn(absl::ascii_isprint), ' ');
  return std::string(absl::StripAsciiWhitespace(text));
}

class Trial {
 public:
  Trial(const Session& session, const pci::PciFunction& peer, const std::string& device)
      : session_(session), peer_(peer), disk_(peer) {
    const BufferInfo buffer = session.CreateBuffer(name_, 3 * page_, {device, /*transient=*/true});
    const std::vector<DeviceInfo> devices = session.Devices();
    device_ = *std::ranges::find(devices, buffer.device, &DeviceInfo::name);
  }

  Json Run() {
    const NvmeDisk::Identity identity = disk_.Identify();
    // The lease is the middle page, so that a transfer which misses it by a little shows too.
    Lease lease = session_.AcquireAt({.buffer = name_,
                                      .offset = page_,
                                      .length = page_,
                                      .access = Access::kWrite,
                                      .views = {},
                                      .peer = peer_.address,
                                      .vfio_container = disk_.container(),
                                      .dma_limits = {.max_extents = 1},
                                      .on_lost = [](const LeaseInfo&) {}},
                                     {.vfio_group = disk_.group()});
    const BusAddress address = lease.BusExtents().front().address;
    const LeaseInfo granted = lease.info();
    if (ShowItLands(address, identity)) ShowItEnds(granted, address);
    disk_.Stop();
    lease.Release();
    return Describe(identity, granted, address);
  }

 private:
  bool Note(const char* step, bool passed, const std::string& detail) {
    steps_.push_back({{"step", step}, {"passed", passed}, {"detail", detail}});
    return passed;
  }

  TestBytes Lend(Access access) const {
    return {session_, {.buffer = name_, .access = access}, device_.kind == DeviceKind::kCuda};
  }

  bool ShowItLands(BusAddress address, const NvmeDisk::Identity& identity) {
    const NvmeDisk::Answer answer = disk_.IdentifyTo(address);
    const std::string found = Lend(Access::kRead).Read();
    const std::string zeros(found.size(), '\0');
    std::string expected = zeros;
    std::ranges::copy(identity, expected.begin() + static_cast<ptrdiff_t>(page_));
    if (found == expected)
      return Note("lands", true, "the lease has the same 4096 bytes as the read into RAM");
    return Note("lands", false,
                absl::StrFormat("%s, and the disk %s",
                                found == zeros
                                    ? "nothing has arrived"
                                    : absl::StrFormat("%d bytes in and round the lease are wrong",
                                                      CountDifferences(found, expected)),
                                Phrase(answer)));
  }

  void ShowItEnds(const LeaseInfo& granted, BusAddress address) {
    const LeaseState state = session_.Revoke(granted.id, Duration::zero()).state;
    if (granted.views.at(View::kPeer) != Enforcement::kRevocable) {
      Note("quarantined", state == LeaseState::kQuarantined,
           "the next transfer cannot be blocked, as " + granted.why_quarantine +
               "; the revoked lease is " + Name(state));
      return;
    }
    if (!Note("revoked", state == LeaseState::kEnded, "the lease is " + Name(state))) return;
    // The IOMMU may still have this very address in its cache.
    TestBytes next_holder = Lend(Access::kWrite);
    next_holder.Clear();
    const NvmeDisk::Answer answer = disk_.IdentifyTo(address);
    const std::string found = next_holder.Read();
    const size_t landed = CountDifferences(found, std::string(found.size(), '\0'));
    // A disk that does not answer may never have tried.
    Note("blocked", landed == 0 && answer != NvmeDisk::Answer::kNone,
         absl::StrFormat("the same transfer again has changed %d bytes, and the disk %s", landed,
                         Phrase(answer)));
  }

  Json Describe(const NvmeDisk::Identity& identity, const LeaseInfo& granted,
                BusAddress address) const {
    utsname host{};
    uname(&host);
    const auto version_of = [](const char* module) {
      return OrNull(pci::ReadAttribute(pci::Topology().PathOfModule(module) + "/version"));
    };
    return {
        {"barlease", BARLEASE_VERSION},
        {"kernel", absl::StrFormat("%s %s", host.release, host.machine)},
        {"board", OrNull(pci::ReadAttribute("/sys/class/dmi/id/board_name"))},
        {"iommu", OrNull(IommuOf(peer_))},
        {"shim", version_of("barlease")},
        {"nvidia_driver", version_of("nvidia")},
        {"device", absl::StrFormat("%s, %s", device_.name, device_.description)},
        {"read_through", device_.kind == DeviceKind::kCuda ? "CUDA" : "the CPU"},
        {"peer", absl::StrFormat("%s, %04x:%04x, %s, firmware %s", peer_.address, peer_.vendor,
                                 peer_.device, TextOf(identity, 24, 40), TextOf(identity, 64, 8))},
        {"bus_address", absl::StrFormat("%#x", static_cast<uint64_t>(address))},
        {"enforcement", granted.views.at(View::kPeer)},
        {"steps", steps_},
        {"passed", std::ranges::all_of(steps_, [](const Json& s) { return s["passed"] == true; })}};
  }

  // Like "dmar0" for Intel's, or "ivhd0" for AMD's.
  static std::string IommuOf(const pci::PciFunction& function) {
    std::error_code absent;
    return std::filesystem::read_symlink(pci::Topology().PathOf(function.address) + "/iommu",
                                         absent)
        .filename();
  }

  const Session& session_;
  const pci::PciFunction peer_;
  const std::string name_ = absl::StrFormat("selftest-%d", getpid());
  const uint64_t page_ = sysconf(_SC_PAGESIZE);
  NvmeDisk disk_;
  DeviceInfo device_;
  Json steps_ = Json::array();
};

void PrintAsText(const Json& report) {
  for (const auto& [key, value] : report.items()) {
    if (value.is_string() || value.is_null())
      absl::PrintF("%-14s %s\n", key, value.is_null() ? "none" : value.get<std::string>());
  }
  absl::PrintF("\n");
  for (const Json& step : report["steps"]) {
    absl::PrintF("%-6s %-12s %s\n", step["passed"] == true ? "ok" : "FAILED",
                 step["step"].get<std::string>(), step["detail"].get<std::string>());
  }
  absl::PrintF(
      "\nThe test has %s. Please send us this report, with what `barlease topology` prints.\n",
      report["passed"] == true ? "passed" : "FAILED, so use no peer with this device");
}

}  // namespace

int Selftest(const Session& session, const Arguments& arguments) {
  const std::string& address = arguments.spec.peer;
  const std::optional<pci::PciFunction> peer = pci::Topology().Find(address);
  if (!peer) {
    throw NotFoundError(Reason::kPeerNotFound, "there is no PCI function " + address +
                                                   "; `lspci -D -d ::0108` lists the NVMe disks");
  }
  // Opening the disk resets it, so the broker's refusal must not come only after that.
  const std::vector<TenantInfo> tenants = session.Tenants();
  const TenantInfo& own = *std::ranges::find(tenants, session.tenant(), &TenantInfo::name);
  if (std::ranges::count(own.peers, address) == 0) {
    throw AccessDeniedError(Reason::kRightMissing,
                            absl::StrFormat("tenant %s does not own the peer %s; add it to a "
                                            "tenant's `peers`, and act as that with --tenant",
                                            own.name, address));
  }
  const Json report = Trial(session, *peer, arguments.device).Run();
  if (arguments.json) {
    Print(report);
  } else {
    PrintAsText(report);
  }
  return report["passed"] == true ? 0 : 1;
}

}  // namespace barlease::cli
