#include "clients/cpp/data_path/vfio_files.h"

#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

#include "clients/cpp/data_path/fail.h"
#include "common/posix/same_file.h"

namespace barlease::internal {
namespace {

// The largest huge page.
constexpr uint64_t kMostWindowAlignment = uint64_t{1} << 30;

std::filesystem::path LinkTarget(const std::filesystem::path& link) {
  std::error_code absent;
  return read_symlink(link, absent);
}

struct OpenVfioFiles {
  OpenVfioFiles() {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
      const std::filesystem::path node = LinkTarget(entry);
      if (node.parent_path() != "/dev/vfio") continue;
      const int fd = std::stoi(entry.path().filename());
      vfio_iommu_type1_info iommu{.argsz = sizeof iommu};
      vfio_group_status group{.argsz = sizeof group};
      if (node.filename() == "vfio") {
        if (ioctl(fd, VFIO_IOMMU_GET_INFO, &iommu) == 0 && !HasContainer(fd))
          containers.push_back(fd);
      } else if (ioctl(fd, VFIO_GROUP_GET_STATUS, &group) == 0 &&
                 (group.flags & VFIO_GROUP_FLAGS_CONTAINER_SET) != 0) {
        groups[fd] = node.filename();
      }
    }
  }

  bool HasContainer(int fd) const {
    return std::ranges::any_of(containers, [&](int known) { return SameFile(known, fd); });
  }
  bool HasGroup(const std::string& number) const {
    return std::ranges::any_of(groups, [&](const auto& open) { return open.second == number; });
  }

  // Those that have an IOMMU, and so some group.
  std::vector<int> containers;
  // The numbers of those that are in some container, by descriptor.
  std::map<int, std::string> groups;
};

// The number of the peer's IOMMU group, or an empty string if VFIO does not serve that.
std::string GroupOf(const std::string& peer) {
  const std::filesystem::path function = "/sys/bus/pci/devices/" + peer;
  if (LinkTarget(function / "driver").filename().string().find("vfio") == std::string::npos)
    return "";
  const std::string number = LinkTarget(function / "iommu_group").filename();
  return access(("/dev/vfio/" + number).c_str(), F_OK) == 0 ? number : "";
}

[[noreturn]] void FailForGroup(const std::string& peer, const std::string& number) {
  Fail(Reason::kBadRequest,
       "peer {} is in IOMMU group {}, which this process has in no container, so the addresses "
       "would be another device's; name the device that you drive, or put /dev/vfio/{} into the "
       "container and keep it open",
       peer, number, number);
}

bool VfioIsLoaded() { return access("/sys/module/vfio_iommu_type1", F_OK) == 0; }

uint64_t LockedKibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmLck:") {
  }
  uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes;
}

}  // namespace

void CheckAddressing(const Addressing& addressing, int container) {
  const auto& [address, range, group, alignment] = addressing;
  if (alignment != 0 && (!std::has_single_bit(alignment) || alignment > kMostWindowAlignment)) {
    Fail(Reason::kBadRequest, "window_alignment is {}; give a power of two, up to {}", alignment,
         kMostWindowAlignment);
  }
  if (address && range)
    Fail(Reason::kBadRequest, "there is a bus_address and a bus_range; give one of them");
  if (range && range->length == 0)
    Fail(Reason::kBadRequest, "bus_range has no length; give one, or give a bus_address");
  if (container == -1 && (address || range || group != -1)) {
    Fail(Reason::kBadRequest,
         "bus_address, bus_range and vfio_group need a vfio_container, as the kernel chooses the "
         "addresses of any other peer; pass the container, or leave them out");
  }
}

void CheckLiesIn(BusExtent range, BusAddress given) {
  const uint64_t offset = static_cast<uint64_t>(given) - static_cast<uint64_t>(range.address);
  if (offset == 0 || offset < range.length) return;
  Fail(Reason::kViewUnsupported,
       "the broker has put the lease at bus address {}, and not where it was asked to; upgrade it",
       Hex(static_cast<uint64_t>(given)));
}

int FindContainer(const std::string& peer) {
  if (access(("/sys/bus/pci/devices/" + peer + "/config").c_str(), F_OK) != 0) {
    Fail(Reason::kPeerNotFound, "this host has no PCI device {}; write it as `lspci -D` does",
         peer);
  }
  const std::string number = GroupOf(peer);
  if (number.empty()) return -1;
  const OpenVfioFiles open;
  if (!open.HasGroup(number) || open.containers.empty()) FailForGroup(peer, number);
  if (open.containers.size() == 1) return open.containers.front();
  Fail(Reason::kBadRequest,
       "this process has {} VFIO containers, and Linux does not tell which has peer {}; pass that "
       "one as vfio_container, and the peer's group as vfio_group",
       open.containers.size(), peer);
}

std::string CheckContainer(const std::string& peer, int container, int group) {
  const std::string number = GroupOf(peer);
  const OpenVfioFiles open;
  if (number.empty() || !open.HasContainer(container)) return "";
  if (group != -1) {
    const auto given = open.groups.find(group);
    if (given != open.groups.end() && given->second == number) return "";
    Fail(Reason::kBadRequest,
         "vfio_group is {}, and peer {} is in IOMMU group {}, so the addresses would be another "
         "device's; pass the descriptor of /dev/vfio/{}, and the container that you put it into",
         given != open.groups.end() ? "group " + given->second : "no group in a container", peer,
         number, number);
  }
  if (!open.groups.empty() && !open.HasGroup(number)) FailForGroup(peer, number);
  if (!open.groups.empty() && open.containers.size() == 1) return "";
  return FillIn(
      "the container for peer {} cannot be checked, as this process has {}; pass the descriptor "
      "of /dev/vfio/{} as vfio_group",
      {peer, open.groups.empty() ? "no IOMMU group open" : "several", number});
}

VfioSuspicion::VfioSuspicion(bool on_bar)
    : on_bar_(on_bar), locked_kibibytes_(!on_bar && VfioIsLoaded() ? LockedKibibytes() : 0) {}

bool VfioSuspicion::MayHavePages() const {
  return VfioIsLoaded() && (on_bar_ || LockedKibibytes() != locked_kibibytes_) &&
         !OpenVfioFiles().containers.empty();
}

std::string VfioSuspicion::Warning(uint64_t lease_id) {
  return FillIn(
      "lease {} ends with no release, and this process may have mapped its window for a device "
      "through VFIO, so the range is quarantined until the process exits; stop the device, "
      "and release the lease",
      {ToText(lease_id)});
}

}  // namespace barlease::internal
