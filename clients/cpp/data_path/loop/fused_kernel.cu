// The fused way's kernel (protocol.h). `./dev format` makes fused_kernel_ptx.inc from this file.

#include "barlease/placement.cuh"
#include "clients/cpp/data_path/loop/layer.cuh"
#include "clients/cpp/data_path/loop/ports.cuh"

namespace barlease::internal::loop {
namespace {

constexpr unsigned kArrivalWords = sizeof(Arrival) / 4;

// The tag of the frame with which the intake has read `count`. Zeroed memory has no tag.
__device__ uint32_t TagOf(uint64_t count) { return static_cast<uint32_t>(count) | 1U << 31; }

__device__ void Post(volatile uint64_t* word, uint32_t payload, uint32_t tag) {
  *word = uint64_t{tag} << 32 | payload;
}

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

// Waits for news from the intake, and returns the round's findings.
__device__ unsigned AwaitNews(const FusedJob& job, unsigned warp, uint32_t tag, uint64_t round_ns,
                              Arrival& arrival) {
  unsigned votes = 0;
  if (warp == kPollingWarp) {
    const volatile uint64_t* own = job.team->news + min(Lane(), kArrivalWords);
    const uint64_t ended = uint64_t{TagOf(tag - 1)} << 32 | job.launch;
    for (const uint64_t start = NowNs(); votes == 0;) {
      const uint64_t word = *own;
      const bool late = NowNs() - start >= round_ns;
      if (__all_sync(kWholeWarp, Lane() >= kArrivalWords || word >> 32 == tag)) {
        if (Lane() < kArrivalWords)
          reinterpret_cast<uint32_t*>(&arrival)[Lane()] = static_cast<uint32_t>(word);
        votes = kFrame;
      } else if (__any_sync(kWholeWarp, Lane() == kArrivalWords && word == ended)) {
        votes = kEndNow;
      } else if (__any_sync(kWholeWarp, late)) {
        break;
      }
    }
  }
  return __syncthreads_count(Lane() < votes);
}

// Takes a mailbox's values as they come. Each load has two words, and mailboxes have whole pairs.
__device__ void Receive(const uint64_t* mailbox, unsigned words, uint32_t tag, std::byte* to) {
  // Every block runs before a frame is taken, so only a fault could make a wait that long.
  constexpr unsigned kMostLooks = 1U << 25;
#pragma unroll 1
  for (unsigned first = 2 * threadIdx.x; first < words; first += 4 * kThreads) {
    const unsigned second = first + 2 * kThreads < words ? first + 2 * kThreads : first;
    for (unsigned looks = 0;; ++looks) {
      const Vector one = LoadFresh(mailbox + first);
      const Vector two = LoadFresh(mailbox + second);
      if (one.words[1] == tag && one.words[3] == tag && two.words[1] == tag &&
          two.words[3] == tag) {
        At<uint2>(to, first / 2) = {one.words[0], one.words[2]};
        At<uint2>(to, second / 2) = {two.words[0], two.words[2]};
        break;
      }
      if (looks == kMostLooks) __trap();
    }
  }
  __syncthreads();
}

// Passes the layer's values on. The rows that fill the mailbox's last pair are zero.
__device__ void Send(const LayerPart& layer, const PartialSums& partial, bool halves,
                     uint64_t* mailbox, unsigned words, uint32_t tag, unsigned warp) {
  if (warp * kLanes >= layer.rows()) return;
  const float value = threadIdx.x < layer.rows() ? layer.Finish(partial) : 0;
  const unsigned row = layer.first_row() + threadIdx.x;
  const bool own = threadIdx.x < (layer.rows() + kTileRows - 1) / kTileRows * kTileRows;
  if (halves) {
    const uint32_t bits = ToHalf(value);
    const uint32_t pair = bits | __shfl_xor_sync(kWholeWarp, bits, 1) << 16;
    if (own && row % 2 == 0 && row / 2 < words) Post(mailbox + row / 2, pair, tag);
  } else if (own && row < words) {
    Post(mailbox + row, __float_as_uint(value), tag);
  }
}

__device__ void ConvertInput(const FusedJob& job, std::byte* frame, std::byte* input) {
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < job.inputs; i += kThreads) {
    const float value = LoadNumber(job.input_type, frame, i) * job.input_scale;
    if (job.half != 0) {
      At<uint16_t>(input, i) = ToHalf(value);
    } else {
      At<float>(input, i) = value;
    }
  }
  __syncthreads();
}

struct BlockMemory {
  IntakeState intake;
  OutletState outlet;
  Arrival arrival;
  PartialSums partial;
};
static_assert(sizeof(BlockMemory) + 64 <= kKernelsOwnBytes);

// A block's whole launch. It is compiled apart for a model that has a single block.
template <bool kAlone>
__device__ void RunStage(const FusedJob& job, unsigned index, unsigned role, BlockMemory& memory,
                         std::byte* input) {
  const Stage& stage = job.stages[kAlone ? 0 : index];
  const bool first = kAlone || index == 0;
  const bool last = kAlone || index + 1 == job.stage_count;
  const bool has_layer = kAlone || stage.rows != 0;
  const unsigned warp = Warp();
  const LayerPart layer(job, stage, role - stage.first_block, warp);
  std::byte* const frame = input + job.frame_offset;
  std::byte* const answer = input + job.answer_offset;
  Intake intake(job.ports, memory.intake, frame);
  Outlet outlet(job.ports, memory.outlet);
  const uint64_t* const inbox = job.mailboxes + stage.mailbox;
  const unsigned words_in = stage.input_bytes / 4;
  const Stage& next = job.stages[last ? index : index + 1];
  uint64_t* const outbox = job.mailboxes + next.mailbox;
  const unsigned words_out = next.input_bytes / 4;
  const bool sends_halves = stage.sends_halves != 0;

  const uint64_t start = NowNs();
  uint32_t tag = TagOf(memory.intake.read + 1);
  bool complete = kAlone;
  for (unsigned findings = 0; !EndsLaunch(findings);) {
    if (last && (findings & kFrame) == 0) outlet.LookForRoom(warp);
    if (first) {
      if (!complete) {
        const unsigned tickets = *static_cast<volatile unsigned*>(&job.team->tickets);
        complete = __syncthreads_and(tickets - TicketsBefore(job) + 1 >= job.blocks);
      }
      findings = intake.AwaitFrame(warp, complete);
      if ((findings & kFrame) != 0 && !intake.by_tags() && !intake.Fetch(frame, memory.arrival))
        findings -= kFrame;
    } else {
      findings = AwaitNews(job, warp, tag, last && !outlet.has_room() ? kShortRoundNs : kRoundNs,
                           memory.arrival);
      // The intake has ended long before, unless it has never had a multiprocessor.
      if (findings == 0 && __syncthreads_or(NowNs() - start > 4 * job.ports.life_ns)) break;
    }
    if ((findings & kFrame) == 0) continue;

    if (first) {
      if (warp == kCountingWarp) {
        if (Lane() == 0) intake.Count(memory.arrival);
        __syncwarp();
        if (!last && Lane() < kArrivalWords)
          Post(job.team->news + Lane(), reinterpret_cast<uint32_t*>(&memory.arrival)[Lane()], tag);
        __syncwarp();
      }
      if (job.frame_offset != 0) ConvertInput(job, frame, input);
    } else {
      Receive(inbox, words_in, tag, input);
    }
    if (has_layer) {
      layer.Multiply(input, memory.partial);
      __syncthreads();
    }

    if (last) {
      if (has_layer && threadIdx.x < layer.rows())
        StoreOutput(job, answer, threadIdx.x, layer.Finish(memory.partial));
#pragma unroll 1
      for (unsigned i = threadIdx.x; !has_layer && i < job.outputs; i += kThreads)
        StoreOutput(job, answer, i, At<float>(input, i));
      outlet.Publish(warp, answer, memory.arrival);
    } else if (has_layer) {
      Send(layer, memory.partial, sends_halves, outbox, words_out, tag, warp);
    } else {
      for (unsigned i = threadIdx.x; i < words_out; i += kThreads)
        Post(outbox + i, At<uint32_t>(input, i), tag);
      // The frame has been counted before the next round looks at the counts.
      __syncthreads();
    }
    tag = TagOf(tag + 1);
  }

  __syncthreads();
  if (first && threadIdx.x == 0) {
    intake.End();
    job.ports.progress->intake = memory.intake;
    Post(job.team->news + kArrivalWords, job.launch, TagOf(tag - 1));
  }
  if (last) CopyState(job.ports.progress->outlet, memory.outlet);
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    BarleaseFused(const __grid_constant__ FusedJob job) {
  __shared__ BlockMemory memory;
  extern __shared__ Vector vectors[];
  CopyState(memory.intake, job.ports.progress->intake);
  CopyState(memory.outlet, job.ports.progress->outlet);
  const unsigned role = TakeRole(job);
  if (role >= job.blocks) return;
  for (unsigned i = threadIdx.x; i < job.shared_bytes / sizeof(Vector); i += kThreads)
    vectors[i] = {};
  for (unsigned i = threadIdx.x; i < sizeof(PartialSums) / sizeof(float); i += kThreads)
    memory.partial.sums[i] = 0;
  __syncthreads();
  unsigned index = 0;
  while (index + 1 < job.stage_count && role >= job.stages[index + 1].first_block) ++index;
  auto* input = reinterpret_cast<std::byte*>(vectors);
  if (job.blocks == 1) {
    RunStage<true>(job, 0, 0, memory, input);
  } else {
    RunStage<false>(job, index, role, memory, input);
  }
}

}  // namespace barlease::internal::loop
