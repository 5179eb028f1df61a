// Random operations against the core, judged by a model that knows only what the clients were
// given: windows, GPU views, addresses and peer views. Devices, cuts and the journal fail at
// random, cuts stall, other calls cut in wherever the core lets go of its lock, and the broker is
// killed now and then.
//
// BARLEASE_SEED and BARLEASE_OPERATIONS choose another run.

#include <algorithm>
#include <random>

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

constexpr std::array<const char*, 3> kTenants = {"optics", "daq", "admin"};
constexpr std::array kPeers = {Fixture::kIsolated, Fixture::kShared, Fixture::kBare};
constexpr size_t kClients = 8;

// A lease as its holder knows it. It is forgotten once it neither stands nor reaches the memory.
struct Held {
  Client client;
  BufferId buffer{};
  LeaseInfo granted;
  // No event has ended the holder's right.
  bool standing = true;
  std::vector<HandleId> windows;
  bool gpu_view = false;
  // Set while a device may use them: the anchor that the addresses came from.
  std::optional<HandleId> anchor;

  // Set while its peer may use it. Only an isolated peer loses it by a cut.
  std::optional<HandleId> peer_view;
  bool isolated = false;

  LeaseRef ref() const { return {client.session, granted.id}; }
  bool HasWindow(const Machine& machine) const {
    return std::any_of(windows.begin(), windows.end(),
                       [&](HandleId id) { return machine.windows.contains(id); });
  }
  bool Reaches(const Machine& machine) const {
    return standing || HasWindow(machine) || gpu_view || anchor ||
           (peer_view && (!isolated || machine.peer_views.contains(*peer_view)));
  }
  void StopDevice() {
    anchor.reset();
    peer_view.reset();
  }
};

class Model : public Fixture {
 public:
  explicit Model(uint64_t seed) : random_(seed) {
    for (Tenant& tenant : policy.tenants) {
      tenant.memory_quota = 8 * kGranule;
      tenant.aperture_quota = 12 * kGranule;
      tenant.max_leases = 16;
    }
    Reload();
    for (size_t i = 0; i < kClients; ++i) clients_.push_back(Connect(1 + i % 2));
    on_event = [this](const Event& event) { Observe(event); };
    machine.fails = [this](const std::string&) { return OneIn(20); };
    machine.meanwhile = [this] {
      if (depth_ < 3 && OneIn(4)) Step();
    };
  }

  ~Model() {
    on_event = [](const Event&) {};
  }

  void Step() {
    ++depth_;
    const uint64_t dice = Below(1000);
    if (dice < 270) {
      AcquireSome();
    } else if (dice < 850) {
      if (!held_.empty()) UseLease(std::next(held_.begin(), Below(held_.size()))->first);
    } else if (dice < 920) {
      ChangeBuffer();
    } else if (dice < 970) {
      Advance(Below(400) * 1ms);
    } else if (dice < 990) {
      EndSession();
    } else {
      Disturb();
    }
    std::erase_if(held_,
                  [&](const auto& row) { return depth_ == 1 && !row.second.Reaches(machine); });
    if (--depth_ == 0) CheckMemory();
  }

  std::map<std::string, uint64_t> tally;
  // The first promise that was broken.
  std::string broken;

 private:
  // Catch2's macros are too slow for a million operations, and would throw through the core.
  void Promise(bool kept, const char* promise) {
    if (!kept && broken.empty()) broken = promise;
  }
  uint64_t Below(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint64_t odds) { return Below(odds) == 0; }
  Client AnyClient() { return clients_[Below(kClients)]; }
  std::string AnyName() { return {static_cast<char>('a' + Below(2))}; }

  // Runs `call`, and checks that a failure changed no record, where nothing cut in.
  template <class Call>
  auto Atomic(Call call) {
    const size_t before =
        machine.stored.buffers.size() + machine.memory.size() + machine.anchors.size();
    auto interloper = std::exchange(machine.meanwhile, [] {});
    const bool alone = OneIn(2);
    if (!alone) machine.meanwhile = interloper;
    auto result = call();
    machine.meanwhile = interloper;
    Promise(!alone || result.ok() ||
                before ==
                    machine.stored.buffers.size() + machine.memory.size() + machine.anchors.size(),
            "a failed call changes nothing");
    return result;
  }

  void AcquireSome() {
    const Client client = AnyClient();
    std::vector<LeaseSpec> specs(OneIn(5) ? 2 : 1);
    for (LeaseSpec& spec : specs) {
      spec = {.buffer = std::string(kTenants.at(Below(2))) + "/" + AnyName(),
              .offset = Below(5) * 4 * kPage + (OneIn(2) ? 0 : Below(kPage)),
              .length = OneIn(2) ? 1 : 1 + Below(6 * kPage),
              .access = static_cast<Access>(1 + Below(3)),
              .take_over = OneIn(2)};
      if (OneIn(4)) spec.terms.time_to_live = 50ms + Below(2000) * 1ms;
      if (client.caller.identity.uid == kDaq && OneIn(2)) spec.terms.peer = kPeers.at(Below(3));
    }
    // As a stream's side does.
    if (OneIn(8))
      specs[0] = {.buffer = specs[0].buffer, .access = OneIn(3) ? Access::kWrite : Access::kRead};
    if (!held_.empty() && OneIn(4)) {
      const LeaseInfo& other = std::next(held_.begin(), Below(held_.size()))->second.granted;
      specs[0] = {
          other.buffer.Full(), other.range.offset, other.range.length, other.access, {}, true};
      specs[0].terms.peer = other.terms.peer;
    }
    const Duration wait = (OneIn(4) ? Below(1000) : 0) * 1ms;
    // Grants are judged in Observe, in the order in which the core made them.
    if (AcquireLeases(*broker, client.caller, {client.session, specs, wait},
                      [](const AcquireResult&) {}))
      ++tally["waited"];
  }

  void Observe(const Event& event) {
    const auto* lease = std::get_if<LeaseInfo>(&event);
    if (lease == nullptr) return;
    if (lease->state == LeaseState::kActive) {
      Granted(*lease);
      return;
    }
    const auto found = held_.find(lease->id);
    if (found == held_.end() || lease->state == LeaseState::kRevoking) return;
    Held& held = found->second;
    held.standing = false;
    tally["quarantined"] += lease->state == LeaseState::kQuarantined ? 1 : 0;
    if (lease->end_cause == EndCause::kTakenOver) {
      Promise(!held.HasWindow(machine) && !held.gpu_view,
              "a take-over waives only the device's proof");
      inheritance_ = held;
      held.StopDevice();
      ++tally["taken over"];
    }
  }

  void Granted(const LeaseInfo& lease) {
    ++tally["granted"];
    Promise(lease.fencing_number > std::exchange(fence_, lease.fencing_number),
            "fencing numbers rise");
    const LeaseRecord& record = machine.stored.leases.at(lease.id).value();
    const BufferRecord& buffer = machine.stored.buffers.at(record.buffer).value();
    const auto grant = buffer.grants.find(lease.tenant);
    Promise(buffer.name.tenant == lease.tenant ||
                (grant != buffer.grants.end() &&
                 (grant->second.access == Access::kWrite || lease.access == Access::kRead)),
            "no reach beyond the grant");
    const auto pages = [](const LeaseInfo& info) {
      return std::pair(info.range.offset / kPage, (info.range.end() - 1) / kPage);
    };
    for (const auto& [id, other] : held_) {
      const bool overlap = pages(lease).first <= pages(other.granted).second &&
                           pages(other.granted).first <= pages(lease).second;
      const auto [weaker, stronger] = std::minmax(lease.access, other.granted.access);
      const bool compatible = weaker == Access::kRead && stronger != Access::kExclusive;
      Promise(other.buffer != record.buffer || !other.Reaches(machine) || !overlap || compatible,
              "no range is granted while another may reach it");
    }
    const SessionRecord& session = machine.stored.sessions.at(lease.session).value();
    Held held{.client = {{session.identity, ""}, lease.session},
              .buffer = record.buffer,
              .granted = lease};
    if (const std::optional<Held> old = std::exchange(inheritance_, std::nullopt)) {
      Promise(old->granted.tenant == lease.tenant && pages(old->granted) == pages(lease) &&
                  old->granted.access == lease.access &&
                  old->granted.terms.peer == lease.terms.peer,
              "a take-over is its own tenant's, and whole");
      held.anchor = old->anchor;
      if (old->peer_view && machine.peer_views.contains(*old->peer_view))
        held.peer_view = old->peer_view;
    }
    held_.emplace(lease.id, held);
  }

  // Only the outermost step erases rows, so `held` outlasts whatever cuts in.
  void UseLease(LeaseId id) {
    Held& held = held_.at(id);
    const Caller& caller = held.client.caller;
    const bool alive = !exited_.contains(caller.identity.process);
    const uint64_t dice = Below(100);
    if (dice < 25) {
      CloseWindows(held);
    } else if (dice < 29) {
      RevokeLease(*broker, admin.caller, id, Below(3) * 300ms).IgnoreError();
    } else if (dice < 32) {
      Clear(held);
    } else if (alive && dice < 36) {
      AddChannelSide(held);
    } else if (alive && held.granted.range.length > kGranule && OneIn(2)) {
      Join(held);
    } else if (alive && dice < 50) {
      OpenView(held, OneIn(4) ? View::kGpu : View::kCpu);
    } else if (alive && dice < 65) {
      held.granted.terms.peer.empty() || OneIn(4) ? AskAddress(held) : AskBusAddress(held);
    } else if (alive && dice < 70) {
      RenewLeases(*broker, caller, held.client.session).IgnoreError();
    } else if (alive) {
      if (!OneIn(4)) CloseWindows(held);
      const bool on_purpose = !OneIn(3);
      held.gpu_view = false;
      if (on_purpose) held.StopDevice();
      ReleaseLease(*broker, caller, held.ref(), on_purpose).IgnoreError();
    }
  }

  void CloseWindows(Held& held) {
    for (const HandleId window : std::exchange(held.windows, {})) machine.windows.erase(window);
  }

  // An admin's clear is outside the promises, so the model first makes it harmless.
  void Clear(Held& held) {
    if (held.standing) return;
    CloseWindows(held);
    held.gpu_view = false;
    held.StopDevice();
    ClearQuarantine(*broker, admin.caller, held.granted.id).IgnoreError();
  }

  void OpenView(Held& held, View view) {
    const auto ticket = MapLease(*broker, held.client.caller, held.ref(), view);
    if (!ticket.ok()) return;
    const auto redeemed =
        Atomic([&] { return RedeemTicket(*broker, held.client.caller.identity, *ticket); });
    if (!redeemed.ok()) return;
    ++tally["views"];
    Promise(held.standing, "no view of a lease that has ended");
    Promise(
        view == View::kGpu || redeemed->handout.writable == (held.granted.access != Access::kRead),
        "a reader's window is read-only");
    held.gpu_view |= view == View::kGpu;
    if (redeemed->handout.kind != Handout::Kind::kWindow) return;
    held.windows.push_back(machine.last_window);
    machine.windows.insert(machine.last_window);
  }

  void Join(const Held& held) {
    JoinRequest request;
    if (held.granted.access == Access::kRead || OneIn(4))
      request.policy = OneIn(2) ? ReaderPolicy::kLossless : ReaderPolicy::kLossy;
    if (!Atomic([&] { return JoinStream(*broker, held.client.caller, held.ref(), request); }).ok())
      return;
    ++tally["joined"];
    Promise(held.standing, "no side of a lease that has ended");
  }

  void AddChannelSide(const Held& held) {
    const SideSpec side{
        .id = 1 + Below(3), .writes = OneIn(2), .range = {0, 64}, .size = 8 + Below(2)};
    if (OneIn(4))
      RemoveSide(*broker, held.client.caller, held.client.session, {held.granted.id}, side.id)
          .IgnoreError();
    else
      tally["sides"] += AddSide(*broker, held.client.caller, held.ref(), side).ok() ? 1 : 0;
  }

  void AskAddress(Held& held) {
    const auto extents =
        Atomic([&] { return Address(held.client, held.ref(), {.max_extents = Below(3)}); });
    if (!extents.ok()) return;
    ++tally["addresses"];
    Promise(held.standing, "no address of a lease that has ended");
    const HandleId anchor{(Raw(extents->front().address) - kApertureBase) >> 24};
    Promise(held.anchor.value_or(anchor) == anchor, "addresses stay the same");
    held.anchor = anchor;
    uint64_t offset = held.granted.range.offset;
    for (const Extent& extent : *extents) {
      const uint64_t last = extent.length - 1;
      Promise(extent.address == AddressOf(anchor, offset) &&
                  Raw(extent.address) + last == Raw(AddressOf(anchor, offset + last)),
              "no invented address");
      offset += extent.length;
    }
    Promise(offset == held.granted.range.end(), "extents cover the lease");
  }

  void AskBusAddress(Held& held) {
    const auto view = Atomic([&] {
      return Attach(held.client, held.ref(),
                    {.max_extents = 1, .max_extent_bytes = OneIn(4) ? kPage : 0});
    });
    if (!view.ok()) return;
    ++tally["peer views"];
    Promise(held.standing, "no peer view of a lease that has ended");
    Promise(held.peer_view.value_or(*view) == *view, "bus addresses stay the same");
    held.peer_view = *view;
    held.isolated = held.granted.terms.peer == kIsolated;
  }

  void ChangeBuffer() {
    const Client client = AnyClient();
    const uint64_t dice = Below(10);
    if (dice < 4) {
      BufferSpec spec{.name = AnyName(),
                      .size = 1 + kGranule + Below(kGranule),
                      .device = OneIn(4) ? "host" : ""};
      if (OneIn(5)) spec.session = client.session;
      const StreamSpec stream{spec.name,
                              {.element_type = "uint8", .shape = {spec.size}, .slots = 1},
                              spec.device,
                              spec.session};
      // CreateStream waits for another creation of its name, which one thread cannot do.
      const bool created =
          depth_ > 1 || OneIn(2)
              ? Atomic([&] { return CreateBuffer(*broker, client.caller, spec); }).ok()
              : Atomic([&] { return CreateStream(*broker, client.caller, stream); }).ok();
      tally["created"] += created ? 1 : 0;
    } else if (dice < 6) {
      DeleteBuffer(*broker, client.caller, AnyName()).IgnoreError();
    } else {
      const auto access =
          OneIn(6) ? std::nullopt : std::optional(OneIn(4) ? Access::kRead : Access::kWrite);
      SetGrant(*broker, client.caller, AnyName(), kTenants.at(Below(2)), access).IgnoreError();
    }
  }

  void EndSession() {
    const size_t index = Below(kClients);
    const Client client = clients_[index];
    if (OneIn(3)) {
      CloseSession(*broker, client.caller, client.session).IgnoreError();
    } else {
      exited_.insert(client.caller.identity.process);
      for (auto& [id, held] : held_) {
        if (held.client.session != client.session) continue;
        held.gpu_view = false;
        // Or it passed its descriptors on.
        if (!OneIn(4)) CloseWindows(held);
      }
      Kill(client);
    }
    const auto fails = std::exchange(machine.fails, [](const std::string&) { return false; });
    clients_[index] = Connect(client.caller.identity.uid);
    machine.fails = fails;
  }

  void Disturb() {
    const uint64_t dice = Below(26);
    machine.shim = !OneIn(3);
    Unstall();
    machine.stalling = OneIn(4);
    if (dice == 0 && machine.fault_gpu) {
      std::function(machine.fault_gpu)("a fault");
    } else if (dice == 1) {
      DrainDevice(*broker, admin.caller, "cuda:0", 200ms).IgnoreError();
    } else if (dice < 4) {
      policy.tenants[Below(2)].physical_addresses = !OneIn(4);
      Reload();
    } else if (dice < 8 && depth_ == 1) {
      ++tally["restarts"];
      machine.stalling = false;
      const Restored restored = Restart();
      Promise(restored.lost_buffers == 0, "a restart loses no buffer");
      for (const auto& [id, held] : held_) {
        Promise(!held.standing || State(held.ref()) == LeaseState::kActive ||
                    State(held.ref()) == LeaseState::kRevoking,
                "a restart loses no lease");
      }
    } else {
      ResumeDevice(*broker, admin.caller, "cuda:0").IgnoreError();
    }
  }

  void CheckStreams() {
    size_t pages = 0;
    std::map<BufferId, std::set<uint64_t>> lossless;
    for (const auto& [id, lease] : machine.stored.leases) {
      const std::optional<Membership>& member = lease.value().membership;
      pages += member && member->policy ? 1 : 0;
      if (member && member->lossless() && lease.value().phase == Phase::kActive)
        lossless[lease.value().buffer].insert(Raw(id));
    }
    for (const auto& [id, buffer] : machine.stored.buffers) {
      const std::optional<StreamRecord>& stream = buffer.value().stream;
      if (!stream || stream->pages.empty()) continue;
      pages += stream->pages.size();
      const auto& board = *reinterpret_cast<const Board*>(
          machine.pages.at(stream->pages.at(StreamPage::kBoard)).get());
      std::set<uint64_t> seated(board.seats.begin(), board.seats.end());
      seated.erase(0);
      Promise(seated == lossless[id], "a writer waits for just its active lossless readers");
    }
    Promise(pages == machine.pages.size() || !machine.stalled.empty(), "no page leaks");
  }

  void CheckMemory() {
    for (const auto& [id, held] : held_) {
      Promise(machine.memory.contains(held.buffer), "memory lives while it can be reached");
      Promise(!held.anchor || machine.anchors.contains(*held.anchor), "addresses stay valid");
      Promise(!held.peer_view || held.isolated || machine.peer_views.contains(*held.peer_view),
              "bus addresses stay valid until the proof");
    }
    Promise(machine.memory.size() == machine.stored.buffers.size() + machine.pages.size() ||
                !machine.stalled.empty(),
            "no memory leaks");
    if (!OneIn(16)) return;
    CheckStreams();
    // What the broker says is used, against the sum over its records.
    std::map<std::pair<std::string, Resource>, uint64_t> expected;
    for (const auto& [id, buffer] : machine.stored.buffers) {
      expected[{buffer.value().name.tenant, Resource::kMemory}] += buffer.value().footprint;
    }
    for (const auto& [id, stored] : machine.stored.leases) {
      const LeaseRecord& lease = stored.value();
      const std::string& tenant = machine.stored.sessions.at(lease.session).value().tenant;
      ++expected[{tenant, Resource::kLeases}];
      uint64_t& aperture = expected[{tenant, Resource::kAperture}];
      for (const WindowRecord& window : lease.windows.list()) aperture += window.aperture_bytes;
      if (lease.dma->anchor) aperture += lease.dma->anchor->aperture_bytes;
      if (lease.dma->view) aperture += lease.dma->view->aperture_bytes;
    }
    const std::vector<TenantInfo> tenants = ListTenants(*broker, admin.caller).value();
    for (const TenantInfo& info : tenants) {
      for (const QuotaInfo& quota : info.quotas) {
        Promise(quota.used <= quota.limit, "quotas hold");
        expected[{info.tenant.name, quota.resource}] -= quota.used;
      }
    }
    for (const auto& [key, difference] : expected) Promise(difference == 0, "charges add up");
  }

  std::mt19937_64 random_;
  int depth_ = 0;
  uint64_t fence_ = 0;
  std::vector<Client> clients_;
  std::set<Process> exited_;
  std::map<LeaseId, Held> held_;
  // Between the event that ends a quarantine and the one that grants its heir.
  std::optional<Held> inheritance_;
};

TEST_CASE("a million random operations break no promise and return every charge") {
  const uint64_t seed = testing::Setting("BARLEASE_SEED", 1);
  const uint64_t operations = testing::Setting("BARLEASE_OPERATIONS", 1'000'000);
  Model model(seed);
  uint64_t step = 0;
  for (; step < operations && model.broken.empty(); ++step) model.Step();
  if (!model.broken.empty())
    FAIL("seed " << seed << ", operation " << step << ": " << model.broken);
  // A run in which the hard cases never came up would show nothing.
  for (const char* what : {"granted", "waited", "views", "addresses", "quarantined", "taken over",
                           "created", "restarts", "peer views", "joined", "sides"}) {
    INFO(what);
    CHECK(model.tally[what] > operations / 2000);
  }
}

}  // namespace
}  // namespace barlease::core::fake
