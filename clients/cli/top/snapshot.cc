#include "clients/cli/top/snapshot.h"

#include <map>
#include <numeric>

namespace barlease::cli::top {
namespace {

// `counts` has an entry for each of `buckets`.
std::optional<Percentile> FindPercentile(const std::vector<LatencyBucket>& buckets,
                                         const std::vector<double>& counts, int percent) {
  const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
  if (all == 0) return std::nullopt;
  Percentile found;
  double seen = 0;
  for (size_t i = 0; i < buckets.size(); ++i) {
    found = {found.up_to.value_or(Duration::zero()), buckets[i].upper_bound};
    seen += counts[i];
    if (seen * 100 >= all * percent) break;
  }
  return found;
}

std::optional<Recent> Subtract(const MeterInfo& now, const MeterInfo& then, double seconds) {
  bool fell = false;
  const auto rise = [&](uint64_t to, uint64_t from) {
    fell |= to < from;
    return to - from;
  };
  std::vector<double> counts;
  for (size_t i = 0; i < now.latency_buckets.size(); ++i) {
    const uint64_t from = i < then.latency_buckets.size() ? then.latency_buckets[i].count : 0;
    counts.push_back(static_cast<double>(rise(now.latency_buckets[i].count, from)));
  }
  const Recent recent{static_cast<double>(rise(now.frames_written, then.frames_written)) / seconds,
                      static_cast<double>(rise(now.frames_read, then.frames_read)) / seconds,
                      rise(now.frames_dropped, then.frames_dropped),
                      rise(now.missed_deadlines, then.missed_deadlines),
                      FindPercentile(now.latency_buckets, counts, 50),
                      FindPercentile(now.latency_buckets, counts, 99)};
  return fell ? std::nullopt : std::optional(recent);
}

}  // namespace

Snapshot TakeSnapshot(const Session& session) {
  Snapshot snapshot{session.tenant(),  session.Devices(), session.Tenants(),
                    session.Buffers(), session.Leases(),  session.Status()};
  for (MeterInfo& meter : session.Meters()) snapshot.loops.push_back({std::move(meter)});
  for (StreamInfo& stream : session.Streams()) snapshot.feeds.push_back({std::move(stream)});
  snapshot.time = Clock::now();
  return snapshot;
}

void AddRates(const Snapshot& earlier, Snapshot& later) {
  std::map<std::pair<std::string, std::string>, MeterInfo> before;
  for (const Loop& loop : earlier.loops)
    before[{loop.totals.tenant, loop.totals.name}] = loop.totals;
  const double seconds = std::chrono::duration<double>(later.time - earlier.time).count();
  for (Loop& loop : later.loops) {
    loop.recent = Subtract(loop.totals, before[{loop.totals.tenant, loop.totals.name}], seconds);
  }
  std::map<std::string, uint64_t> written;
  for (const Feed& feed : earlier.feeds) written[feed.info.name] = feed.info.frames_written;
  for (Feed& feed : later.feeds) {
    if (const uint64_t then = written[feed.info.name]; then <= feed.info.frames_written)
      feed.written_per_second = static_cast<double>(feed.info.frames_written - then) / seconds;
  }
}

}  // namespace barlease::cli::top
