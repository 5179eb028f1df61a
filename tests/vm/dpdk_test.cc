// The distribution's DPDK drives QEMU's e1000, with no privilege.

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "barlease/stream.h"
#include "tests/vm/example_lab.h"

namespace barlease::testing {
namespace {

// Fewer than the receiver has descriptors, so the NIC drops none.
constexpr uint64_t kBatch = 100;

size_t LengthOf(uint64_t number) { return 60 + number * 37 % 1441; }

bool HasDpdk() {
  if (access(SiblingProgram("dpdk-receiver").c_str(), X_OK) == 0) return true;
  WARN("skipped: the build had no DPDK");
  return false;
}

struct DpdkLab : ExampleLab {
  DpdkLab() {
    Bind(kNic, kVfio);
    GiveToUser(kNic);
  }

  // Returns it once it has said that it listens.
  std::unique_ptr<ChildProcess> StartListening(const std::vector<std::string>& argv) const {
    std::unique_ptr<ChildProcess> program = Start(argv);
    std::string said;
    for (std::optional<std::string> line; line != "listening"; said += line.value() + "\n") {
      line = program->ReadLine();
      if (!line) FAIL(said);
    }
    return program;
  }

  Cable cable;
};

bool Contains(const Window& window, const std::string& packet) {
  return ReadText(window, window.size()).find(packet) != std::string::npos;
}

// Sends a batch, and returns how many of its packets are not where the receiver says.
uint64_t CountWrong(DpdkLab& lab, ChildProcess& receiver, const Window& window, uint64_t first) {
  for (uint64_t i = first; i < first + kBatch; ++i) lab.cable.Send(Broadcast(i, LengthOf(i)));
  uint64_t wrong = 0;
  for (uint64_t i = first; i < first + kBatch; ++i) {
    const std::string line = receiver.ReadLine().value();
    const std::string prefix = absl::StrCat(LengthOf(i), " bytes at offset ");
    if (!line.starts_with(prefix)) FAIL("packet " << i << ": " << line);
    const Window there = window.Subwindow(std::stoull(line.substr(prefix.size())), LengthOf(i));
    wrong += ReadText(there, there.size()) == Broadcast(i, LengthOf(i)) ? 0 : 1;
  }
  return wrong;
}

// Sends some packets, and returns whether the window has changed.
bool AnyLands(DpdkLab& lab, const Window& window) {
  const std::string before = ReadText(window, window.size());
  // QEMU's NIC receives within the sender's call.
  for (uint64_t i = 0; i < 20; ++i) lab.cable.Send(Broadcast(i + 500'000, 1000));
  return ReadText(window, window.size()) != before;
}

TEST_CASE("DPDK receives 10000 packets into a lease on a BAR, through a restart of the broker",
          "[dpdk]") {
  if (!HasDpdk()) return;
  DpdkLab lab;
  const Lease reader = lab.session.Acquire({.buffer = "samples"});
  const auto receiver = lab.StartListening({"dpdk-receiver", kNic, "samples", "10000"});
  uint64_t wrong = 0;
  for (uint64_t first = 0; first < 10'000; first += kBatch) {
    if (first == 3000) lab.broker.Stop(SIGKILL);
    if (first == 6000) lab.broker.Start();
    wrong += CountWrong(lab, *receiver, reader.window(), first);
  }
  CHECK(wrong == 0);
  CHECK_THAT(receiver->ReadToEnd(), Says("packets received: 10000\n"));
  CHECK(receiver->Wait() == 0);
  CHECK(lab.session.Leases().size() == 1);
}

TEST_CASE("no packet lands after a revocation, or after the receiver is killed", "[dpdk]") {
  if (!HasDpdk()) return;
  DpdkLab lab;
  for (const bool kill : {false, true}) {
    lab.Put("samples", std::string(kMiB, '\0'));
    const Lease reader = lab.session.Acquire({.buffer = "samples"});
    const auto receiver = lab.StartListening({"dpdk-receiver", kNic, "samples"});
    REQUIRE(CountWrong(lab, *receiver, reader.window(), 0) == 0);
    // It cannot stop the NIC now.
    receiver->Signal(SIGSTOP);
    REQUIRE(AnyLands(lab, reader.window()));
    const uint64_t id = lab.session.Leases().back().id;
    if (kill) {
      receiver->Signal(SIGKILL);
    } else {
      lab.session.Revoke(id, 0s);
    }
    REQUIRE(lab.Ends(id));
    CHECK(!AnyLands(lab, reader.window()));
    receiver->Signal(SIGCONT);
    CHECK(receiver->Wait() == (kill ? 128 + SIGKILL : 1));
  }
}

TEST_CASE("DPDK receives straight into the slots of a stream", "[dpdk]") {
  if (!HasDpdk()) return;
  DpdkLab lab;
  const auto receiver = lab.StartListening({"dpdk-receiver", "--stream", kNic, "packets", "1500"});
  StreamReader packets(lab.session, "packets", {.policy = ReaderPolicy::kLossless});
  std::string bytes(2048, '\0');
  FrameInfo frame;
  uint64_t wrong = 0;
  // More than the stream has slots.
  for (uint64_t first = 0; first < 1500; first += kBatch) {
    for (uint64_t i = first; i < first + kBatch; ++i) lab.cable.Send(Broadcast(i, LengthOf(i)));
    for (uint64_t i = first; i < first + kBatch; ++i) {
      if (packets.Read(std::as_writable_bytes(std::span(bytes)), frame, 60s) != StreamStatus::kOk)
        FAIL("packet " << i << " has not come");
      wrong += bytes.substr(0, frame.length) == Broadcast(i, LengthOf(i)) ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
  CHECK(packets.Read(std::as_writable_bytes(std::span(bytes)), frame, 60s) ==
        StreamStatus::kClosed);
  CHECK(receiver->Wait() == 0);
}

TEST_CASE("memory that DPDK maps later collides with no lease", "[dpdk]") {
  if (!HasDpdk()) return;
  DpdkLab lab;
  lab.session.CreateBuffer("probed", kMiB, {.device = kBar});
  const Lease reader = lab.session.Acquire({.buffer = "probed"});
  const auto probe = lab.StartListening({"dpdk-probe", kNic, "later"});
  lab.cable.Send(Broadcast(7, 100));
  CHECK(probe->ReadLine() == "frame 7.");
  CHECK(!Contains(reader.window(), "frame"));
}

TEST_CASE("the DPDK header refuses a wrong queue, and splits headers off as the NIC can",
          "[dpdk]") {
  if (!HasDpdk()) return;
  const DpdkLab lab;
  lab.session.CreateBuffer("probed", kMiB, {.device = kBar});
  CHECK_THAT(lab.Finish(0, {"dpdk-probe", kNic, "queues"}),
             Says("there is no pool") && Says("is a stream, which a pool would overwrite") &&
                 Says("the lease is for read") &&
                 Says("split RAM:42:0 lease:0:0\nsplit RAM:0:512 lease:0:0\nwhole lease\n"));
}

TEST_CASE("rte_dev_dma_map fails on the shim's window, and on another leaves no freed range",
          "[dpdk]") {
  if (!HasDpdk()) return;
  DpdkLab lab;
  lab.session.CreateBuffer("probed", kMiB, {.device = kBar});
  const std::string said = lab.Run(1, {"dpdk-probe", kNic, "window"});
  CHECK(Eventually([&] { return lab.session.Leases().empty(); }));
  const std::string message = "Cannot set up DMA remapping, error 95";
  CHECK_THAT(said, Says(message) && Says("No such file or directory"));
  CHECK(ReadFile("docs/troubleshooting.md").find(message) != std::string::npos);

  lab.session.DeleteBuffer("probed");
  lab.session.CreateBuffer("probed", kMiB, {.device = "host"});
  const Lease reader = lab.session.Acquire({.buffer = "probed"});
  const auto probe = lab.StartListening({"dpdk-probe", kNic, "window"});
  lab.cable.Send(Broadcast(7, 100));
  CHECK(Eventually([&] { return Contains(reader.window(), Broadcast(7, 100)); }));
  const LeaseSpec writing{.buffer = "probed", .access = Access::kWrite};
  CHECK_THAT(Outcome([&] { lab.session.Acquire(writing); }), Says("RANGE_QUARANTINED"));
  probe->Signal(SIGKILL);
  const Lease next = lab.session.Acquire(writing, 60s);
  CHECK(!AnyLands(lab, next.window()));
}

}  // namespace
}  // namespace barlease::testing
