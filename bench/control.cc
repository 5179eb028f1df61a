// `barlease-bench control`: how the control plane's cost grows with leases, clients and load.

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <future>
#include <iostream>
#include <latch>
#include <thread>

#include "bench/bench.h"

namespace barlease::bench {
namespace {

constexpr uint64_t kPage = 4096;

int64_t ResidentBytes(pid_t pid) {
  int64_t total = 0;
  int64_t resident = 0;
  std::ifstream(absl::StrCat("/proc/", pid, "/statm")) >> total >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

LeaseSpec PageOf(const std::string& buffer, uint64_t page) {
  return {.buffer = buffer, .offset = page * kPage, .length = kPage, .access = Access::kWrite};
}

// Empty calls and whole cycles of acquire, map and release, turn by turn.
struct Cycles {
  Latencies ping;
  Latencies cycle;

  void Run(const Bed& bed, const LeaseSpec& spec, uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) {
      ping.Add(bed.TimeEmptyCall());
      cycle.Add(Time([&] { bed.session().Acquire(spec).Release(); }));
    }
  }
  double Median() { return cycle.Summarize().p50; }
};

// Mapped leases on the pages from 1 on of each of `buffers`, in equal shares.
std::vector<Lease> HoldMany(const Bed& bed, const std::vector<std::string>& buffers,
                            uint64_t count) {
  std::vector<Lease> leases;
  leases.reserve(count);
  for (uint64_t i = 0; i < count; ++i) {
    leases.push_back(
        bed.session().Acquire(PageOf(buffers[i % buffers.size()], 1 + i / buffers.size())));
  }
  return leases;
}

Json MeasureScale(Bed& bed, const Options& options) {
  const uint64_t many = options.quick ? 200 : 10'000;
  const uint64_t count = options.CountOr(1000, 20);
  std::vector<std::string> spread(many / 100);
  for (std::string& buffer : spread) buffer = bed.NewBuffer(101 * kPage, "host");
  const pid_t broker = bed.broker().process().pid();

  Cycles().Run(bed, PageOf(spread[0], 0), count);
  Cycles few;
  Cycles over_buffers;
  int64_t growth = 0;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    std::vector<Lease> held = HoldMany(bed, {spread[0]}, 10);
    few.Run(bed, PageOf(spread[0], 0), count);
    held.clear();
    const int64_t before = ResidentBytes(broker);
    held = HoldMany(bed, spread, many);
    // Later rounds use the first one's memory again.
    if (round == 0) growth = ResidentBytes(broker) - before;
    over_buffers.Run(bed, PageOf(spread[0], 0), count);
  }
  return {{"empty_call", ToJson(few.ping.Summarize())},
          {"cycle_beside_10_leases", ToJson(few.cycle.Summarize())},
          {"cycle_in_empty_calls", Rounded(few.Median() / few.ping.Summarize().p50)},
          {"many_leases", many},
          {"cycle_beside_many_100_to_a_buffer", ToJson(over_buffers.cycle.Summarize())},
          {"many_over_10", Rounded(over_buffers.Median() / few.Median())},
          {"broker_bytes_per_lease", growth / static_cast<int64_t>(many)}};
}

// Another process, with a window on each of `count` pages of `buffer`.
std::unique_ptr<ChildProcess> StartHolder(const Bed& bed, const std::string& buffer, uint64_t first,
                                          uint64_t count) {
  auto holder = std::make_unique<ChildProcess>(
      std::vector<std::string>{SiblingProgram("barlease-bench"), "hold", "--socket", bed.socket()});
  holder->Send(absl::StrCat(buffer, " ", first, " ", count, "\n"));
  holder->ReadLine(std::chrono::minutes(10)).value();
  return holder;
}

// Has another tenant lease without a pause, from before `end` until `over` holds.
Json TimeNeighbor(const Bed& bed, const std::function<void()>& end,
                  const std::function<bool()>& over) {
  const Session neighbor({.socket = bed.socket(), .tenant = "neighbor"});
  neighbor.CreateBuffer("own", kPage, {.device = "host", .transient = true});
  Latencies calls;
  std::jthread caller([&](const std::stop_token& stop) {
    do {
      std::optional<Lease> lease;
      calls.Add(Time([&] { lease = neighbor.Acquire(PageOf("own", 0)); }));
      calls.Add(Time([&] { lease->Release(); }));
    } while (!stop.stop_requested());
  });
  const std::chrono::duration<double> took = Time([&] {
    end();
    while (!over()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  });
  caller = {};
  return {{"seconds", Rounded(took.count())}, {"neighbors_calls", ToJson(calls.Summarize())}};
}

// Cycles on a buffer with few windows and on one with many, turn by turn, and then the end of the
// many: by their session's close, which leaves quarantines, and by their holder's death.
Json MeasureWindows(Bed& bed, const Options& options) {
  const uint64_t few = options.quick ? 5 : 500;
  const uint64_t many = options.quick ? 300 : 50'000;
  const uint64_t count = options.CountOr(1000, 20);
  const std::string small = bed.NewBuffer((few + 1) * kPage, "host");
  const std::string large = bed.NewBuffer((many + 1) * kPage, "host");
  const auto beside = StartHolder(bed, small, 1, few);
  auto holder = StartHolder(bed, large, 1, many);
  Cycles with_few;
  Cycles with_many;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    with_few.Run(bed, PageOf(small, 0), count);
    with_many.Run(bed, PageOf(large, 0), count);
  }

  const auto kill = [&] { holder->Signal(SIGKILL); };
  const auto all_gone = [&] { return bed.session().Buffer(large).lease_count == 0; };
  const Json killed = TimeNeighbor(bed, kill, all_gone);
  holder = StartHolder(bed, large, 1, many);
  const Json closed = TimeNeighbor(
      bed, [&] { holder->Send("close\n"); }, [&] { return holder->ReadLine().has_value(); });
  return {{"few", few},
          {"many", many},
          {"cycle_beside_few", ToJson(with_few.cycle.Summarize())},
          {"cycle_beside_many", ToJson(with_many.cycle.Summarize())},
          {"many_over_few", Rounded(with_many.Median() / with_few.Median())},
          {"holder_killed", killed},
          {"session_closed", closed},
          {"killed_after_the_close", TimeNeighbor(bed, kill, all_gone)}};
}

// Cycles alone, and beside a scraper that pauses for only 5 ms.
Json MeasureScrapes(Bed& bed, const Options& options) {
  const uint64_t many = options.quick ? 200 : 10'000;
  const uint64_t count = options.CountOr(2000, 20);
  std::vector<std::string> spread(many / 100);
  for (std::string& buffer : spread) buffer = bed.NewBuffer(101 * kPage, "host");
  const std::vector<Lease> held = HoldMany(bed, spread, many);
  const std::string all =
      absl::StrCat(R"(barlease_leased_bytes{tenant="bench",device="host"} )", many * kPage, "\n");
  const uint64_t wrong = bed.broker().Scrape().find(all) == std::string::npos ? 1 : 0;

  Latencies scrapes;
  Cycles alone;
  Cycles beside;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    alone.Run(bed, PageOf(spread[0], 0), count);
    const std::jthread scraper([&](const std::stop_token& stop) {
      do {
        scrapes.Add(Time([&] { bed.broker().Scrape(); }));
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      } while (!stop.stop_requested());
    });
    beside.Run(bed, PageOf(spread[0], 0), count);
  }
  return {{"leases", many},
          {"scrape", ToJson(scrapes.Summarize())},
          {"cycle_alone", ToJson(alone.cycle.Summarize())},
          {"cycle_beside_scrapes", ToJson(beside.cycle.Summarize())},
          {"beside_over_alone", Rounded(beside.Median() / alone.Median())},
          {"wrong", wrong}};
}

// All clients hold a mapped lease at the same moment, each on a connection of its own.
Json MeasureClients(const Bed& bed, const Options& options) {
  const ptrdiff_t clients = options.quick ? 20 : 500;
  const std::string buffer = bed.NewBuffer(clients * kPage, "host");
  std::latch holding(clients);
  std::latch counted(1);
  std::vector<std::future<bool>> outcomes;
  outcomes.reserve(clients);
  const auto start = std::chrono::steady_clock::now();
  for (ptrdiff_t i = 0; i < clients; ++i) {
    outcomes.push_back(std::async(std::launch::async, [&, i] {
      std::optional<Lease> lease;
      try {
        lease = Session({.socket = bed.socket()}).Acquire(PageOf(buffer, i));
        lease->window().Write(0, &i, sizeof i);
      } catch (const Error& error) {
        std::cerr << error.what() << '\n';
      }
      holding.count_down();
      counted.wait();
      ptrdiff_t seen = -1;
      if (lease) lease->window().Read(0, &seen, sizeof seen);
      return seen == i;
    }));
  }
  holding.wait();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  const size_t at_once = bed.session().Leases(buffer).size();
  counted.count_down();
  uint64_t wrong = 0;
  for (std::future<bool>& outcome : outcomes) wrong += outcome.get() ? 0 : 1;
  return {{"at_once", at_once},
          {"seconds_to_connect_and_map", Rounded(took.count())},
          {"wrong", wrong}};
}

Json MeasureConnections(Bed& bed, const Options& options) {
  const uint64_t connections = options.quick ? 100 : 100'000;
  const std::string buffer = bed.NewBuffer(kPage, "host");
  Json resident = Json::array();
  for (uint64_t i = 1; i <= connections; ++i) {
    Session({.socket = bed.socket()}).Acquire(PageOf(buffer, 0)).Release();
    if (i % (connections / 10) == 0)
      resident.push_back(ResidentBytes(bed.broker().process().pid()) >> 10);
  }
  return {{"count", connections}, {"broker_kib_after_each_tenth", resident}};
}

// From the SIGKILL of a holder with a CPU view until another client has the range mapped.
Json TimeDeaths(const Bed& bed, int count, Duration age) {
  const std::string buffer = bed.NewBuffer(kPage, "host");
  Latencies latencies;
  for (int i = 0; i < count; ++i) {
    const auto holder = StartHolder(bed, buffer, 0, 1);
    std::this_thread::sleep_for(age);
    std::optional<Lease> lease;
    latencies.Add(Time([&] {
      holder->Signal(SIGKILL);
      lease = bed.session().Acquire(PageOf(buffer, 0), std::chrono::seconds(10));
    }));
  }
  return ToJson(latencies.Summarize());
}

// Some kernels keep the address space of a process that had only just started, and with it the
// window, for tens of milliseconds after its exit.
Json MeasureDeath(const Bed& bed, const Options& options) {
  const int count = options.quick ? 1 : 50;
  return {{"holder_500ms_old", TimeDeaths(bed, count, std::chrono::milliseconds(500))},
          {"holder_just_started", TimeDeaths(bed, count, Duration::zero())}};
}

Json MeasureFlood(const Bed& bed, const Options& options) {
  const LeaseSpec spec = PageOf(bed.NewBuffer(kPage, "host"), 0);
  const uint64_t count = options.CountOr(1000, 20);
  Cycles alone;
  Cycles flooded;
  double rate = 0;
  for (uint64_t round = 0; round < options.rounds; ++round) {
    alone.Run(bed, spec, count);
    ChildProcess flood({SiblingProgram("barlease-bench"), "flood", "--socket", bed.socket()});
    flood.ReadLine().value();
    flooded.Run(bed, spec, count);
    flood.CloseInput();
    rate += std::stod(flood.ReadLine().value()) / static_cast<double>(options.rounds);
    flood.Wait();
  }
  return {{"alone", ToJson(alone.cycle.Summarize())},
          {"flooded", ToJson(flooded.cycle.Summarize())},
          {"flood_cycles_per_s", std::round(rate)},
          {"flooded_over_alone", Rounded(flooded.Median() / alone.Median())}};
}

}  // namespace

// Eight connections that acquire, map and release without a pause. It prints a line once all are
// at it, and the cycles a second when its input ends.
int Flood(const Options& options) {
  constexpr int kConnections = 8;
  const SessionOptions neighbor{.socket = options.socket, .tenant = "neighbor"};
  const Session owner(neighbor);
  const std::string buffer = absl::StrCat("flood-", getpid());
  owner.CreateBuffer(buffer, kConnections * kPage, {.device = "host", .transient = true});
  std::atomic<bool> stop = false;
  std::atomic<uint64_t> cycles = 0;
  std::vector<std::future<void>> floods;
  floods.reserve(kConnections);
  for (int i = 0; i < kConnections; ++i) {
    floods.push_back(std::async(std::launch::async, [&, i, session = Session(neighbor)] {
      for (; !stop; ++cycles) session.Acquire(PageOf(buffer, i)).Release();
    }));
  }
  std::cout << "started" << std::endl;
  const std::chrono::duration<double> took = Time([] { std::cin.get(); });
  stop = true;
  for (std::future<void>& flood : floods) flood.get();
  std::cout << static_cast<double>(cycles) / took.count() << std::endl;
  return 0;
}

// Its first line of input names a buffer, a first page and a number of pages, and it maps each of
// those. At a second line it closes its session, and keeps the windows.
int Hold(const Options& options) {
  std::string buffer;
  uint64_t first = 0;
  uint64_t count = 0;
  std::cin >> buffer >> first >> count;
  const Session session({.socket = options.socket});
  std::vector<Lease> leases;
  leases.reserve(count);
  for (uint64_t i = 0; i < count; ++i) leases.push_back(session.Acquire(PageOf(buffer, first + i)));
  std::cout << "holding" << std::endl;
  for (std::string line; std::cin >> line;) {
    session.Close();
    std::cout << "closed" << std::endl;
  }
  return 0;
}

Json Control(const Options& options) {
  Options on_host = options;
  on_host.device = "host";
  Json report = Bed(on_host, {.config = TwoTenants()}).Describe();
  // Each on a fresh broker, whose heap has no room left over in which growth could hide.
  const auto measure = [&](const std::string& part, auto function) {
    if (!Options::Chosen(options.parts, part)) return;
    Bed bed(on_host,
            {.config = TwoTenants(), .metrics = part == "scrape" ? FreeLoopbackAddress() : "off"});
    report[part] = function(bed, options);
  };
  measure("leases", MeasureScale);
  measure("windows", MeasureWindows);
  measure("scrape", MeasureScrapes);
  measure("kill", MeasureDeath);
  measure("flood", MeasureFlood);
  measure("clients", MeasureClients);
  measure("connections", MeasureConnections);
  return report;
}

}  // namespace barlease::bench
