// The kernels before and after a model, in the body of a graph's WHILE node. `./dev format` makes
// graph_kernel_ptx.inc from this file.

#include "clients/cpp/data_path/loop/ports.cuh"

namespace barlease::internal::loop {

extern "C" __global__ void __launch_bounds__(kThreads)
    BarleaseAwait(const __grid_constant__ GraphJob job) {
  __shared__ IntakeState intake_state;
  __shared__ OutletState outlet_state;
  __shared__ Arrival arrival;
  __shared__ Vector polled[6 * kPolledWords / sizeof(Vector)];
  Progress& progress = *job.ports.progress;
  CopyState(intake_state, progress.intake);
  CopyState(outlet_state, progress.outlet);
  __syncthreads();
  const unsigned warp = Warp();
  Intake intake(job.ports, intake_state, reinterpret_cast<std::byte*>(polled));
  Outlet outlet(job.ports, outlet_state);

  unsigned findings = 0;
  while ((findings & (kFrame | kEndNow)) == 0) {
    outlet.LookForRoom(warp);
    findings = intake.AwaitFrame(warp);
    if ((findings & kFrame) != 0 && !intake.by_tags() && !intake.Fetch(job.input, arrival))
      findings -= kFrame;
  }
  if ((findings & kFrame) == 0) {
    for (uint32_t i = 0; i < job.state_count; ++i)
      CopyBytes(job.states[i].kept, job.states[i].now, job.states[i].bytes);
  } else if (intake.by_tags()) {
    CopyBytes(job.input, reinterpret_cast<std::byte*>(polled),
              job.ports.input.geometry.frame_bytes);
  }
  if (threadIdx.x == kCountingWarp * kLanes) {
    if ((findings & kFrame) != 0) intake.Count(arrival);
    if (EndsLaunch(findings)) intake.End();
    progress.intake = intake_state;
    progress.arrival = arrival;
    progress.round = findings;
  }
  CopyState(progress.outlet, outlet_state);
}

extern "C" __global__ void __launch_bounds__(kThreads)
    BarleasePublish(const __grid_constant__ GraphJob job) {
  __shared__ OutletState state;
  __shared__ Vector copy[kLongestTaggedFrame / sizeof(Vector) + 1];
  Progress& progress = *job.ports.progress;
  const auto findings = static_cast<unsigned>(progress.round);
  const Arrival arrival = progress.arrival;
  Outlet outlet(job.ports, state);
  const uint64_t bytes = job.ports.output.geometry.frame_bytes;
  // These loads are all in flight together, each in other warps.
  auto* answer = const_cast<std::byte*>(job.output);
  if (outlet.by_tags()) {
    answer = reinterpret_cast<std::byte*>(copy);
    if (threadIdx.x >= kThreads / 2)
      CopyBytes(answer, job.output, bytes, threadIdx.x - kThreads / 2, kThreads / 2);
    if (threadIdx.x < 8) answer[bytes + threadIdx.x] = {};
  }
  CopyState(state, progress.outlet);
  __syncthreads();

  const bool answered = (findings & kFrame) != 0;
  if (answered) outlet.Publish(Warp(), answer, arrival);
  for (uint32_t i = 0; i < job.state_count; ++i) {
    const StateJob& each = job.states[i];
    if (const std::byte* from = answered ? each.next : each.kept)
      CopyBytes(each.now, from, each.bytes);
  }
  __syncthreads();
  CopyState(progress.outlet, state);
  if (threadIdx.x == 0 && EndsLaunch(findings)) cudaGraphSetConditional(job.condition, 0);
}

}  // namespace barlease::internal::loop
