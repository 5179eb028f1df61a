// The smallest whole driver: it leases a page of the buffer "adc", and gives it back safely.
//
//   barlease buffer create adc 2MiB && hello-driver && barlease read adc --length 5

#include <barlease/session.h>

#include <cinttypes>
#include <cstdio>

int main() {
  try {
    const barlease::Session session;
    barlease::Lease lease = session.Acquire({
        .buffer = "adc",
        .length = 4096,
        .access = barlease::Access::kWrite,
        // If an earlier run crashed, get its range back, at the same addresses.
        .take_over = true,
    });
    lease.window().Write(0, "hello", 5);

    if (lease.info().device != "host") {
      for (const barlease::Extent extent : lease.PhysicalExtents({.alignment_bytes = 64})) {
        // Here a driver fills in its peer's descriptors.
        std::printf("0x%" PRIx64 ", %" PRIu64 " bytes\n", static_cast<uint64_t>(extent.address),
                    extent.length);
      }
    }

    // Here it stops its peer. Only then may it release.
    lease.Release();
    return 0;
  } catch (const barlease::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
