// The fused way's kernel (protocol.h). `./dev format` makes fused_kernel_ptx.inc from this file.

#include <utility>

#include "barlease/placement.cuh"
#include "clients/cpp/data_path/loop/layer.cuh"
#include "clients/cpp/data_path/loop/mailbox.cuh"

namespace barlease::internal::loop {
namespace {

template <size_t kWord>
__device__ uint32_t BakedWord() {
  uint32_t word = 0;
  asm("mov.u32 %0, %1;" : "=r"(word) : "n"(kBakedWord + kWord));
  return word;
}

template <size_t... kWords>
__device__ Shape BakedShape(std::index_sequence<kWords...> /*all*/) {
  const uint32_t words[] = {BakedWord<kWords>()...};
  Shape shape;
  memcpy(&shape, words, sizeof shape);
  return shape;
}

struct BlockMemory {
  IntakeState intake;
  OutletState outlet;
  Arrival arrival;
  PartialSums partial;
};
static_assert(sizeof(BlockMemory) <= kKernelsOwnBytes);

// Each launch takes one ticket for each block but the first stage's.
__device__ unsigned TicketsBefore(const FusedJob& job) {
  return (job.launch - 1) * (gridDim.x - 1);
}

// Returns the block's number among those that have work, or one past them.
__device__ unsigned TakeRole(const FusedJob& job) {
  __shared__ unsigned role;
  if (TakePlace(job.placement, &job.team->claim, job.launch)) return 0;
  if (threadIdx.x == 0) {
    // The block has loaded the loop's progress before the intake, which counts tickets, goes on.
    __threadfence();
    role = atomicAdd(&job.team->tickets, 1) - TicketsBefore(job) + 1;
  }
  __syncthreads();
  return role;
}

// One block's whole launch. The first stage has the intake, and the last has the outlet.
template <bool kFirst, bool kLast>
class Block {
 public:
  __device__ Block(const FusedJob& job, const Shape& shape, const Stage& stage, unsigned role,
                   BlockMemory& memory)
      : job_(job),
        shape_(shape),
        stage_(stage),
        memory_(memory),
        layer_(job, stage, shape.half != 0, kFirst || kLast ? 0 : role - stage.first_block,
               thread_.warp) {}

  __device__ void Run() {
    for (unsigned findings = 0; !EndsLaunch(findings);) {
      if (kLast && (findings & kFrame) == 0) outlet_.LookForRoom();
      findings = kFirst ? TakeFrame() : TakeValues();
      if ((findings & kFrame) == 0) [[unlikely]]
        continue;
      if (has_layer()) {
        layer_.Multiply(input_, memory_.partial);
        __syncthreads();
      }
      kLast ? Answer() : PassOn();
      if (kFirst) intake_.Take();
      tag_ = TagOf(tag_ + 1);
    }
    __syncthreads();
    if (kFirst && thread_.index == 0) {
      intake_.End();
      job_.ports.progress->intake = memory_.intake;
      Post(job_.team->signals + 1, job_.launch, TagOf(tag_ - 1));
    }
    if (kLast) CopyState(job_.ports.progress->outlet, memory_.outlet);
  }

 private:
  __device__ bool has_layer() const { return kFirst == kLast || stage_.rows != 0; }

  __device__ unsigned TakeFrame() {
    if (!complete_) [[unlikely]] {
      const unsigned tickets = *static_cast<volatile unsigned*>(&job_.team->tickets);
      complete_ = __syncthreads_and(tickets - TicketsBefore(job_) + 1 >= shape_.blocks);
    }
    const unsigned findings = intake_.AwaitFrame(complete_);
    if ((findings & kFrame) == 0) [[unlikely]]
      return findings;
    const bool counts = thread_.index == kCountingWarp * kLanes;
    if (!kLast && counts) Post(job_.team->signals, 0, tag_);
    if (!intake_.Fetch(frame_)) return findings - kFrame;
    if (counts && intake_.by_tags()) intake_.FindTime();
    __syncwarp();
    if (shape_.frame_offset == 0) return findings;
    ForEach(shape_.inputs, [&](unsigned i) {
      const float value = LoadNumber(shape_.input_type, frame_, i) * job_.scaling.input_scale;
      if (shape_.half != 0) {
        At<uint16_t>(input_, i) = ToHalf(value);
      } else {
        At<float>(input_, i) = value;
      }
    });
    __syncthreads();
    return findings;
  }

  __device__ unsigned TakeValues() {
    // A look takes about 0.3 µs. An outlet with no room looks for some between its rounds.
    const unsigned looks = kLast && !outlet_.has_room() ? 64 : 4096;
    const unsigned findings = inbox_.Await(tag_, looks, kLast ? &memory_.arrival : nullptr);
    // The intake has ended long before that, unless it has never had a multiprocessor.
    if (findings == 0 && __syncthreads_or(NowNs() - start_ns_ > 4 * job_.ports.life_ns))
      return kEndNow;
    return findings;
  }

  __device__ void Answer() {
    const auto store = [&](unsigned i, float value) {
      StoreOutput(shape_.output_type, job_.scaling, answer_, i, value);
    };
    if (!has_layer()) {
      ForEach(shape_.outputs, [&](unsigned i) { store(i, At<float>(input_, i)); });
    } else if (thread_.index < shape_.outputs) {
      store(thread_.index, layer_.Finish(memory_.partial, thread_.index));
    }
    __syncthreads();
    word_.Store(++number_, true);
    outlet_.File(answer_, memory_.arrival);
  }

  __device__ void PassOn() {
    if (!has_layer()) {
      ForEach(stage_.output_bytes / 4, [&](unsigned i) {
        Post(job_.mailboxes + stage_.outbox + i, At<uint32_t>(input_, i), tag_);
      });
    } else if (thread_.warp * kLanes < layer_.rows()) {
      // The rows that fill the mailbox's last pair of words are zero.
      const bool real = thread_.index < layer_.rows();
      const float value = real ? layer_.Finish(memory_.partial, thread_.index) : 0;
      uint32_t payload = __float_as_uint(value);
      if (stage_.sends_halves != 0) {
        payload = ToHalf(value);
        payload |= __shfl_xor_sync(kWholeWarp, payload, 1) << 16;
      }
      if (outbox_word_ != kNoWord) Post(job_.mailboxes + outbox_word_, payload, tag_);
    }
    if (kFirst && thread_.warp == kCountingWarp && Lane() < kArrivalWords)
      Post(job_.team->news + Lane(), reinterpret_cast<uint32_t*>(&memory_.arrival)[Lane()], tag_);
    __syncwarp();
  }

  // The word of the mailboxes that has this thread's row.
  __device__ unsigned OutboxWord() const {
    const unsigned rows_each = stage_.sends_halves != 0 ? 2 : 1;
    const unsigned word = (layer_.first_row() + thread_.index) / rows_each;
    const bool sends = thread_.index < stage_.tiles * kTileRows && thread_.index % rows_each == 0 &&
                       word < stage_.output_bytes / 4;
    return Held(sends ? stage_.outbox + word : kNoWord);
  }

  // Shares the indices below `count` out among the threads.
  __device__ void ForEach(unsigned count, const auto& use) const {
    constexpr unsigned kTogether = 4;
#pragma unroll 1
    for (unsigned first = 0; first < count; first += kTogether * kThreads) {
#pragma unroll
      for (unsigned k = 0; k < kTogether; ++k) {
        const unsigned i = first + k * kThreads + thread_.index;
        if (k * kThreads < count && i < count) use(i);
      }
    }
  }

  static constexpr unsigned kNoWord = UINT32_MAX;

  const FusedJob& job_;
  const Shape shape_;
  const Stage stage_;
  BlockMemory& memory_;
  const Thread thread_;
  const LayerPart layer_;
  std::byte* const input_ = reinterpret_cast<std::byte*>(&memory_) + kKernelsOwnBytes;
  std::byte* const frame_ = input_ + shape_.frame_offset;
  std::byte* const answer_ = input_ + shape_.answer_offset;
  Intake intake_{job_.ports, thread_, memory_.intake, memory_.arrival, frame_};
  Inbox inbox_{job_, stage_, thread_, input_};
  Outlet outlet_{job_.ports, thread_, memory_.outlet};
  const TaggedWord</*kInShared=*/true> word_{job_.ports.output, thread_.index, answer_,
                                             &memory_.arrival.time_ns};
  const unsigned outbox_word_ = kLast ? 0 : OutboxWord();
  const uint64_t start_ns_ = NowNs();
  uint32_t tag_ = TagOf(memory_.intake.read + 1);
  // That of the last answer.
  uint64_t number_ = memory_.outlet.head;
  // Whether every block of the model runs.
  bool complete_ = kLast;
};

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    BarleaseFused(const __grid_constant__ FusedJob job) {
  extern __shared__ Vector vectors[];
  const Shape shape = BakedShape(std::make_index_sequence<sizeof(Shape) / 4>());
  BlockMemory& memory = *HeldInShared(reinterpret_cast<BlockMemory*>(vectors));
  CopyState(memory.intake, job.ports.progress->intake);
  CopyState(memory.outlet, job.ports.progress->outlet);
  const unsigned role = TakeRole(job);
  if (role >= shape.blocks) return;
#pragma unroll 1
  for (size_t i = offsetof(BlockMemory, partial) / sizeof(Vector) + threadIdx.x;
       i < job.shared_bytes / sizeof(Vector); i += kThreads)
    vectors[i] = {};
  __syncthreads();
  if (shape.blocks == 1) {
    Block<true, true>(job, shape, shape.first, role, memory).Run();
  } else if (role == 0) {
    Block<true, false>(job, shape, shape.first, role, memory).Run();
  } else if (role + 1 == shape.blocks) {
    Block<false, true>(job, shape, shape.last, role, memory).Run();
  } else {
    unsigned index = 1;
    while (role >= job.stages[index + 1].first_block) ++index;
    Block<false, false>(job, shape, job.stages[index], role, memory).Run();
  }
}

}  // namespace barlease::internal::loop
