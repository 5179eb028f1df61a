// A driver's skeleton in C. Copy it, and fill in the three functions that touch the peer.
//
//   barlease buffer create adc 2MiB && c-driver adc [PCI-ADDRESS-OF-THE-DEVICE]
//
// With no peer it takes physical addresses, which a `host` buffer lacks. It runs until Ctrl-C, or
// until the lease is taken away.

#include <barlease.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void on_signal(int number) { interrupted = number; }

static void add_descriptor(uint64_t address, uint64_t length) {
  printf("0x%" PRIx64 ", %" PRIu64 " bytes\n", address, length);
}

// Here the CPU stands in for the peer.
static barlease_status_t transfer(const barlease_window_t* window, uint64_t sample) {
  poll(NULL, 0, 1);
  return barlease_window_write(window, 0, &sample, sizeof sample);
}

// Returns once no DMA is under way.
static void stop_device(void) { puts("stopped"); }

static barlease_status_t program_device(barlease_lease_t* lease, const char* peer) {
  if (peer != NULL) {
    const barlease_bus_extent_t* extents;
    size_t count;
    const barlease_status_t status = barlease_bus_extents(lease, &extents, &count);
    for (size_t i = 0; i < count; ++i) add_descriptor(extents[i].address.value, extents[i].length);
    return status;
  }
  // Only where no IOMMU translates. The next extent, if any, begins at offset `extent.length`.
  barlease_extent_t extent;
  const barlease_status_t status = barlease_physical_address(lease, 0, &extent);
  if (status == BARLEASE_OK) add_descriptor(extent.address.value, extent.length);
  return status;
}

static barlease_status_t drive(barlease_lease_t* lease, const char* peer) {
  barlease_window_t window;
  barlease_status_t status = barlease_map(lease, &window);
  if (status == BARLEASE_OK) status = program_device(lease, peer);
  for (uint64_t sample = 1; status == BARLEASE_OK && !interrupted; ++sample) {
    status = barlease_lease_check(lease);
    if (status == BARLEASE_OK) status = transfer(&window, sample);
  }
  return status;
}

static bool failed(barlease_status_t status) {
  if (status != BARLEASE_OK) fprintf(stderr, "c-driver: %s\n", barlease_error_message());
  return status != BARLEASE_OK;
}

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    fputs("usage: c-driver BUFFER [PEER]\n", stderr);
    return 2;
  }
  signal(SIGINT, on_signal);
  signal(SIGTERM, on_signal);

  const barlease_lease_spec_t spec = {
      .buffer = argv[1],
      .length = 4096,
      .access = BARLEASE_ACCESS_WRITE,
      .peer = argv[2],
      .dma_limits = {.max_extents = 32, .alignment_bytes = 64},
      // If an earlier run crashed, get its range back, at the same addresses.
      .take_over = true,
  };
  barlease_session_t* session = NULL;
  barlease_lease_t* lease = NULL;
  bool failure = failed(barlease_connect(NULL, &session)) ||
                 failed(barlease_acquire(session, &spec, BARLEASE_SECONDS(1), &lease));
  if (!failure) {
    failure = failed(drive(lease, spec.peer));
    // Releasing is our word that the peer has stopped. If it will not stop, only free the lease.
    stop_device();
    failure = failed(barlease_release(lease, NULL)) || failure;
  }
  barlease_lease_free(lease);
  barlease_session_free(session);
  return failure ? 1 : 0;
}
