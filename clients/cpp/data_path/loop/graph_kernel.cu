// The kernels before and after a model, in the body of a graph's WHILE node. `./dev format` makes
// graph_kernel_ptx.inc from this file.

#include "clients/cpp/data_path/loop/ports.cuh"

namespace barlease::internal::loop {

// All that can wait until the answer is out is left to BarleasePublish.
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    BarleaseAwait(const __grid_constant__ GraphJob job) {
  __shared__ Vector polled[kLongestTaggedFrame / sizeof(Vector)];
  Progress& progress = *job.ports.progress;
  const Thread thread;
  Intake intake(job.ports, thread, progress.intake, progress.arrival,
                reinterpret_cast<std::byte*>(polled));
  Outlet outlet(job.ports, thread, progress.outlet);
  const auto bytes =
      static_cast<unsigned>(intake.by_tags() ? job.ports.input.geometry.frame_bytes : 0);

  unsigned findings = 0;
  while ((findings & (kFrame | kEndNow)) == 0) {
    outlet.LookForRoom();
    findings = intake.AwaitFrame();
    if ((findings & kFrame) != 0 && !intake.Fetch(job.input)) findings -= kFrame;
  }
#pragma unroll 1
  for (unsigned at = thread.index; at < bytes && (findings & kFrame) != 0; at += kThreads)
    job.input[at] = reinterpret_cast<std::byte*>(polled)[at];
  if (thread.index == kCountingWarp * kLanes) {
    if ((findings & kFrame) != 0 && intake.by_tags()) intake.FindTime();
    progress.round = findings;
  }
  if ((findings & kFrame) != 0) return;
  for (uint32_t i = 0; i < job.state_count; ++i)
    CopyBytes(job.states[i].kept, job.states[i].now, job.states[i].bytes);
}

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    BarleasePublish(const __grid_constant__ GraphJob job) {
  __shared__ IntakeState intake_state;
  __shared__ OutletState outlet_state;
  Progress& progress = *job.ports.progress;
  const auto findings = static_cast<unsigned>(progress.round);
  const uint64_t head = progress.outlet.head;
  const Thread thread;
  const TaggedWord</*kInShared=*/false> word(job.ports.output, thread.index, job.output,
                                             &progress.arrival.time_ns);
  const bool answered = (findings & kFrame) != 0;
  // The loads of the answer must not wait for that of the findings.
  word.Store(head + 1, answered);

  CopyState(intake_state, progress.intake);
  CopyState(outlet_state, progress.outlet);
  __syncthreads();
  Intake intake(job.ports, thread, intake_state, progress.arrival, nullptr);
  Outlet outlet(job.ports, thread, outlet_state);
  // Each thread has the slot before the state moves on.
  __syncthreads();
  if (answered) {
    outlet.File(job.output, progress.arrival);
    intake.Take();
  }
  if (thread.index == 0 && EndsLaunch(findings)) {
    intake.End();
    cudaGraphSetConditional(job.condition, 0);
  }
  // The answer may be a part of the state, so it is filed before that changes.
  __syncthreads();
  for (uint32_t i = 0; i < job.state_count; ++i) {
    const StateJob& each = job.states[i];
    if (const std::byte* from = answered ? each.next : each.kept)
      CopyBytes(each.now, from, each.bytes);
  }
  CopyState(progress.intake, intake_state);
  CopyState(progress.outlet, outlet_state);
}

}  // namespace barlease::internal::loop
