#include "daemon/shim/shim.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>

#include "common/text/text.h"
#include "daemon/os/log.h"
#include "daemon/os/system_error.h"

namespace barlease::shim {
namespace {

// For a CPU's window, and for a peer whose domain does not fit.
constexpr uint32_t kNoPeer = UINT32_MAX;

uint32_t NoteOf(const std::string& peer) {
  const text::PciSlot slot = text::PciSlot::Parse(peer).value();
  if (slot.domain > UINT16_MAX) return kNoPeer;
  return slot.domain << 16 | slot.bus << 8 | slot.device << 3 | slot.function;
}

std::string PeerOf(uint32_t note) {
  if (note == kNoPeer) return "";
  return text::PciSlot{note >> 16, note >> 8 & 0xff, note >> 3 & 0x1f, note & 7}.Format();
}

barlease_attach Naming(barlease_key key, const std::string& peer) {
  const text::PciSlot slot = text::PciSlot::Parse(peer).value();
  return {.key = key,
          .domain = slot.domain,
          .bus = static_cast<uint8_t>(slot.bus),
          .devfn = static_cast<uint8_t>(slot.device << 3 | slot.function)};
}

absl::Status GoingToSleep() {
  return core::Error(Reason::kDeviceUnavailable,
                     "the machine is going to sleep; ask again once it has woken");
}

// Follows "peer P cannot reach the dma-buf, as".
std::string WhyNotImported(int error) {
  switch (error) {
    case ENOTTY:
      return "the kernel shim that is loaded is older than the broker; have an admin reboot, or "
             "load it again";
    case EUNATCH:
    case EBUSY:
      return "it needs a kernel or UIO driver for that; bind it to one";
    case EOVERFLOW:
      return "no IOMMU translates for it, and its driver's DMA mask does not cover every physical "
             "address; declare a wider mask, or turn translation on (see `barlease doctor`)";
    case EMEDIUMTYPE:
    case ENXIO:
      return "its exporter gives addresses that bounce or lead past the IOMMU, or that lie neither "
             "in RAM nor in one BAR; create a buffer in its place";
    case ENOMEM:
      return "its exporter cannot pin it, or finds no room for all of it under the peer's DMA "
             "mask; register less at a time, or declare a wider mask";
    default:
      return absl::StrFormat("its exporter refuses (%s); see `dmesg`, and `barlease topology`",
                             ErrnoText(error));
  }
}

uint64_t OwnerOf(const std::string& socket, uint32_t generation) {
  std::error_code ignored;
  const std::string path = std::filesystem::weakly_canonical(socket, ignored);
  const uint64_t tag = crc32_z(0, reinterpret_cast<const Bytef*>(path.data()), path.size());
  return tag << 32 | generation;
}

}  // namespace

Shim::Shim(const std::string& socket, uint32_t generation) : owner_(OwnerOf(socket, generation)) {}

bool Shim::Loaded() {
  if (open_) return true;
  const std::lock_guard lock(mutex_);
  if (open_) return true;
  node_.Reset(open(BARLEASE_SHIM_NODE, O_RDWR | O_CLOEXEC));
  if (!node_) return false;
  log::Info("using the kernel shim");
  open_ = true;
  return true;
}

absl::Status Shim::CheckNotHidden() {
  if (access("/sys/module/barlease", F_OK) != 0 || Loaded()) return absl::OkStatus();
  return core::Error(Reason::kSystemError,
                     "leases have windows in the kernel shim, but %s cannot be opened (%s); give "
                     "the broker that device and CAP_SYS_RAWIO again",
                     BARLEASE_SHIM_NODE, ErrnoText(errno));
}

int Shim::Call(unsigned long request, void* argument) {
  if (Loaded()) return static_cast<int>(TEMP_FAILURE_RETRY(ioctl(node_.get(), request, argument)));
  errno = ENOENT;
  return -1;
}

absl::StatusOr<int> Shim::Create(const std::byte* data, uint64_t length, uint32_t flags,
                                 core::HandleId id, uint32_t note) {
  barlease_create request{.key = KeyOf(id),
                          .address = reinterpret_cast<uintptr_t>(data),
                          .length = length,
                          .flags = flags,
                          .note = note};
  const int result = Call(BARLEASE_CREATE, &request);
  if (result >= 0) return result;
  if (errno == EFAULT || errno == ENXIO) {
    return core::Error(Reason::kDeviceUnavailable,
                       "the kernel shim finds no memory behind the range (%s); see whether its "
                       "device has been removed",
                       ErrnoText(errno));
  }
  if (errno == EBUSY) {
    return core::Error(Reason::kDeviceUnavailable,
                       "a kernel driver has just been bound to the range's device; see `barlease "
                       "devices`");
  }
  if (errno == EAGAIN) return GoingToSleep();
  return os::SystemError("make a window in the kernel shim");
}

absl::StatusOr<core::Handout> Shim::OpenWindow(const std::byte* data, core::Range pages,
                                               bool writable, core::HandleId id) {
  const uint32_t flags = BARLEASE_DESCRIPTOR | (writable ? BARLEASE_WRITE : 0);
  ASSIGN_OR_RETURN(const int fd, Create(data, pages.length, flags, id, kNoPeer));
  return core::Handout{.fd = UniqueFd(fd),
                       .covers = pages,
                       .writable = writable,
                       .write_combined = true,
                       .revocable = true};
}

absl::Status Shim::Hold(const std::byte* data, uint64_t length, bool writable, core::HandleId id,
                        const std::string& peer) {
  return Create(data, length, writable ? BARLEASE_WRITE : 0, id, NoteOf(peer)).status();
}

absl::Status Shim::Import(int dma_buf, core::Range pages, bool writable, core::HandleId id,
                          const std::string& peer) {
  barlease_import request{.window = {.key = KeyOf(id),
                                     .address = pages.offset,
                                     .length = pages.length,
                                     .flags = writable ? BARLEASE_WRITE : 0,
                                     .note = NoteOf(peer)},
                          .peer = Naming({}, peer),
                          .fd = dma_buf};
  if (Call(BARLEASE_IMPORT, &request) == 0) return absl::OkStatus();
  if (errno == EAGAIN) return GoingToSleep();
  return core::Error(Reason::kViewUnsupported, "peer %s cannot reach the dma-buf, as %s", peer,
                     WhyNotImported(errno));
}

std::optional<core::BusAddress> Shim::Attach(core::HandleId id, const std::string& peer) {
  barlease_attach request = Naming(KeyOf(id), peer);
  if (Call(BARLEASE_ATTACH, &request) != 0) return std::nullopt;
  return core::BusAddress{request.bus_address};
}

absl::StatusOr<std::vector<core::Extent>> Shim::Extents(core::HandleId id) {
  std::vector<core::Extent> extents;
  barlease_query query{.key = KeyOf(id)};
  do {
    if (Call(BARLEASE_QUERY, &query) != 0)
      return os::SystemError("ask the kernel shim for addresses");
    if ((query.flags & BARLEASE_REVOKED) != 0) {
      return core::Error(Reason::kDeviceUnavailable,
                         "the range's memory has just been taken away; see `dmesg`");
    }
    extents.push_back({core::PhysicalAddress{query.run_address}, query.run_length});
    query.offset += query.run_length;
  } while (query.offset < query.length);
  return extents;
}

bool Shim::Reaches(core::HandleId id) {
  barlease_query query{.key = KeyOf(id)};
  return Call(BARLEASE_QUERY, &query) == 0 ? (query.flags & BARLEASE_REVOKED) == 0
                                           : errno != ENOENT;
}

std::vector<ShimWindow> Shim::List() {
  std::vector<ShimWindow> windows;
  barlease_query query{.query_flags = BARLEASE_QUERY_FROM};
  while (Call(BARLEASE_QUERY, &query) == 0) {
    windows.push_back({query.key, query.flags, PeerOf(query.note),
                       core::PhysicalAddress{query.run_address}, query.length});
    if (++query.key.id == 0 && ++query.key.owner == 0) break;
  }
  return windows;
}

bool Shim::Revoke(barlease_key key) { return Call(BARLEASE_REVOKE, &key) == 0 || errno == ENOENT; }

bool Shim::Destroy(barlease_key key) {
  return Call(BARLEASE_DESTROY, &key) == 0 || errno == ENOENT;
}

}  // namespace barlease::shim
