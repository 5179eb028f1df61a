// The PCI tree as sysfs shows it, and what follows from it for a peer's DMA. The broker and
// `barlease doctor` share it, so they cannot disagree. It only reads, and caches nothing.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace barlease::pci {

// A memory BAR, or a bridge's memory window.
struct PciRange {
  // Its line in the `resource` file, which for a BAR is the BAR's number.
  int index = 0;
  uint64_t address = 0;
  uint64_t size = 0;
  bool prefetchable = false;
};

// What the kernel does with a peer's DMA while no VFIO container has it.
enum class IommuMode { kNone, kPassThrough, kStrict, kLazy, kUnknown };

// What a bridge is. Only root may read the config space that says so.
enum class Port { kUnknown, kRoot, kSwitchUpstream, kSwitchDownstream, kConventional };

// Whether a port sends peer-to-peer requests up to the IOMMU (ACS P2P Request Redirect).
enum class Redirect { kUnknown, kUnsupported, kOff, kOn };

struct PciFunction {
  // "0000:3b:00.0".
  std::string address;
  uint16_t vendor = 0;
  uint16_t device = 0;
  // Class, subclass and interface.
  uint32_t class_code = 0;
  // Empty if none is bound.
  std::string driver;
  // Whether that driver has made a UIO device of it.
  bool uio = false;
  std::vector<PciRange> ranges;
  // What its kernel driver declared; 32 if none did.
  int dma_mask_bits = 0;
  IommuMode iommu = IommuMode::kNone;
  // Empty if it is in none.
  std::string iommu_group;
  // The addresses of the bridges above it, the topmost first.
  std::vector<std::string> bridges;
  // These two are for bridges.
  Port port = Port::kUnknown;
  Redirect redirect = Redirect::kUnknown;

  bool IsBridge() const { return class_code >> 8 == 0x0604; }
  // vfio-pci, or a vendor's variant of it.
  bool DrivenThroughVfio() const;
  // A UIO driver that leaves the running of the peer wholly to a process.
  bool HasGenericUioDriver() const { return driver == "uio_pci_generic" || driver == "igb_uio"; }
  // pci-stub only keeps other drivers away.
  bool LacksDriver() const { return driver.empty() || driver == "pci-stub"; }
  // A driver that stands in for one in user space, and so knows nothing of the peer's DMA.
  bool DrivenFromUserSpace() const;
};

// A way round the IOMMU that a peer's DMA may have.
struct Bypass {
  enum class Cause {
    kUntranslated,
    kSharedGroup,
    // The two meet inside one card or on one bus, where there is no port to redirect.
    kNoPortBetween,
    kRedirectOff,
    kRedirectUnsupported,
    kUnreadable,
  };
  Cause cause = Cause::kUnreadable;
  // The bridge that `clause` names, if any.
  std::string bridge;
  std::string clause;
};

// The first line of a small file, less the space round it. Empty if it cannot be read.
std::string ReadAttribute(const std::string& path);
// The names in a folder, sorted. Empty if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path);
// How many bridges, from the top, the two have in common.
size_t SharedBridges(const PciFunction& one, const PciFunction& other);

class Topology {
 public:
  explicit Topology(std::string sysfs = "/sys") : sysfs_(std::move(sysfs)) {}

  // The function's folder.
  std::string PathOf(const std::string& address) const;
  // A loaded kernel module's folder.
  std::string PathOfModule(const std::string& name) const { return sysfs_ + "/module/" + name; }
  // As PciFunction::driver, but it still names a driver that is being unbound and may yet touch the
  // peer. Absent if that cannot be read.
  std::optional<std::string> ActiveDriver(const std::string& address) const;
  // `address` is in the form of PciFunction::address. Absent if the host has no such function.
  std::optional<PciFunction> Find(const std::string& address) const;
  // The address of every function of the host, sorted.
  std::vector<std::string> Addresses() const;
  // The function that has that physical address in a BAR. Empty if none has.
  std::string OwnerOf(uint64_t address) const;
  // The other functions of its IOMMU group, less bridges.
  std::vector<std::string> GroupMates(const PciFunction& function) const;
  // Whether an IOMMU translates its DMA: by the kernel's own domain, or by a VFIO container.
  bool Translated(const PciFunction& function) const;

  // Why taking a mapping out of the IOMMU may not stop `peer` from reaching the memory of the
  // function at `target` (empty for host memory), as a clause: "it shares IOMMU group 7 with
  // 0000:03:00.1". Empty only if it is certain to stop it; what cannot be read counts against.
  std::string WhyNotIsolated(const PciFunction& peer, const std::string& target) const;
  // The same, with the cause told apart. Absent where that is empty.
  std::optional<Bypass> FindBypass(const PciFunction& peer, const std::string& target) const;

 private:
  std::optional<Bypass> FindShortcut(const PciFunction& peer, const PciFunction& target) const;

  std::string sysfs_;
};

}  // namespace barlease::pci
