#include "daemon/metrics/metrics.h"

#include <absl/strings/numbers.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "common/text.h"
#include "daemon/metrics/meters.h"

namespace barlease::metrics {
namespace {

class CensusCollector final : public prometheus::Collectable {
 public:
  explicit CensusCollector(std::function<core::Census()> take) : take_(std::move(take)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const core::Census census = take_();
    const auto sample = [](size_t value, const char* state = nullptr) {
      prometheus::ClientMetric metric;
      metric.gauge.value = static_cast<double>(value);
      if (state != nullptr) metric.label.push_back({"state", state});
      return metric;
    };
    constexpr auto kGauge = prometheus::MetricType::Gauge;
    return {
        {"barlease_buffers",
         "Buffers, with deleted ones that quarantines keep.",
         kGauge,
         {sample(census.buffers)}},
        {"barlease_sessions", "Open sessions.", kGauge, {sample(census.sessions)}},
        {"barlease_waiting_requests",
         "Requests that wait for a range.",
         kGauge,
         {sample(census.waiters)}},
        {"barlease_leases",
         "Leases by state.",
         kGauge,
         {sample(census.active_leases, "active"), sample(census.revoking_leases, "revoking"),
          sample(census.quarantined_leases, "quarantined")}},
    };
  }

 private:
  std::function<core::Census()> take_;
};

}  // namespace

struct Metrics::State {
  std::shared_ptr<prometheus::Collectable> census;
  std::shared_ptr<Meters> meters = std::make_shared<Meters>();
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Histogram>& durations =
      prometheus::BuildHistogram()
          .Name("barlease_rpc_duration_seconds")
          .Help("Time that a call spent in the broker, waiting for a range included.")
          .Register(*registry);
  prometheus::Family<prometheus::Counter>& refusals = prometheus::BuildCounter()
                                                          .Name("barlease_refusals_total")
                                                          .Help("Calls that failed, by reason.")
                                                          .Register(*registry);
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics(std::function<core::Census()> take_census) : state_(std::make_unique<State>()) {
  state_->census = std::make_shared<CensusCollector>(std::move(take_census));
}

Metrics::~Metrics() = default;

absl::Status Metrics::Expose(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX) {
    return core::Error(core::Reason::kBadRequest,
                       "--metrics %s is no HOST:PORT; write it like %s, or as off",
                       text::Quote(address), kDefaultAddress);
  }
  try {
    state_->exposer = std::make_unique<prometheus::Exposer>(address);
  } catch (const std::exception&) {
    return core::Error(core::Reason::kSystemError,
                       "cannot serve metrics on %s, which is taken or not this host's; choose "
                       "another with --metrics HOST:PORT, or pass --metrics off",
                       address);
  }
  state_->exposer->RegisterCollectable(state_->registry);
  state_->exposer->RegisterCollectable(state_->census);
  state_->exposer->RegisterCollectable(state_->meters);
  return absl::OkStatus();
}

Meters& Metrics::meters() { return *state_->meters; }

void Metrics::RecordCall(const char* method, const std::string& reason, core::Duration duration) {
  static const auto& buckets = *new prometheus::Histogram::BucketBoundaries{
      5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 1e-2, 0.1, 1, 10};
  state_->durations.Add({{"method", method}}, buckets)
      .Observe(std::chrono::duration<double>(duration).count());
  if (!reason.empty()) state_->refusals.Add({{"reason", reason}}).Increment();
}

}  // namespace barlease::metrics
