#include "daemon/metrics/meters.h"

#include <fcntl.h>
#include <prometheus/metric_family.h>
#include <sys/stat.h>

#include <limits>

#include "daemon/core/limits.h"
#include "daemon/core/names.h"
#include "daemon/os/system_error.h"

namespace barlease::metrics {
namespace {

using Totals = std::array<double, kMeterWords>;

// No load from such a file can fault or hang: it cannot shrink, and it is too small to be of huge
// pages, which can run out.
absl::StatusOr<ino_t> CheckMeterFile(const UniqueFd& file) {
  constexpr int kNeeded = F_SEAL_SHRINK | F_SEAL_GROW;
  // The seals are read first, because that asks no file system.
  const int seals = fcntl(file.get(), F_GET_SEALS);
  struct stat status{};
  if (seals >= 0 && (seals & kNeeded) == kNeeded && fstat(file.get(), &status) == 0 &&
      status.st_size == kMeterPageBytes) {
    return status.st_ino;
  }
  return core::Error(Reason::kBadRequest,
                     "`register_meter` needs a memfd of %d bytes, sealed against shrinking and "
                     "growing; see descriptors.proto",
                     kMeterPageBytes);
}

prometheus::ClientMetric::Histogram LatenciesOf(const Totals& totals) {
  prometheus::ClientMetric::Histogram histogram;
  double count = 0;
  for (size_t bucket = 0; bucket < kMeterBuckets; ++bucket) {
    count = std::min(count + totals[kMeterFirstBucket + bucket], 0x1p63);
    histogram.sample_count = static_cast<uint64_t>(count);
    histogram.bucket.push_back(
        {histogram.sample_count, bucket + 1 < kMeterBuckets
                                     ? static_cast<double>(MeterBucketBound(bucket)) / 1e9
                                     : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = totals[kMeterLatencySumNs] / 1e9;
  return histogram;
}

}  // namespace

uint64_t Meters::Page::Load(size_t word) const {
  return __atomic_load_n(reinterpret_cast<const uint64_t*>(memory.data()) + word, __ATOMIC_ACQUIRE);
}

void Meters::Look(Tenant& tenant) {
  const auto time = std::chrono::steady_clock::now();
  std::erase_if(tenant.pages, [&](Page& page) {
    // This is read before the counts, so that the last counts are not missed.
    const bool ended = page.Load(kMeterClosed) != 0 || !page.session_open();
    for (size_t word = 0; word < kMeterWords; ++word) {
      const uint64_t now = std::max(page.Load(word), page.seen[word]);
      page.series->totals[word] += static_cast<double>(now - std::exchange(page.seen[word], now));
    }
    page.series->last_used = time;
    if (ended) --page.series->pages;
    return ended;
  });
}

absl::Status Meters::MakeRoom(Tenant& tenant, const std::string& name) const {
  if (tenant.pages.size() >= core::limits::kMetersPerTenant) {
    return core::Error(Reason::kLimitExceeded,
                       "the tenant has %d meters, which is the limit; close one",
                       tenant.pages.size());
  }
  if (tenant.series.contains(name) || tenant.series.size() < core::limits::kMeterNamesPerTenant) {
    return absl::OkStatus();
  }
  const auto oldest = std::ranges::min_element(tenant.series, {}, [](const auto& entry) {
    return std::pair(entry.second.pages, entry.second.last_used);
  });
  if (oldest->second.pages != 0 ||
      std::chrono::steady_clock::now() - oldest->second.last_used < name_rest_) {
    return core::Error(Reason::kLimitExceeded,
                       "the tenant has had meters of %d names in the last %d minutes, which is the "
                       "limit; use one of those names again, not one for each run",
                       tenant.series.size(), name_rest_.count());
  }
  tenant.series.erase(oldest);
  return absl::OkStatus();
}

absl::Status Meters::Add(const std::string& tenant_name, const std::string& name,
                         const UniqueFd& file, std::function<bool()> session_open) {
  RETURN_IF_ERROR(core::CheckName("meter", name));
  ASSIGN_OR_RETURN(const ino_t inode, CheckMeterFile(file));
  Page page{Mapping(file.get(), 0, kMeterPageBytes, /*writable=*/false), inode,
            std::move(session_open)};
  if (!page.memory) return os::SystemError("map a meter's page");
  // What an earlier broker has reported must not seem to happen now.
  for (size_t word = 0; word < kMeterWords; ++word) page.seen[word] = page.Load(word);

  const std::lock_guard lock(mutex_);
  Tenant& tenant = tenants_[tenant_name];
  Look(tenant);
  if (std::ranges::count(tenant.pages, inode, &Page::inode) != 0) return absl::OkStatus();
  RETURN_IF_ERROR(MakeRoom(tenant, name));
  page.series = &tenant.series[name];
  ++page.series->pages;
  tenant.pages.push_back(std::move(page));
  return absl::OkStatus();
}

void Meters::Sweep() {
  const std::lock_guard lock(mutex_);
  for (auto& [name, tenant] : tenants_) Look(tenant);
}

std::vector<MeterReading> Meters::List(const std::optional<std::string>& only_tenant) const {
  std::vector<MeterReading> readings;
  const std::lock_guard lock(mutex_);
  for (auto& [tenant_name, tenant] : tenants_) {
    if (only_tenant && tenant_name != *only_tenant) continue;
    Look(tenant);
    for (const auto& [name, series] : tenant.series) {
      MeterReading& reading = readings.emplace_back(MeterReading{tenant_name, name, series.pages});
      std::ranges::transform(series.totals, reading.totals.begin(), [](double total) {
        return total < 0x1p63 ? static_cast<uint64_t>(total) : uint64_t{INT64_MAX};
      });
    }
  }
  return readings;
}

std::vector<prometheus::MetricFamily> Meters::Collect() const {
  using prometheus::MetricType;
  // The counters first, in the order of their words.
  std::vector<prometheus::MetricFamily> families = {
      {"barlease_meter_frames_written_total", "Frames that a loop wrote.", MetricType::Counter},
      {"barlease_meter_frames_read_total", "Frames that a loop read.", MetricType::Counter},
      {"barlease_meter_frames_dropped_total", "Frames that were overwritten unread.",
       MetricType::Counter},
      {"barlease_meter_missed_deadlines_total",
       "Waits that timed out, and latencies above the meter's deadline.", MetricType::Counter},
      {"barlease_meter_latency_seconds", "A loop's latency, as its holder reports it.",
       MetricType::Histogram},
      {"barlease_meters", "Open meters of this name.", MetricType::Gauge}};
  const std::lock_guard lock(mutex_);
  for (auto& [tenant_name, tenant] : tenants_) {
    Look(tenant);
    for (const auto& [name, series] : tenant.series) {
      const prometheus::ClientMetric labelled{.label = {{"tenant", tenant_name}, {"meter", name}}};
      const auto add = [&](size_t family) -> auto& {
        return families[family].metric.emplace_back(labelled);
      };
      for (size_t word = 0; word <= kMeterMissedDeadlines; ++word) {
        add(word).counter.value = series.totals[word];
      }
      add(kMeterMissedDeadlines + 1).histogram = LatenciesOf(series.totals);
      add(kMeterMissedDeadlines + 2).gauge.value = static_cast<double>(series.pages);
    }
  }
  return families;
}

}  // namespace barlease::metrics
