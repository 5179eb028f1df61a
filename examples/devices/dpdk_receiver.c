// A NIC under DPDK receives packets straight into a lease, or into the slots of a stream.
//
// The NIC takes every packet. With no COUNT it runs until Ctrl-C, or until its lease is lost.

#include <barlease/dpdk.h>
#include <poll.h>
#include <signal.h>

enum { kDescriptors = 256, kBurst = 32, kPacketBytes = 2048 };
// For a stream: a slot for each descriptor, and more for the driver to refill those with.
enum { kReserved = kDescriptors + 128, kSlots = 1024 };

static const char kUsage[] = "dpdk-receiver [--stream] PEER BUFFER [COUNT] [-- EAL_OPTIONS]";

static volatile sig_atomic_t stop;
static barlease_dpdk_t nic;

static void on_signal(int number) { stop = number; }

// It runs on a thread of the library's, so it leaves the NIC alone.
static void on_lost(const barlease_lease_info_t* lease, void* lost) {
  fprintf(stderr, "the lease of %s is lost\n", lease->buffer);
  __atomic_store_n((bool*)lost, true, __ATOMIC_RELAXED);
  stop = SIGTERM;
}

// The process's end stops the NIC, and the broker then takes the lease back.
static void require(bool holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "%s\n", otherwise);
  _exit(1);
}

static void check(barlease_status_t status) {
  require(status == BARLEASE_OK, barlease_error_message());
}

// With no options, DPDK needs no huge pages and no privilege.
static uint16_t start_dpdk(const char* peer, int count, char** options) {
  const char* defaults[] = {"--no-huge",      "-m64",           "--no-shconf",
                            "--no-telemetry", "--iova-mode=va", "--log-level=warning"};
  if (count == 0) {
    count = RTE_DIM(defaults);
    options = (char**)defaults;
  }
  const char* words[count + 3];
  words[0] = "dpdk-receiver";
  words[1] = "--allow";
  words[2] = peer;
  memcpy((void*)(words + 3), (void*)options, count * sizeof *options);
  require(rte_eal_init(count + 3, (char**)words) >= 0, "DPDK does not start; see its messages");
  require(
      rte_eth_dev_count_avail() != 0,
      "DPDK has no port for that address, and any message above says why. It must be a NIC that "
      "is bound to vfio-pci and that no other process uses. You must own its /dev/vfio/GROUP, "
      "and `ulimit -l` must allow all of DPDK's memory");
  return rte_eth_find_next(0);
}

static void start_port(uint16_t port) {
  const struct rte_eth_conf settings = {.rxmode.offloads = nic.rx_offloads};
  require(rte_eth_dev_configure(port, 1, 0, &settings) == 0, "cannot configure the port");
  require(barlease_dpdk_setup_rx_queue(&nic, 0, kDescriptors) == BARLEASE_OK, nic.error);
  require(rte_eth_dev_start(port) == 0, "cannot start the port");
  rte_eth_promiscuous_enable(port);
  puts("listening");
}

// Left running, the NIC would write the next packet that arrives, however much later.
static void stop_port(uint16_t port) {
  require(rte_eth_dev_stop(port) == 0 && rte_eth_dev_close(port) == 0, "cannot stop the port");
}

// Waits a little if nothing has come. A real receiver would spin.
static uint16_t receive(uint16_t port, struct rte_mbuf** packets, uint64_t most) {
  const uint16_t count = rte_eth_rx_burst(port, 0, packets, kBurst);
  if (count == 0) poll(NULL, 0, 1);
  return (uint16_t)RTE_MIN((uint64_t)count, most);
}

static uint64_t receive_into_lease(barlease_session_t* session, uint16_t port,
                                   barlease_lease_spec_t spec, uint64_t wanted) {
  require(barlease_dpdk_create_pool(&nic, session, port, spec, NULL) == BARLEASE_OK, nic.error);
  start_port(port);
  uint64_t received = 0;
  while (received < wanted && !stop) {
    struct rte_mbuf* packets[kBurst];
    const uint16_t count = receive(port, packets, wanted - received);
    for (uint16_t i = 0; i < count; ++i) {
      // A kernel would find the packet at this offset of its GPU view, until the mbuf is freed.
      const char* const bytes = rte_pktmbuf_mtod(packets[i], char*);
      printf("%u bytes at offset %td\n", packets[i]->data_len, bytes - (char*)nic.window.data);
    }
    rte_pktmbuf_free_bulk(packets, count);
    received += count;
  }
  stop_port(port);
  require(barlease_dpdk_release(&nic) == BARLEASE_OK, nic.error);
  return received;
}

// A stream's slots as mbufs. The pool has no cache, so the NIC fills them in the order in which
// they are put there. An mbuf is in the pool or with the NIC only while its slot is reserved.
struct Slots {
  barlease_stream_writer_t* writer;
  // A ring of the mbufs. Those from `published` to `reserved` have a slot.
  struct rte_mbuf* mbufs[kReserved];
  uint64_t published;
  uint64_t reserved;
};

static void make_mbufs(struct Slots* slots, uint16_t port) {
  // These addresses are never used, as an mbuf gets those of each slot that it is to fill.
  const uint16_t room = kPacketBytes + RTE_PKTMBUF_HEADROOM;
  const struct rte_pktmbuf_extmem nowhere = {slots, 0, (size_t)kReserved * room, room};
  nic.packets = rte_pktmbuf_pool_create_extbuf("slots", kReserved, 0, 0, room,
                                               rte_eth_dev_socket_id(port), &nowhere, 1);
  require(nic.packets && rte_pktmbuf_alloc_bulk(nic.packets, slots->mbufs, kReserved) == 0,
          "DPDK has too little memory; give it more");
}

// While a lossless reader holds the slots back, the NIC runs dry and drops packets.
static void reserve_slots(struct Slots* slots) {
  while (slots->reserved - slots->published < kReserved) {
    barlease_slot_t slot;
    const barlease_status_t status = barlease_stream_reserve(slots->writer, &slot, 0);
    if (status == BARLEASE_TIMED_OUT || status == BARLEASE_ERROR_LEASE_LOST) return;
    check(status);
    const barlease_bus_extent_t* extents;
    size_t count;
    check(barlease_stream_writer_extents(slots->writer, slot.index, &extents, &count));
    require(count == 1, "a slot is scattered over the bus; turn the IOMMU on");
    // The NIC leaves the headroom alone, so that may lie in the slot before.
    struct rte_mbuf* const mbuf = slots->mbufs[slots->reserved++ % kReserved];
    mbuf->buf_addr = (char*)slot.window.data - RTE_PKTMBUF_HEADROOM;
    rte_mbuf_iova_set(mbuf, extents[0].address.value - RTE_PKTMBUF_HEADROOM);
    rte_pktmbuf_free(mbuf);
  }
}

static uint64_t publish_as_stream(barlease_session_t* session, uint16_t port,
                                  barlease_lease_spec_t spec, uint64_t wanted) {
  const uint64_t shape = kPacketBytes;
  const barlease_stream_description_t frames = {"uint8", &shape, 1, .variable_length = true,
                                                .slots = kSlots};
  // Twice the slots leaves room for the stream's headers.
  require(barlease_dpdk_prepare(&nic, port, 2 * shape * kSlots, &spec) == BARLEASE_OK, nic.error);
  struct Slots slots = {0};
  check(barlease_create_stream(session, spec.buffer, &frames,
                               &(barlease_stream_writer_options_t){.lease = &spec}, &slots.writer));
  const barlease_stream_info_t* const stream = barlease_stream_writer_info(slots.writer);
  printf("the stream %s is on %s\n", stream->name, stream->device);
  make_mbufs(&slots, port);
  while (slots.reserved < kReserved && !stop) reserve_slots(&slots);
  if (!stop) start_port(port);
  while (slots.published < wanted && !stop) {
    struct rte_mbuf* packets[kBurst];
    const uint16_t count = receive(port, packets, wanted - slots.published);
    for (uint16_t i = 0; i < count && !stop; ++i) {
      require(packets[i] == slots.mbufs[slots.published++ % kReserved],
              "the NIC has filled the slots out of order; receive into a lease instead");
      check(barlease_stream_publish(slots.writer, packets[i]->data_len, NULL));
    }
    reserve_slots(&slots);
  }
  stop_port(port);
  check(barlease_stream_writer_close(slots.writer));
  barlease_stream_writer_free(slots.writer);
  return slots.published;
}

int main(int argc, char** argv) {
  const bool as_stream = argc > 1 && strcmp(argv[1], "--stream") == 0;
  char** const given = argv + 1 + as_stream;
  int count = 0;
  while (given[count] != NULL && strcmp(given[count], "--") != 0) ++count;
  const char* const digits = count == 3 ? given[2] : "0";
  if (count < 2 || count > 3 || digits[0] == '\0' || digits[strspn(digits, "0123456789")] != '\0') {
    fprintf(stderr, "usage: %s\n", kUsage);
    return 2;
  }
  const uint64_t wanted = count == 3 ? strtoull(digits, NULL, 10) : UINT64_MAX;
  setvbuf(stdout, NULL, _IOLBF, 0);
  signal(SIGINT, on_signal);
  signal(SIGTERM, on_signal);

  barlease_session_t* session;
  check(barlease_connect(NULL, &session));
  char** const options = given + count + (given[count] != NULL);
  const uint16_t port = start_dpdk(given[0], (int)(argv + argc - options), options);
  bool lost = false;
  const barlease_lease_spec_t spec = {
      .buffer = given[1], .take_over = true, .on_lost = on_lost, .user = &lost};
  const uint64_t received =
      (as_stream ? publish_as_stream : receive_into_lease)(session, port, spec, wanted);
  printf("packets received: %" PRIu64 "\n", received);
  barlease_session_free(session);
  return lost;
}
