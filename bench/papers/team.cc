#include "bench/papers/team.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <fstream>
#include <sstream>

#include "bench/embedded.h"

namespace barlease::bench {

Team Team::InSpaces(const Testbed& testbed, uint32_t ranks) {
  Team team;
  for (uint32_t rank = 0; rank < ranks; ++rank)
    team.processes_.emplace_back(testbed.Helper({"rank", "--count", absl::StrCat(rank)}));
  return team;
}

std::optional<Team> Team::OfMpi(const Testbed& testbed, uint32_t ranks,
                                const TemporaryFolder& folder, std::string& why_not) {
  const std::string program = folder / "staged_mpi";
  std::ofstream(program + ".c") << kStagedMpiSource;
  ChildProcess compiler({"/usr/bin/env", "mpicc", "-O2", "-o", program, program + ".c", "-ldl"},
                        {.error_fd = 1});
  const std::string complaint = compiler.ReadToEnd();
  if (compiler.Wait() != 0) {
    why_not = "it takes mpicc and mpiexec on the PATH, as from libopenmpi-dev: " +
              complaint.substr(0, complaint.find('\n'));
    return std::nullopt;
  }
  // Open MPI's settings, which others ignore: any user, any number of ranks, and this host alone,
  // with no ssh. Its ranks yield as they poll if it counts fewer cores, so it is to count threads.
  ChildOptions options{
      .environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                      "OMPI_MCA_rmaps_base_oversubscribe=1",
                      "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "OMPI_MCA_pml=ob1",
                      "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo",
                      "OMPI_MCA_plm_rsh_agent=/bin/false",
                      "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus=1"}};
  if (testbed.on_gpu())
    options.environment.push_back("CUDA_VISIBLE_DEVICES=" + testbed.device().uuid);
  // Without MPS their kernels would take turns, while ours run side by side.
  if (const std::string pipes = testbed.MpsPipes(); !pipes.empty())
    options.environment.push_back("CUDA_MPS_PIPE_DIRECTORY=" + pipes);
  Team team;
  team.processes_.emplace_back(
      std::vector<std::string>{"/usr/bin/env", "mpiexec", "-n", absl::StrCat(ranks), program,
                               testbed.on_gpu() ? "gpu" : "cpu"},
      options);
  try {
    team.Run({.task = CommTask::kBarrier, .ranks = ranks});
  } catch (const std::runtime_error& error) {
    why_not = absl::StrCat("mpiexec could not run ", ranks, " ranks: ", error.what());
    return std::nullopt;
  }
  return team;
}

Team::~Team() {
  for (ChildProcess& process : processes_) process.CloseInput();
  for (ChildProcess& process : processes_) LetEnd(process);
}

Duration Team::Run(CommOrder order) {
  order.base = base_;
  base_ += order.count + kCheckedBarriers + 1;
  const size_t asked = std::min<size_t>(order.ranks, processes_.size());
  for (size_t i = 0; i < asked; ++i) {
    processes_[i].Send(absl::StrFormat("%d %d %d %d %d\n", static_cast<int>(order.task),
                                       order.ranks, order.bytes, order.count, order.base));
  }
  Duration first{};
  for (size_t i = 0; i < asked; ++i) {
    uint64_t nanoseconds = 0;
    uint64_t wrong = 0;
    if (!(std::istringstream(processes_[i].ReadLine().value_or("")) >> nanoseconds >> wrong))
      throw std::runtime_error("a rank has ended without an answer; its own error is above");
    if (i == 0) first = Duration(nanoseconds);
    wrong_ += wrong;
  }
  return first;
}

}  // namespace barlease::bench
