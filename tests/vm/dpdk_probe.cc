// dpdk-probe PEER ROLE: does with DPDK what dpdk_test.cc wants to see, on the buffer "probed". It
// prints what it has found, and waits for a line of input where the test is to look.

#include <barlease/dpdk.h>
#include <rte_dev.h>
#include <rte_memory.h>

#include <iostream>
#include <string>
#include <vector>

namespace {

// What the NIC pretends to split by: "bytes", "protocols", or nothing.
std::string splitting;
barlease_dpdk_t nic;
constexpr uint16_t kPort = 0;

void Require(bool holds, const char* otherwise) {
  if (holds) return;
  std::cout << "failed: " << otherwise << std::endl;
  _exit(1);
}

rte_device* Device() {
  rte_eth_dev_info info{};
  Require(rte_eth_dev_info_get(kPort, &info) == 0, "there is no port");
  return info.device;
}

// DPDK's way to add memory of one's own. Returns an errno.
int MapAsDpdkDoes(void* data, uint64_t address, size_t length) {
  Require(rte_extmem_register(data, length, nullptr, 0, 4096) == 0, "cannot register memory");
  return rte_dev_dma_map(Device(), data, address, length) == 0 ? 0 : rte_errno;
}

void Listen(rte_mempool* pool) {
  const rte_eth_conf settings{};
  Require(rte_eth_dev_configure(kPort, 1, 0, &settings) == 0 &&
              rte_eth_rx_queue_setup(kPort, 0, 64, 0, nullptr, pool) == 0 &&
              rte_eth_dev_start(kPort) == 0,
          "cannot start the port");
}

// Asks for memory just where the lease is, as DPDK does when its heap grows, and receives into
// that.
void MapLater(barlease_session_t* session) {
  Require(barlease_dpdk_create_pool(&nic, session, kPort, {.buffer = "probed"}, nullptr) == 0,
          nic.error);
  const barlease_bus_extent_t* lease = nullptr;
  size_t count = 0;
  barlease_bus_extents(nic.lease, &lease, &count);
  constexpr size_t kLength = 1 << 20;
  void* data = MAP_FAILED;
  // It takes the first addresses that it can have, from the lease's own down.
  for (uint64_t wanted = lease->address.value; data == MAP_FAILED; wanted -= kLength) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    data = mmap(reinterpret_cast<void*>(wanted), kLength, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  }
  const auto address = reinterpret_cast<uintptr_t>(data);
  Require(MapAsDpdkDoes(data, address, kLength) == 0, "cannot map the later memory");
  const rte_pktmbuf_extmem run{data, address, kLength, RTE_MBUF_DEFAULT_BUF_SIZE};
  Listen(rte_pktmbuf_pool_create_extbuf("later", 128, 0, 0, run.elt_size, 0, &run, 1));
  std::cout << "listening" << std::endl;
  rte_mbuf* packet = nullptr;
  while (rte_eth_rx_burst(kPort, 0, &packet, 1) == 0) usleep(1000);
  std::cout << std::string(rte_pktmbuf_mtod_offset(packet, char*, 14), 8) << std::endl;
}

// Receives into a window that it has mapped in the usual way, and then drops the lease.
void MapWindow(barlease_session_t* session) {
  const barlease_lease_spec_t spec{.buffer = "probed", .access = BARLEASE_ACCESS_WRITE};
  barlease_lease_t* lease = nullptr;
  barlease_window_t window{};
  Require(barlease_acquire(session, &spec, 0, &lease) == 0 && barlease_map(lease, &window) == 0,
          barlease_error_message());
  constexpr uint64_t kAddress = uint64_t{1} << 30;
  const int error = MapAsDpdkDoes(window.data, kAddress, window.size);
  Require(error == 0, rte_strerror(error));
  const rte_pktmbuf_extmem run{window.data, kAddress, window.size, RTE_MBUF_DEFAULT_BUF_SIZE};
  Listen(rte_pktmbuf_pool_create_extbuf("window", 128, 0, 0, run.elt_size, 0, &run, 1));
  barlease_lease_free(lease);
  std::cout << "listening" << std::endl;
  std::cin.get();
}

void SetUpQueues(barlease_session_t* session) {
  const auto refused = [](barlease_status_t status) {
    std::cout << (status == BARLEASE_OK ? "accepted" : nic.error) << std::endl;
  };
  refused(barlease_dpdk_setup_rx_queue(&nic, 0, 64));
  refused(barlease_dpdk_create_pool(&nic, session, kPort, {.buffer = "packets"}, nullptr));
  const barlease_lease_spec_t reading{.buffer = "probed", .access = BARLEASE_ACCESS_READ};
  Require(barlease_dpdk_create_pool(&nic, session, kPort, reading, nullptr) == 0, nic.error);
  refused(barlease_dpdk_setup_rx_queue(&nic, 0, 64));
  barlease_dpdk_release(&nic);

  const barlease_dpdk_options_t options{.header_bytes = 42, .header_protocols = RTE_PTYPE_L4_UDP};
  for (const char* way : {"bytes", "protocols", ""}) {
    splitting = way;
    nic = {};
    Require(barlease_dpdk_create_pool(&nic, session, kPort, {.buffer = "probed"}, &options) == 0 &&
                barlease_dpdk_setup_rx_queue(&nic, 0, 64) == 0 && barlease_dpdk_release(&nic) == 0,
            nic.error);
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's names.
extern "C" {
decltype(rte_eth_dev_info_get) __real_rte_eth_dev_info_get;
decltype(rte_eth_rx_queue_setup) __real_rte_eth_rx_queue_setup;

int __wrap_rte_eth_dev_info_get(uint16_t port, rte_eth_dev_info* info) {
  const int result = __real_rte_eth_dev_info_get(port, info);
  if (splitting.empty()) return result;
  info->rx_offload_capa |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
  info->rx_seg_capa = {.multi_pools = 1, .max_nseg = 2};
  return result;
}

int __wrap_rte_eth_buffer_split_get_supported_hdr_ptypes(uint16_t /*port*/, uint32_t* /*types*/,
                                                         int /*count*/) {
  return splitting == "protocols" ? 1 : -ENOTSUP;
}

int __wrap_rte_eth_rx_queue_setup(uint16_t port, uint16_t queue, uint16_t descriptors,
                                  unsigned socket, const rte_eth_rxconf* settings,
                                  rte_mempool* pool) {
  if (settings == nullptr)
    return __real_rte_eth_rx_queue_setup(port, queue, descriptors, socket, settings, pool);
  const auto place = [](rte_mempool* from) {
    rte_mbuf* const mbuf = rte_pktmbuf_alloc(from);
    const auto offset = static_cast<size_t>(static_cast<char*>(mbuf->buf_addr) -
                                            static_cast<char*>(nic.window.data));
    return offset < nic.window.size ? "lease" : "RAM";
  };
  std::cout << ((settings->offloads & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT) != 0 ? "split" : "whole");
  if (pool != nullptr) std::cout << ' ' << place(pool);
  for (uint16_t i = 0; i < settings->rx_nseg; ++i) {
    const rte_eth_rxseg_split& segment = settings->rx_seg[i].split;
    std::cout << ' ' << place(segment.mp) << ':' << segment.length << ':' << segment.proto_hdr;
  }
  std::cout << std::endl;
  return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int main(int argc, char** argv) {
  Require(argc == 3, "usage: dpdk-probe PEER later|window|queues");
  std::vector<const char*> words = {argv[0],          "--allow",        argv[1],
                                    "--no-huge",      "-m32",           "--no-shconf",
                                    "--no-telemetry", "--iova-mode=va", "--log-level=warning"};
  barlease_session_t* session = nullptr;
  Require(rte_eal_init(static_cast<int>(words.size()), const_cast<char**>(words.data())) >= 0 &&
              barlease_connect(nullptr, &session) == 0,
          "cannot start");
  const std::string role = argv[2];
  if (role == "later") MapLater(session);
  if (role == "window") MapWindow(session);
  if (role == "queues") SetUpQueues(session);
}
