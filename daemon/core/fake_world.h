// What surrounds the core in its tests: a clock, a journal and devices, none of them real.

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/calls.h"
#include "daemon/state/codec.h"

namespace barlease::core::fake {

inline constexpr uint64_t kPage = 4096;
inline constexpr uint64_t kGranule = 16 * kPage;
inline constexpr uint64_t kCapacity = 16 * kGranule;
inline constexpr uint64_t kApertureBase = uint64_t{1} << 40;

// What outlasts a broker: the machine, with its keeper and state file.
struct Machine final : Clock, Journal {
  Time Now() override { return now; }
  void WakeAt(Time time) override { wake_at = time; }
  absl::Status CheckRoomWith(uint64_t /*records*/) override { return Hazard("journal"); }
  void Append(const Changes& changes) override { state::Apply(changes, stored); }

  absl::Status Hazard(const char* call) const {
    return fails(call) ? Error(Reason::kSystemError, "%s failed", call) : absl::OkStatus();
  }

  Time now;
  Time wake_at = kNever;
  Changes stored;
  // While set, a broker's destructors leave memory and anchors for the next.
  bool handing_over = false;
  std::set<BufferId> memory;
  // The bytes of those that are a stream's pages.
  std::map<BufferId, std::shared_ptr<std::byte>> pages;
  // Each anchor's buffer.
  std::map<HandleId, BufferId> anchors;
  // Those that a holder has open.
  std::set<HandleId> windows;
  HandleId last_window{};
  // With it, the GPU's CPU views are revocable.
  bool shim = false;
  std::set<HandleId> revocable_windows;
  // What each peer is like, and the views through which peers reach memory.
  std::map<std::string, PeerPlan> plans;
  std::map<std::string, Mastering> mastering;
  Mastering mastering_once_cleared = Mastering::kOffAndClosed;
  std::set<HandleId> peer_views;
  // Those that were cut with their addresses held back.
  std::set<HandleId> reserved_addresses;
  // While set, background jobs wait in `stalled`.
  bool stalling = false;
  std::deque<std::function<void()>> stalled;
  bool gpu_open = false;
  std::function<void(std::string)> fault_gpu;

  // Whether the device or journal call of that name fails.
  std::function<bool(const std::string&)> fails = [](const std::string&) { return false; };
  // Runs inside each slow call, where the core does not hold its lock.
  std::function<void()> meanwhile = [] {};
};

// Pages of the aperture are far apart, and each anchor has its own.
inline PhysicalAddress AddressOf(HandleId anchor, uint64_t offset) {
  return PhysicalAddress{kApertureBase + (Raw(anchor) << 24) + offset / kGranule * 2 * kGranule +
                         offset % kGranule};
}

class FakeAnchor final : public Anchor {
 public:
  FakeAnchor(Machine& machine, HandleId id) : machine_(machine), id_(id) {}
  ~FakeAnchor() override {
    if (!machine_.handing_over) machine_.anchors.erase(id_);
  }
  absl::StatusOr<UniqueFd> Share() override { return UniqueFd(); }

 private:
  Machine& machine_;
  HandleId id_;
};

class FakeMemory final : public Memory {
 public:
  FakeMemory(Machine& machine, BufferId id, bool gpu) : machine_(machine), id_(id), gpu_(gpu) {}
  ~FakeMemory() override {
    if (machine_.handing_over) return;
    machine_.memory.erase(id_);
    machine_.pages.erase(id_);
  }

  // The window is open once whoever redeems it puts `last_window` into `windows`.
  absl::StatusOr<Handout> OpenView(View view, Range pages, bool writable, HandleId id) override {
    machine_.meanwhile();
    RETURN_IF_ERROR(machine_.Hazard("open"));
    machine_.last_window = id;
    if (gpu_ && view == View::kGpu) return Handout{.kind = Handout::Kind::kCudaAllocation};
    const bool revocable = gpu_ && machine_.shim && view == View::kCpu;
    if (revocable) machine_.revocable_windows.insert(id);
    return Handout{.kind = view == View::kDmaBuf ? Handout::Kind::kDmaBuf : Handout::Kind::kWindow,
                   .covers = pages,
                   .writable = writable,
                   .revocable = revocable};
  }
  void CutWindow(HandleId id) override {
    if (machine_.revocable_windows.erase(id) != 0 && !machine_.fails("cut"))
      machine_.windows.erase(id);
  }
  absl::StatusOr<Exposed> Expose(Range /*pages*/, HandleId id) override {
    if (id == HandleId{}) {
      struct alignas(64) Bytes : std::array<std::byte, kStreamPageBytes> {};
      const auto fresh = std::make_shared<Bytes>();
      return Exposed{.data = machine_.pages.try_emplace(id_, fresh, fresh->data()).first->second};
    }
    if (gpu_) machine_.anchors[id] = id_;
    return Exposed{.anchor = RestoreAnchor(id)};
  }
  bool WindowOpen(HandleId id) override { return machine_.windows.contains(id); }

  absl::StatusOr<Pinned> Pin(Range pages, HandleId id) override {
    machine_.meanwhile();
    RETURN_IF_ERROR(machine_.Hazard("pin"));
    machine_.anchors[id] = id_;
    Pinned pinned{.anchor = RestoreAnchor(id)};
    for (uint64_t at = pages.offset; at < pages.end(); at += kPage) {
      AppendExtent(pinned.extents, {AddressOf(id, at), kPage});
    }
    return pinned;
  }
  std::shared_ptr<Anchor> RestoreAnchor(HandleId id) override {
    return machine_.anchors.contains(id) ? std::make_shared<FakeAnchor>(machine_, id) : nullptr;
  }

 private:
  Machine& machine_;
  BufferId id_;
  bool gpu_;
};

class FakeDevice final : public Device {
 public:
  FakeDevice(Machine& machine, bool gpu) : machine_(machine), gpu_(gpu) {}

  DeviceIdentity Identify() const override {
    if (!gpu_) return {.name = "host"};
    return {"cuda:0", DeviceKind::kCuda, "a fake", "GPU-fake", "0000:17:00.0"};
  }
  bool CutsWindows() const override { return gpu_ && machine_.shim; }
  absl::StatusOr<DeviceTraits> Start(std::function<void(std::string)> on_fault) override {
    if (!gpu_) return DeviceTraits{.granule = kPage, .memory_bytes = kCapacity};
    RETURN_IF_ERROR(machine_.Hazard("start"));
    machine_.gpu_open = true;
    machine_.fault_gpu = std::move(on_fault);
    return DeviceTraits{
        "", kGranule, kCapacity, {PhysicalAddress{kApertureBase}, kApertureBase}, kGranule};
  }
  void Stop(std::function<void()> done) override {
    machine_.gpu_open = false;
    done();
  }
  absl::StatusOr<std::shared_ptr<Memory>> Allocate(BufferId id, uint64_t footprint) override {
    machine_.meanwhile();
    RETURN_IF_ERROR(machine_.Hazard("allocate"));
    machine_.memory.insert(id);
    return RestoreMemory(id, footprint, 0);
  }
  std::shared_ptr<Memory> RestoreMemory(BufferId id, uint64_t /*footprint*/,
                                        uint64_t /*placement*/) override {
    return machine_.memory.contains(id) ? std::make_shared<FakeMemory>(machine_, id, gpu_)
                                        : nullptr;
  }
  absl::StatusOr<DeviceUsage> Usage() override { return DeviceUsage{}; }

 private:
  Machine& machine_;
  bool gpu_;
};

// Each view has addresses of its own.
inline BusAddress BusAddressOf(HandleId view) { return BusAddress{Raw(view) << 24}; }

class FakePeers final : public Peers {
 public:
  explicit FakePeers(Machine& machine) : machine_(machine) {}

  absl::StatusOr<PeerPlan> Plan(const PeerRequest& request) override {
    machine_.meanwhile();
    return machine_.plans.at(request.peer);
  }
  absl::StatusOr<Attached> Attach(const PeerRequest& request, PeerRoute /*route*/,
                                  UniqueFd /*container*/) override {
    RETURN_IF_ERROR(machine_.Hazard("attach"));
    ASSIGN_OR_RETURN(const Exposed exposed, request.memory->Expose(request.pages, request.id));
    machine_.peer_views.insert(request.id);
    return Attached{exposed.anchor,
                    std::make_shared<View>(machine_, request.id),
                    {{BusAddressOf(request.id), request.pages.length}}};
  }
  std::shared_ptr<PeerView> Restore(const std::string& /*peer*/, PeerRecord& record) override {
    return machine_.peer_views.contains(record.id) ? std::make_shared<View>(machine_, record.id)
                                                   : nullptr;
  }
  Mastering MasteringOf(const std::string& peer) override { return machine_.mastering[peer]; }
  void StopMastering(const std::string& peer) override {
    Mastering& mastering = machine_.mastering[peer];
    if (mastering == Mastering::kOn) mastering = machine_.mastering_once_cleared;
  }

 private:
  class View final : public PeerView {
   public:
    View(Machine& machine, HandleId id) : machine_(machine), id_(id) {}
    bool Alive() override { return machine_.peer_views.contains(id_); }
    bool Cut(bool peer_stopped) override {
      if (!peer_stopped && machine_.fails("cut")) return false;
      machine_.peer_views.erase(id_);
      if (!peer_stopped) machine_.reserved_addresses.insert(id_);
      return true;
    }

   private:
    Machine& machine_;
    HandleId id_;
  };

  Machine& machine_;
};

// A broker on a Machine.
class World {
 public:
  explicit World(Policy initial) : policy(std::move(initial)) {}

  // Kills the broker, if there is one, and starts another from what was stored.
  Restored Restart() {
    machine.handing_over = true;
    machine.stalled.clear();
    broker.reset();
    machine.handing_over = false;
    machine.wake_at = kNever;
    machine.fault_gpu = nullptr;
    broker.emplace(Environment{.clock = machine,
                               .journal = machine,
                               .peers = peers_,
                               .in_background =
                                   [this](std::function<void()> job, const std::string&) {
                                     machine.stalling ? machine.stalled.push_back(std::move(job))
                                                      : job();
                                   },
                               .devices = {std::make_shared<FakeDevice>(machine, true),
                                           std::make_shared<FakeDevice>(machine, false)},
                               .page_size = kPage,
                               .serial_floor = ++starts_ << 32,
                               .audit = [this](const Event& event) { on_event(event); }});
    Restored restored = Restore(*broker, state::Decode(state::Encode(machine.stored)).value());
    applied = ApplyPolicy(*broker, policy);
    return restored;
  }

  // Ticks only when the core has asked for it.
  void Advance(Duration duration) {
    const Time end = machine.now + duration;
    while (machine.wake_at <= end) {
      machine.now = std::max(machine.now, std::exchange(machine.wake_at, kNever));
      broker->Tick();
    }
    machine.now = std::max(machine.now, end);
  }

  // Runs the background jobs that have waited, and lets later ones run at once.
  void Unstall() {
    machine.stalling = false;
    for (const auto& job : std::exchange(machine.stalled, {})) job();
  }

  Machine machine;
  Policy policy;
  absl::Status applied;
  std::function<void(const Event&)> on_event = [](const Event&) {};
  std::optional<Broker> broker;

 private:
  FakePeers peers_{machine};
  uint64_t starts_ = 0;
};

}  // namespace barlease::core::fake
