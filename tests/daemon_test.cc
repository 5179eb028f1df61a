// Starting, stopping and watching the daemon.

#include <absl/strings/str_cat.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <thread>

#include <filesystem>
#include <fstream>

#include "barlease/channel.h"
#include "common/posix/unix_socket.h"
#include "tests/support/harness.h"
#include "tests/support/raw_client.h"

namespace barlease::testing {
namespace {

TEST_CASE("a second broker on the same socket names the first and harms nothing") {
  Lab lab;
  const Output second = Run({"barleased", "--socket", lab.broker.socket(), "--metrics", "off"});
  CHECK(second.status == 1);
  CHECK_THAT(second.text, Says(absl::StrCat("another broker (pid ", lab.broker.process().pid(),
                                            ") already owns")));
  CHECK_NOTHROW(lab.Connect().Ping());
}

TEST_CASE("a stale socket is no obstacle and a clean stop leaves no socket or lock") {
  PrivateBroker broker(HostOnly());
  broker.Stop(SIGKILL);
  REQUIRE(std::filesystem::exists(broker.socket()));
  broker.Start();
  const Session session({.socket = broker.socket(), .reconnect_timeout = 0s});
  session.CreateBuffer("adc", kPage);
  const Lease lease = session.Acquire({.buffer = "adc"});
  CHECK(broker.Stop(SIGINT) == 0);
  for (const char* suffix : {"", ".fd", ".lock"})
    CHECK(!std::filesystem::exists(broker.socket() + suffix));
}

TEST_CASE("a stopping broker serves no call once its descriptor socket is gone") {
  PrivateBroker broker(HostOnly());
  // So many that hanging up on them takes a while.
  std::vector<UniqueFd> clients;
  std::vector<pollfd> hang_ups;
  for (int i = 0; i < 100; ++i) {
    clients.push_back(ConnectUnix(broker.socket(), SOCK_STREAM));
    hang_ups.push_back({.fd = clients.back().get(), .events = POLLRDHUP});
  }
  // Connections are accepted in order.
  Session({.socket = broker.socket()}).Ping();
  broker.process().Signal(SIGTERM);
  const auto give_up = std::chrono::steady_clock::now() + 20s;
  while (std::filesystem::exists(broker.socket() + ".fd") &&
         std::chrono::steady_clock::now() < give_up) {
    std::this_thread::yield();
  }
  CHECK(poll(hang_ups.data(), hang_ups.size(), 0) == std::ssize(clients));
  CHECK(broker.Stop(SIGCONT) == 0);
}

TEST_CASE("a path that cannot be the socket is refused and left as it is") {
  const TemporaryFolder folder;
  std::ofstream(folder / "notes") << "mine";
  const UniqueFd other = BindUnix(folder / "other", SOCK_STREAM);
  REQUIRE(listen(other.get(), 4) == 0);
  for (const auto& [path, words] : {std::pair(folder / "notes", "a file, not a socket"),
                                    std::pair(folder / "other", "another program's socket"),
                                    std::pair(folder / "notes/x", "Not a directory"),
                                    std::pair(folder / std::string(100, 'x'), "1 to 104 bytes")}) {
    const Output output = Run({"barleased", "--socket", path, "--metrics", "off"});
    CHECK(output.status == 1);
    CHECK_THAT(output.text, Says(words));
  }
  CHECK(std::filesystem::file_size(folder / "notes") == 4);
  CHECK(ConnectUnix(folder / "other", SOCK_STREAM));
}

TEST_CASE("connections and sessions leave no descriptor behind") {
  Lab lab;
  lab.session.CreateBuffer("adc", kPage);
  const pid_t pid = lab.broker.process().pid();
  const size_t before = OpenFiles(pid).size();
  for (int i = 0; i < 20; ++i) Puppet(lab.broker).AskNumber("acquire adc 0 1 read");
  CHECK(Eventually([&] { return OpenFiles(pid).size() == before; }));
}

TEST_CASE("a channel's meter reaches the metrics, also after the broker's restart") {
  PrivateBrokerOptions options = HostOnly();
  options.metrics = FreeLoopbackAddress();
  Lab lab(options);
  const auto has = [&](const std::string& metric, const std::string& rest) {
    return lab.broker.Scrape().find("barlease_meter" + metric +
                                    R"({tenant="default",meter="loop")" + rest + "\n") !=
           std::string::npos;
  };
  lab.session.CreateBuffer("adc", kPage);
  const Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  ChannelWriter<int> writer(lease.window());
  ChannelReader<int> reader(lease.window());
  std::optional<Meter> meter(std::in_place, lab.session, "loop", 1h);
  writer.set_meter(&*meter);
  reader.set_meter(&*meter);
  int frame = 0;
  for (int i = 0; i < 3; ++i) writer.Write(i);
  CHECK(reader.Read(frame, 0s) == ReadStatus::kFrame);
  CHECK(reader.Read(frame, 0s) == ReadStatus::kTimedOut);
  meter->Begin();
  CHECK(reader.Read(frame, 140ms) == ReadStatus::kTimedOut);
  meter->End();
  meter->RecordLatency(2h);
  meter->RecordLatency(0s);
  CHECK(has("_frames_written_total", "} 3"));
  CHECK(has("_frames_read_total", "} 1"));
  CHECK(has("_frames_dropped_total", "} 2"));
  CHECK(has("_missed_deadlines_total", "} 2"));
  CHECK(has("_latency_seconds_bucket", R"(,le="0.131072"} 2)"));
  CHECK(has("_latency_seconds_count", "} 4"));

  const MeterInfo listed = lab.session.Meters().at(0);
  CHECK((listed.tenant == "default" && listed.name == "loop" && listed.open_count == 1));
  CHECK((listed.frames_written == 3 && listed.frames_read == 1 && listed.frames_dropped == 2));
  CHECK((listed.missed_deadlines == 2 && listed.latency_sum > 2h));
  CHECK(listed.latency_buckets.at(0).upper_bound == 500ns);
  CHECK((!listed.latency_buckets.back().upper_bound && listed.latency_buckets.back().count == 2));

  lab.broker.Stop(SIGKILL);
  lab.broker.Start();
  REQUIRE(Eventually([&] { return has("s", "} 1"); }));
  writer.Write(3);
  meter.reset();
  CHECK((has("_frames_written_total", "} 1") && has("s", "} 0")));
  CHECK_THAT(Outcome([&] { Meter(lab.session, "a\"b"); }), Says("BAD_NAME"));
  CHECK_THAT(Outcome([&] { Meter(lab.session, "a", 0s); }), Says("the deadline is 0 ns"));
}

TEST_CASE("metrics count what the clients did") {
  PrivateBrokerOptions options = HostOnly();
  options.metrics = FreeLoopbackAddress();
  const Lab lab(options);
  lab.session.CreateBuffer("adc", kPage);
  const Lease lease = lab.session.Acquire({.buffer = "adc", .access = Access::kWrite});
  CHECK_THROWS(lab.session.Acquire({.buffer = "adc", .access = Access::kWrite}));
  CHECK_THAT(lab.broker.Scrape(),
             Says("barlease_leases{tenant=\"default\",device=\"host\",state=\"active\"} 1\n") &&
                 Says("barlease_refusals_total{reason=\"RANGE_CONFLICT\"} 1\n") &&
                 Says("barlease_rpc_duration_seconds_count{method=\"CreateBuffer\"} 1\n"));
  CHECK_THROWS_WITH(PrivateBroker(options), Says("cannot serve metrics"));
}

TEST_CASE("the audit log has each grant and refusal and end with no forged line") {
  const Lab lab;
  lab.session.CreateBuffer("adc", kPage);
  Lease lease = lab.session.Acquire({.buffer = "adc", .length = 10, .access = Access::kWrite});
  lease.Release();
  RawClient client(lab.broker.socket());
  v1::DeleteBufferRequest request;
  request.set_name("x\naudit: forged");
  client.Call(&RawClient::Stub::DeleteBuffer, request);

  const std::string who = absl::StrCat("pid=", getpid(), " uid=", geteuid());
  const std::string what = absl::StrCat(
      "lease=1 ", who, " tenant=default buffer=default/adc bytes=0-9 access=write fencing=",
      lease.info().fencing_number);
  CHECK_THAT(lab.broker.Log(),
             Says("audit: granted " + what + "\n") &&
                 Says("audit: ended " + what + " cause=released\n") &&
                 Says("audit: refused call=DeleteBuffer " + who + " reason=BAD_NAME") &&
                 !Says("\naudit: forged"));
}

TEST_CASE("a reload applies a good config and a bad one changes nothing") {
  Lab lab;
  const std::string config = lab.broker.folder() / "config.toml";
  const auto reload = [&](const std::string& contents, const std::string& logged) {
    lab.broker.WriteConfig(contents);
    lab.broker.process().Signal(SIGHUP);
    return Eventually([&] { return lab.broker.Log().find(logged) != std::string::npos; });
  };
  CHECK(
      reload(OwnTenant("default", "max_lease = 0"), "config.toml:4: \"max_lease\" is no key here"));
  CHECK(Run({"barleased", "--check-config", "--config", config}).status == 1);
  lab.session.CreateBuffer("adc", kPage);
  CHECK_NOTHROW(lab.session.Acquire({.buffer = "adc"}));

  CHECK(reload(OwnTenant("default", "max_leases = 0\nbuffers.dac.size = '1M'"), "reloaded"));
  CHECK(Run({"barleased", "--check-config", "--config", config}).status == 0);
  CHECK_THROWS_AS(lab.session.Acquire({.buffer = "adc"}), QuotaError);
  CHECK(lab.session.Buffer("dac").size_bytes == kMiB);
}

}  // namespace
}  // namespace barlease::testing
