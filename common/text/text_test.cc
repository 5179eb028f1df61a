#include "common/text/text.h"

#include "tests/support/testing.h"

namespace barlease::text {
namespace {

using namespace std::chrono_literals;

TEST_CASE("sizes are read as people type them") {
  const std::vector<std::pair<std::string, uint64_t>> sizes = {
      {"4096", 4096},     {"0x1000", 4096},
      {"0X1B", 27},       {"010", 10},
      {"64K", 65536},     {"64kb", 65536},
      {"64 KiB", 65536},  {" 2 MiB\r", 2 << 20},
      {"2Mi", 2 << 20},   {"1.5M", 3 << 19},
      {"100B", 100},      {"0", 0},
      {"1T", 1ULL << 40}, {"18446744073709551615", UINT64_MAX}};
  for (const auto& [input, bytes] : sizes) {
    INFO(input);
    CHECK(ParseSize(input) == bytes);
  }
}

TEST_CASE("what is no whole size is refused") {
  for (const char* input : {"", "K", "-1", "+1", "1e3", "0x", "0x1g", "4.000", "4,096", "0.3K",
                            "1..5K", "1 2", "2 MiBs", "1Q", "16384P", "18446744073709551616"}) {
    INFO(input);
    CHECK(!ParseSize(input));
  }
}

TEST_CASE("sizes are printed in their largest unit") {
  CHECK(FormatSize(0) == "0 B");
  CHECK(FormatSize(100) == "100 B");
  CHECK(FormatSize(3 << 19) == "1.5 MiB");
  CHECK(FormatSize(UINT64_MAX) == "16 EiB");
}

TEST_CASE("a duration needs a unit and an end") {
  CHECK(ParseDuration("250 ms") == 250ms);
  CHECK(ParseDuration("1m30s") == 90s);
  CHECK(ParseDuration("0") == 0s);
  for (const char* input : {"", "5", "-1s", "inf", "soon"}) CHECK(!ParseDuration(input));
}

TEST_CASE("a PCI address is read as lspci and nvidia-smi write it, and in no other form") {
  for (const char* input : {"3b:00.1", "0000:3B:00.1", "00000000:3b:00.1"}) {
    CHECK(ParsePciAddress(input) == "0000:3b:00.1");
  }
  CHECK(ParsePciAddress("10000:ff:1f.7") == "10000:ff:1f.7");
  for (const char* input : {"", "3b:00", "3b:0.1", "3b:00.8", "3b:20.0", "0:3b:00.1", "3b:00.1 ",
                            "-b:00.1", "../0:3b:00.1", "100000000:3b:00.1"}) {
    CHECK(!ParsePciAddress(input));
  }
}

TEST_CASE("quoted text cannot end a line or steer a terminal") {
  CHECK(Quote("a\"\n\x1b[m") == R"("a\"\n\x1b[m")");
  CHECK(Quote(std::string(1000, 'x')).size() < 140);
}

}  // namespace
}  // namespace barlease::text
