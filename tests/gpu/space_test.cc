#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <iterator>
#include <sstream>

#include "tests/gpu/gpu_lab.h"
#include "tests/gpu/space_kernel.h"

namespace barlease::testing {
namespace {

#if BARLEASE_HAVE_CUDA

constexpr uint32_t kRanks = 3;
// Whole warps, a warp and a part of one, and fewer threads than ranks.
constexpr std::array<unsigned, kRanks> kBlockSizes = {256, 33, 2};

SpaceSpec SpecOn(std::vector<std::string> buffers) {
  return {.buffers = std::move(buffers), .ranks = kRanks, .slot_bytes = kSlotBytes};
}

// "join BUFFER...", "resume BUFFER..." or "run TASK ROUND TIMEOUT_MS".
std::string Obey(const std::string& line, uint32_t rank, std::optional<SpaceMember>& member) {
  std::istringstream words(line);
  std::string verb;
  words >> verb;
  if (verb != "run") {
    const SpaceSpec spec = SpecOn({std::istream_iterator<std::string>(words), {}});
    verb == "join" ? member.emplace(Session(), spec, rank, 10s)
                   : member.emplace(Session(), spec, rank, SpaceMember::Resume(), 10s);
    return "joined";
  }
  int task = 0;
  SpaceJob job;
  words >> task >> job.round >> job.timeout_ms;
  job.task = static_cast<SpaceTask>(task);
  member.value().CheckActive();
  return RunSpaceJob(*member, job, kBlockSizes.at(rank));
}

// Hidden: it is what RankProcess runs. A program of its own would carry another CUDA runtime.
TEST_CASE("a child process obeys orders as one rank", "[.][as-rank]") {
  const auto rank = static_cast<uint32_t>(Setting("BARLEASE_TEST_RANK", kRanks));
  if (rank == kRanks) return;
  std::optional<SpaceMember> member;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << Obey(line, rank, member) << std::endl;
    } catch (const std::exception& error) {
      std::cout << "failed: " << error.what() << std::endl;
    }
  }
}

class RankProcess : public ChildProcess {
 public:
  RankProcess(const PrivateBroker& broker, uint32_t rank)
      : ChildProcess({SiblingProgram("barlease-gpu-tests"), "[as-rank]", "--out", "/dev/null"},
                     {.environment = {"BARLEASE_SOCKET=" + broker.socket(),
                                      absl::StrCat("BARLEASE_TEST_RANK=", rank)}}) {}

  void Join(const SpaceSpec& spec, const std::string& verb = "join") {
    Send(verb + " " + absl::StrJoin(spec.buffers, " ") + "\n");
  }
  void Begin(const SpaceJob& job) {
    Send(absl::StrCat("run ", static_cast<int>(job.task), " ", job.round, " ", job.timeout_ms,
                      "\n"));
  }
  std::string Answer() {
    const std::optional<std::string> line = ReadLine(20s);
    return line ? *line : absl::StrCat("it exited with ", Wait());
  }
  std::string Do(const SpaceJob& job) {
    Begin(job);
    return Answer();
  }
};

// Three processes, and what the CPU sees of their space.
class Team {
 public:
  Team() {
    for (uint32_t rank = 0; rank < kRanks; ++rank) ranks_[rank].emplace(lab_.broker, rank);
  }

  RankProcess& operator[](uint32_t rank) { return *ranks_[rank]; }

  // With a new buffer on each of the devices.
  void JoinNewSpace(const std::string& name, const std::vector<std::string>& devices) {
    spec_ = SpecOn({});
    for (size_t i = 0; i < devices.size(); ++i) spec_.buffers.push_back(absl::StrCat(name, i));
    for (size_t i = 0; i < devices.size(); ++i) {
      lab_.session.CreateBuffer(spec_.buffers[i], SpaceBufferBytes(spec_), {.device = devices[i]});
    }
    for (auto& rank : ranks_) rank->Join(spec_);
    REQUIRE(Answers() == FromAll("joined"));
  }

  void Restart(uint32_t rank) {
    ranks_[rank].emplace(lab_.broker, rank);
    ranks_[rank]->Join(spec_);
    CHECK_THAT(ranks_[rank]->Answer(), Says("old signals would end new waits"));
    ranks_[rank]->Join(spec_, "resume");
    REQUIRE(ranks_[rank]->Answer() == "joined");
  }

  std::vector<std::string> Answers() {
    return {ranks_[0]->Answer(), ranks_[1]->Answer(), ranks_[2]->Answer()};
  }
  static std::vector<std::string> FromAll(const std::string& answer) {
    return {answer, answer, answer};
  }

  Lease WatchSlot(uint32_t from, uint32_t to) const {
    const LeaseSpec slot = SpaceLeases(spec_, from)[to];
    return lab_.session.Acquire(
        {.buffer = slot.buffer, .offset = slot.offset, .length = slot.length});
  }

 private:
  const GpuLab lab_;
  SpaceSpec spec_;
  std::array<std::optional<RankProcess>, kRanks> ranks_;
};

void PutsAtOddOffsetsAreThereAfterTheWait(Team& team) {
  for (uint32_t rank = 0; rank < kRanks; ++rank) {
    team[rank].Begin({.task = SpaceTask::kSignalledRounds, .round = kWholeRound});
  }
  REQUIRE(team.Answers() == Team::FromAll("ok, 8 barriers passed"));
  CHECK(team[0].Do({.task = SpaceTask::kMisuse}) == "out of range, 8 barriers passed");

  std::vector<uint8_t> expected(kSlotBytes + 1);
  for (uint32_t i = 0; i < kSlotBytes; ++i) expected[i] = SpaceByte(kWholeRound, 0, 1, i);
  std::vector<uint8_t> seen(expected.size());
  team.WatchSlot(0, 1).window().Read(sizeof(SlotHeader), seen.data(), seen.size());
  const auto bytes_right = std::ranges::mismatch(seen, expected).in1 - seen.begin();
  CHECK(bytes_right == std::ssize(expected));
}

// A rank that the barrier let through early would find the last rank's old bytes.
void ABarrierHoldsBackUntilTheLastRankEnters(Team& team) {
  const SpaceJob job{.task = SpaceTask::kBarrierRound, .round = kWholeRound + 1};
  for (uint32_t rank = 0; rank < 2; ++rank) {
    const Lease slot = team.WatchSlot(rank, 2);
    team[rank].Begin(job);
    uint64_t entered = 0;
    Eventually(
        [&] {
          slot.window().Read(offsetof(SlotHeader, entered), &entered, sizeof entered);
          return entered > 8;
        },
        1s);
    CHECK(entered == 9);
  }
  team[2].Begin(job);
  REQUIRE(team.Answers() == Team::FromAll("ok, 10 barriers passed"));
}

void WaitsTimeOutAndABarrierIsTakenUpAgain(Team& team, bool restart) {
  CHECK(team[1].Do({.task = SpaceTask::kWait, .round = kWholeRound + 1, .timeout_ms = 10}) ==
        "timed out in round 9, absent 0x7, 10 barriers passed");
  CHECK(team[0].Do({.timeout_ms = 10}) ==
        "timed out in round 0, absent 0x6, 10 barriers passed, in the next");
  CHECK(team[2].Do({.timeout_ms = 10}) ==
        "timed out in round 0, absent 0x2, 10 barriers passed, in the next");
  if (restart) team.Restart(2);
  CHECK(team[2].Do({.task = SpaceTask::kWait, .round = kWholeRound, .timeout_ms = 0}) ==
        "ok, 10 barriers passed, in the next");
  for (uint32_t rank = 0; rank < kRanks; ++rank) team[rank].Begin({.task = SpaceTask::kBarrier});
  CHECK(team.Answers() == Team::FromAll("ok, 11 barriers passed"));
}

// One case for all of it, as starting the CUDA contexts takes most of the time.
TEST_CASE("kernels of three processes put and wait and meet at barriers", "[space]") {
  Team team;
  for (const bool shared : {true, false}) {
    INFO((shared ? "in one GPU buffer" : "in a buffer each, with rank 0's on the host"));
    if (shared) {
      team.JoinNewSpace("all", {"cuda:0"});
    } else {
      team.JoinNewSpace("each", {"host", "cuda:0", "cuda:0"});
    }
    PutsAtOddOffsetsAreThereAfterTheWait(team);
    ABarrierHoldsBackUntilTheLastRankEnters(team);
    WaitsTimeOutAndABarrierIsTakenUpAgain(team, /*restart=*/!shared);
  }
}

#else

TEST_CASE("kernels share a space", "[space]") { Skip("it needs a build with nvcc"); }

#endif

}  // namespace
}  // namespace barlease::testing
