// One rank of `barlease-bench comm`. It answers each line "TASK RANKS BYTES COUNT BASE" with
// "NANOSECONDS WRONG".

#include <absl/strings/str_cat.h>

#include <cstring>
#include <iostream>
#include <map>
#include <thread>

#include "bench/bench.h"
#include "bench/papers/exchange.h"

namespace barlease::bench {
namespace {

// Reaches the same space through windows, for a host with no GPU.
class ThreadLink {
 public:
  ThreadLink(const Session& session, const SpaceSpec& spec, uint32_t rank) : rank_(rank) {
    std::vector<LeaseSpec> wanted = SpaceLeases(spec, rank);
    for (LeaseSpec& lease : wanted) lease.views = {View::kCpu};
    leases_ = session.AcquireAll(wanted);
    const Window inbox = leases_.back().window();
    for (uint32_t other = 0; other < spec.ranks; ++other) {
      to_.push_back(reinterpret_cast<SlotHeader*>(leases_[other].window().data()));
      from_.push_back(
          reinterpret_cast<SlotHeader*>(inbox.data() + inbox.size() / spec.ranks * other));
    }
  }

  uint32_t rank() const { return rank_; }
  static uint32_t thread() { return 0; }
  static uint32_t threads() { return 1; }
  static bool All(bool value) { return value; }
  static uint64_t NowNs() {
    return Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  std::byte* To(uint32_t to) const { return reinterpret_cast<std::byte*>(to_[to] + 1); }
  const std::byte* From(uint32_t from) const {
    return reinterpret_cast<const std::byte*>(from_[from] + 1);
  }
  void Put(uint32_t to, uint64_t offset, const void* source, uint64_t length) const {
    std::memcpy(To(to) + offset, source, length);
  }
  void Signal(uint32_t to, uint32_t signal, uint64_t value) const {
    __atomic_store_n(&to_[to]->signals[signal], value, __ATOMIC_RELEASE);
  }
  bool Wait(uint32_t from, uint32_t signal, uint64_t value) const {
    return Reaches(from_[from]->signals[signal], value);
  }
  bool Barrier() const {
    const uint64_t number = ++to_[rank_]->passed;
    for (SlotHeader* slot : to_) __atomic_store_n(&slot->entered, number, __ATOMIC_RELEASE);
    return std::ranges::all_of(from_, [&](auto* slot) { return Reaches(slot->entered, number); });
  }

 private:
  static bool Reaches(const uint64_t& word, uint64_t value) {
    for (uint64_t deadline = 0;; std::this_thread::yield()) {
      for (int look = 0; look < 1000; ++look) {
        if (__atomic_load_n(&word, __ATOMIC_ACQUIRE) >= value) return true;
      }
      if (deadline == 0) deadline = NowNs() + kCommPatienceNs;
      if (NowNs() >= deadline) return false;
    }
  }

  const uint32_t rank_;
  std::vector<Lease> leases_;
  std::vector<SlotHeader*> to_;
  std::vector<const SlotHeader*> from_;
};

using Player = std::function<CommOutcome(const CommOrder&)>;

Player Join(const Testbed& testbed, const SpaceSpec& spec, uint32_t rank) {
#if BARLEASE_HAVE_CUDA
  if (testbed.on_gpu()) {
    return [member = std::make_shared<SpaceMember>(testbed.session(), spec, rank)](
               const CommOrder& order) { return ExchangeOnGpu(*member, order); };
  }
#endif
  return [link = std::make_shared<ThreadLink>(testbed.session(), spec, rank)](
             const CommOrder& order) { return Exchange<ThreadLink>(*link, order, 0, 1).Run(); };
}

}  // namespace

SpaceSpec SpaceFor(const CommOrder& order) {
  if (order.task == CommTask::kBarrier)
    return {
        .buffers = {absl::StrCat("barrier-", order.ranks)}, .ranks = order.ranks, .slot_bytes = 8};
  return {.buffers = {"pair"}, .ranks = 2, .slot_bytes = kCommWindow * kLongestMessage};
}

void Rank(const Options& options) {
  const Testbed testbed(options);
  std::map<std::string, Player> spaces;
  CommOrder order;
  for (int task = 0; std::cin >> task >> order.ranks >> order.bytes >> order.count >> order.base;) {
    order.task = static_cast<CommTask>(task);
    const SpaceSpec spec = SpaceFor(order);
    Player& player = spaces[spec.buffers[0]];
    if (!player) player = Join(testbed, spec, static_cast<uint32_t>(options.count));
    const CommOutcome outcome = player(order);
    if (!outcome.answered) throw std::runtime_error("another rank does not answer");
    std::cout << outcome.nanoseconds << " " << (outcome.right ? 0 : 1) << std::endl;
  }
}

}  // namespace barlease::bench
