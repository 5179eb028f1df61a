// The user's side of the kernel driver in edu-kmod/: edu copies the first bytes of one buffer to
// another. This process leases both ranges and hands their bus extents to the driver.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cinttypes>

#include "edu-kmod/edu_uapi.h"
#include "program.h"

namespace example {
namespace {

int Open(const std::string& address) {
  const std::string node = "/dev/edu-" + address;
  const int edu = open(node.c_str(), O_RDWR | O_CLOEXEC);
  const int error = edu < 0 ? errno : 0;
  const auto refuse = [&](int cause, const char* why) {
    if (error == cause) throw std::runtime_error(node + " " + why);
  };
  refuse(ENOENT,
         "is missing; write the address as `lspci -D` does, or have an admin bind edu.ko to it");
  refuse(EACCES, "is not yours; have an admin give it to you");
  refuse(EPERM, "needs CAP_SYS_RAWIO, as no IOMMU isolates the device");
  refuse(EBUSY, "is in use; end the process that has it open");
  return Check(edu, "open the device");
}

// The lease's limits have seen to it that the extents fit.
void Transfer(int edu, uint32_t direction, barlease::Lease& lease) {
  edu_transfer transfer{.direction = direction};
  for (const barlease::BusExtent& extent : lease.BusExtents()) {
    transfer.extents[transfer.count++] = {static_cast<uint64_t>(extent.address), extent.length};
  }
  Check(ioctl(edu, EDU_TRANSFER, &transfer), "have the device transfer");
}

void Drive(const Arguments& arguments) {
  const uint64_t bytes = Number(arguments, 3);
  if (bytes == 0 || bytes > EDU_MAX_BYTES) {
    throw std::runtime_error("edu copies 1 to " + std::to_string(EDU_MAX_BYTES) + " bytes");
  }
  const int edu = Open(arguments[0]);
  __u64 mask = 0;
  Check(ioctl(edu, EDU_GET_ADDRESS_MASK, &mask), "ask for the device's address mask");

  const auto spec = [&](const std::string& buffer, barlease::Access access) {
    return barlease::LeaseSpec{
        .buffer = buffer,
        .length = bytes,
        .access = access,
        .views = {},
        .peer = arguments[0],
        .dma_limits = {.max_extents = EDU_MAX_EXTENTS, .address_mask = mask},
        .take_over = true,
        .on_lost = OnLost,
    };
  };
  std::vector<barlease::Lease> leases = barlease::Session().AcquireAll(
      {spec(arguments[1], barlease::Access::kRead), spec(arguments[2], barlease::Access::kWrite)});
  Transfer(edu, EDU_TO_DEVICE, leases[0]);
  Transfer(edu, EDU_FROM_DEVICE, leases[1]);
  std::printf("bytes copied: %" PRIu64 "; enforcement: %s\n", bytes,
              Name(leases[1].info().views.at(barlease::View::kPeer)).c_str());

  // This stops the peer.
  close(edu);
  for (barlease::Lease& lease : leases) lease.Release();
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  return example::Main(argc, argv, 4, 4, "edu-ioctl PCI_ADDRESS FROM_BUFFER TO_BUFFER BYTES",
                       example::Drive);
}
