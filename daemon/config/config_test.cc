#include "daemon/config/config.h"

#include <absl/strings/str_replace.h>

#include "tests/support/testing.h"

namespace barlease::config {
namespace {

using namespace std::chrono_literals;
using testing::Says;

constexpr uint32_t kOwnUid = 500;
constexpr const char* kLab = R"(grace_period = "250ms"
[tenants.optics]
users = ["root", 1002]        # names or numbers
devices = ["0000:17:00.0", "host"]
memory_quota = "4GiB"
aperture_quota = 4096
max_leases = 256
physical_addresses = true
peers = ["3B:00.0"]

[tenants.optics.buffers.adc]
size = "2 MiB"
grants = { daq = "write" }

[tenants.daq]
groups = [0]
devices = []
admin = true
)";

absl::StatusOr<core::Policy> Parse(const std::string& contents) {
  return ParsePolicy(contents, "lab.toml", kOwnUid);
}

void CheckIsLab(const core::Policy& policy) {
  CHECK(policy.grace_period == 250ms);
  REQUIRE(policy.tenants.size() == 3);
  const core::Tenant& optics = policy.tenants[0];
  CHECK(optics.name == "optics");
  CHECK(optics.uids == std::vector<uint32_t>{0, 1002});
  CHECK((optics.memory_quota == uint64_t{4} << 30 && optics.aperture_quota == 4096 &&
         optics.max_leases == 256));
  CHECK((optics.physical_addresses && !optics.admin));
  CHECK(optics.peers == std::vector<std::string>{"0000:3b:00.0"});
  CHECK((policy.tenants[1].admin && !policy.tenants[1].physical_addresses));
  CHECK(policy.buffers.at(0).size == 2 << 20);
  CHECK(policy.buffers.at(0).grants == core::Grants{{"daq", {Access::kWrite}}});
}

TEST_CASE("a config is read in the file's order") { CheckIsLab(Parse(kLab).value()); }

TEST_CASE("a config saved on Windows reads like a clean one") {
  const std::string crlf = absl::StrReplaceAll(kLab, {{"\n", "\r\n"}});
  CheckIsLab(Parse("\xef\xbb\xbf" + crlf).value());
  CheckIsLab(Parse(absl::StrReplaceAll(kLab, {{"\n", "\r"}})).value());
  CheckIsLab(Parse("# Jos\xc3\xa9's lab\r\n" + crlf).value());
}

TEST_CASE("a config that is not UTF-8 is refused, with the place") {
  const auto message = [](const std::string& text) {
    return std::string(Parse(text).status().message());
  };
  // The parser decodes in blocks, and the place must not depend on where they end.
  for (size_t padding = 0; padding < 70; ++padding) {
    CHECK_THAT(message("# " + std::string(padding, 'x') + "\r\n\r\n# Jos\xe9's lab\r\n" + kLab),
               Says("lab.toml:3: ") && Says("is not UTF-8"));
  }
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string(kLab)) utf16 += {c, '\0'};
  CHECK_THAT(message(utf16), Says("lab.toml:1: the text near column 1 is not UTF-8"));
  // With no byte-order mark, in either order.
  for (const size_t start : {2, 3}) CHECK_THAT(message(utf16.substr(start)), Says("is not UTF-8"));
}

TEST_CASE("root is an admin in any config and opens no GPU that it leaves out") {
  const core::Policy policy = Parse(kLab).value();
  const core::Tenant& fallback = policy.tenants.back();
  CHECK(
      (fallback.name == "default" && fallback.admin && fallback.uids == std::vector<uint32_t>{0}));
  CHECK(policy.Wants({.name = "cuda:0", .pci_address = "0000:17:00.0"}));
  CHECK(!policy.Wants({.name = "cuda:1", .pci_address = "0000:65:00.0"}));
  CHECK(DefaultPolicy(kOwnUid).tenants.at(0).uids == std::vector<uint32_t>{0, kOwnUid});
  CHECK(Parse("# none").value().tenants.at(0).uids == std::vector<uint32_t>{0, kOwnUid});
}

TEST_CASE("a BAR is wanted only where the file names it, and only by that name") {
  const auto bar = [](const char* name) {
    return core::DeviceIdentity{
        .name = name, .kind = DeviceKind::kPci, .pci_address = "0000:3b:00.0"};
  };
  const core::Policy policy = Parse(R"(
[tenants.all]
users = [1]
clear_bus_master = true
buffers.x = {size = 1, device = "pci:0000:3b:00.0/4"}
[tenants.few]
users = [2]
devices = ["pci:3B:00.0/2", "0000:3b:00.0"]
)")
                                  .value();
  CHECK(policy.Wants(bar("pci:0000:3b:00.0/2")));
  CHECK(policy.Wants(bar("pci:0000:3b:00.0/4")));
  CHECK(!policy.Wants(bar("pci:0000:3b:00.0/0")));
  CHECK(!policy.tenants[1].MayUse(bar("pci:0000:3b:00.0/4")));
  CHECK((policy.tenants[0].clear_bus_master && !policy.tenants[1].clear_bus_master));
}

TEST_CASE("MPS is chosen for GPUs alone") {
  const core::Policy policy = Parse("mps = ['17:00.0']").value();
  CHECK(policy.WantsMps({.name = "cuda:0", .pci_address = "0000:17:00.0"}));
  CHECK(!policy.WantsMps({.name = "cuda:1", .pci_address = "0000:65:00.0"}));
  CHECK_THAT(std::string(Parse("mps = ['host']").status().message()),
             Says(":1: \"mps\" has \"host\", which is no GPU"));
}

TEST_CASE("an empty file is refused") {
  CHECK_THAT(std::string(Parse("\xef\xbb\xbf\r\n").status().message()), Says("lab.toml is empty"));
}

TEST_CASE("each mistake is an error with its line") {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"memory_qouta = 1", R"(:3: "memory_qouta" is no key here; the nearest is "memory_quota")"},
      {"[tenant.b]", R"(:3: "tenant" is no key here; the nearest is "tenants")"},
      {"memory_quota = '4 gigs'", ":3: \"memory_quota\" is no size"},
      {"memory_quota = -1", ":3: \"memory_quota\" must be a whole number"},
      {"max_leases = '5'", ":3: \"max_leases\" must be a whole number"},
      {"admin = 'false'", ":3: \"admin\" must be true or false"},
      {"groups = 'video'", ":3: \"groups\" must be a list"},
      {"groups = [\n'no-such-group']", ":4: \"groups\" has \"no-such-group\""},
      {"groups = [4294967296]", ":3: \"groups\" must hold names, or numbers"},
      {"groups = [true]", ":3: \"groups\" must hold names, or numbers"},
      {"devices = ['gpu0']", ":3: \"devices\" has \"gpu0\", which is no device"},
      {"devices = ['pci:3b:00.0']", "a BAR like \"pci:0000:3b:00.0/2\""},
      {"mps = ['cuda:0']", "move it above the first [table]"},
      {"devices = ['pci:3b:00.0/6']", "which is no device"},
      {"peers = ['3b:20.0']", "which is no PCI address"},
      {"devices = ['cuda:0']\nbuffers.x = {size = 1, device = 'pci:3b:00.0/2'}",
       "that its `devices` lack"},
      {"peers = ['3b:00.0', '0000:3B:00.0']", "a peer has one owner"},
      {"[tenants.b]", ":3: \"b\" has no members"},
      {"[tenants.'a b']", ":3: \"a b\" is no tenant name"},
      {"buffers.x = {}", ":3: \"x\" needs a `size`"},
      {"buffers.x = {size = 1, grants = {b = 'read'}}", ":3: \"b\" is no other tenant"},
      {"buffers.x = {size = 1, grants = {b = 'lossless'}}\n[tenants.b]\nusers = [2]",
       R"(:3: "b" must be "read" or "write")"},
      {"streams.x = {shape = [2]}", ":3: \"x\" needs an `element_type`"},
      {"streams.x = {element_type = 'uint17'}", ":3: \"uint17\" is no element type"},
      {"streams.x = {element_type = 'uint8', shape = 2}", ":3: \"shape\" must be a list"},
      {"streams.x = {element_type = 'uint8', slots = 0}", ":3: \"slots\" must be from 1 to"},
      {"streams.x = {element_type = 'uint8', layout = 'ring'}",
       R"(:3: "layout" must be "slots" or)"},
      {"streams.x.element_type = 'uint8'\nbuffers.x.size = 1", "is both a buffer and a stream"},
      {"memory_quota = '1MiB'\nstreams.x = {element_type = 'uint8', shape = [65536]}",
       "more than its `memory_quota`"},
      {"grace_period = '1s'", "move it above the first [table]"},
      {"memory_quota = 1\nbuffers.x.size = 2", "more than its `memory_quota`"},
      {"devices = ['host']\nbuffers.x = {size = 1, device = 'cuda:0'}", "that its `devices` lack"},
      {"users = [2]", ":3: this is not TOML"}};
  for (const auto& [line, error] : mistakes) {
    CHECK_THAT(std::string(Parse("[tenants.a]\nusers = [1]\n" + line).status().message()),
               Says(error));
  }
  CHECK_THAT(std::string(Parse("users = [1]").status().message()),
             Says("below its [tenants.NAME]"));
}

TEST_CASE("a misspelt table or key is reported before the errors that follow from it") {
  const std::string start = "[tenants.a]\nusers = [1]\n";
  const std::string grant = start + "buffers.x = {size = 1, grants = {daq = 'read'}}\n";
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {grant + "[tenant.daq]\nusers = [2]", R"(:4: "tenant" is no key here)"},
      {grant + "[Tenants.daq]\nusers = [2]", R"(:4: "Tenants" is no key here)"},
      {grant + "[daq]\nusers = [2]", R"(:4: "daq" is no key here)"},
      {start + "[tenants.a.daq]\nusers = [2]", R"(:3: "daq" is no key here)"},
      {grant + "[tenants.a.daq]\nusers = [2]", R"(:4: "daq" is no key here)"},
      {"[tenants.a.buffers.x]\nsize = 1\n[tenant.a]\nusers = [1]",
       R"(:3: "tenant" is no key here)"},
      {start + "[tenants.a.buffers.x]\n[tenants.a.buffer.x]\nsize = 1",
       R"(:4: "buffer" is no key)"},
      {grant + "[tenants.dqa]\nusers = [2]", R"("dqa", on line 4)"},
      {"[tenants.optics.buffers.x]\nsize = 1\n[tenants.optcs]\nusers = [1]",
       R"("optcs", on line 3)"}};
  for (const auto& [contents, error] : mistakes) {
    CHECK_THAT(std::string(Parse(contents).status().message()), Says(error));
  }
  CHECK_THAT(std::string(Parse(start + "admin = 1\nmax_leases = 'x'").status().message()),
             Says(R"(:3: "admin")"));
}

}  // namespace
}  // namespace barlease::config
