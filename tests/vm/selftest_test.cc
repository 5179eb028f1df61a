// `barlease selftest`, with QEMU's NVMe disk.

#include <fcntl.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/vm/example_lab.h"

namespace barlease::testing {
namespace {

const std::vector<std::string> kSelftest = {"barlease", "selftest", kNvme, "--device", kBar};

nlohmann::json StepsOfSelftest(const ExampleLab& lab, int status) {
  std::vector<std::string> argv = kSelftest;
  argv.emplace_back("--json");
  const nlohmann::json report = nlohmann::json::parse(lab.Finish(status, argv));
  CHECK(report["passed"] == (status == 0));
  return report["steps"];
}

std::string ReadDisk() {
  const std::string controller = std::filesystem::path(BindNvme()).filename();
  return ReadFile("/dev/" + controller + "n1");
}

TEST_CASE("selftest passes with a spare disk, leaves its blocks alone, and refuses one in use",
          "[selftest]") {
  const ExampleLab lab;
  const std::string blocks = ReadDisk();
  CHECK_THAT(lab.Finish(1, kSelftest), Says("is in use by the driver nvme"));
  CHECK_THAT(lab.Finish(1, {"barlease", "selftest", kEdu}), Says("is no NVMe disk"));
  CHECK_THAT(lab.Finish(1, {"barlease", "selftest", kGpu}), Says("does not own the peer"));

  Bind(kNvme, kVfio);
  GiveToUser(kNvme);
  {
    const UniqueFd taken(open(VfioNodeOf(kNvme).c_str(), O_RDWR | O_CLOEXEC));
    CHECK_THAT(lab.Finish(1, kSelftest), Says("is in use by a process"));
  }
  const std::string report = lab.Finish(0, kSelftest);
  CHECK_THAT(report, Says("QEMU NVMe Ctrl") && Says("ok     lands") && Says("ok     blocked") &&
                         Says("The test has passed"));
  CHECK(Eventually([&] { return lab.session.Buffers().size() == 3; }));
  CHECK(ReadDisk() == blocks);
  Bind(kNvme, "");
}

TEST_CASE("selftest fails if the broker gives a wrong address, or does not cut the disk off",
          "[selftest]") {
  Bind(kNvme, kVfio);
  GiveToUser(kNvme);
  const std::string preload = "LD_PRELOAD=/run/build/lib/libwrong-broker.so";
  const nlohmann::json misled = StepsOfSelftest(ExampleLab({preload, "WRONG_BROKER=address"}), 1);
  CHECK(misled.size() == 1);
  CHECK_THAT(misled[0]["detail"].get<std::string>(), Says("in and round the lease are wrong"));

  const nlohmann::json uncut = StepsOfSelftest(ExampleLab({preload, "WRONG_BROKER=unmap"}), 1);
  CHECK(uncut[0]["passed"] == true);
  CHECK(uncut[2]["step"] == "blocked");
  CHECK(uncut[2]["passed"] == false);
  Bind(kNvme, "");
}

}  // namespace
}  // namespace barlease::testing
