#include "daemon/metrics/metrics.h"

#include <absl/strings/numbers.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "barlease/v1/errors.pb.h"
#include "common/text/text.h"
#include "daemon/metrics/inventory.h"
#include "daemon/metrics/meters.h"

namespace barlease::metrics {
namespace {

using prometheus::Histogram;

const Histogram::BucketBoundaries& CallBuckets() {
  static const auto& buckets = *new Histogram::BucketBoundaries{
      5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 1e-2, 0.1, 1, 10};
  return buckets;
}

const Histogram::BucketBoundaries& WaitBuckets() {
  static const auto& buckets = *new Histogram::BucketBoundaries{
      1e-4, 1e-3, 2.5e-3, 1e-2, 2.5e-2, 0.1, 0.25, 1, 2.5, 10, 60, 600};
  return buckets;
}

double Seconds(core::Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

struct Metrics::State {
  using Histograms = prometheus::Family<Histogram>;

  Histograms& Family(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }
  // All are there from the start, so that a rate shows the first of each.
  template <class... Word>
  static std::array<Histogram*, sizeof...(Word)> ByLabel(Histograms& family,
                                                         const Histogram::BucketBoundaries& buckets,
                                                         const char* label, Word... words) {
    return {&family.Add({{label, words}}, buckets)...};
  }

  std::shared_ptr<InventoryCollector> inventory;
  std::shared_ptr<Meters> meters = std::make_shared<Meters>();
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Histograms& calls = Family("barlease_rpc_duration_seconds",
                             "Time that a call spent in the broker, waiting for a range included.");
  // In the order of View.
  std::array<Histogram*, 4> maps =
      ByLabel(Family("barlease_map_duration_seconds", "Time to make a view."), CallBuckets(),
              "view", "cpu", "gpu", "peer", "dma_buf");
  Histogram& unmaps =
      Family("barlease_unmap_duration_seconds", "Time to take back a view or a lease.")
          .Add({}, CallBuckets());
  std::array<Histogram*, 2> waits =
      ByLabel(Family("barlease_wait_duration_seconds", "Time that a request stood in line."),
              WaitBuckets(), "outcome", "granted", "refused");
  std::array<Histogram*, 2> revocations =
      ByLabel(Family("barlease_revocation_duration_seconds",
                     "Time from telling a holder until its lease ended or was quarantined."),
              WaitBuckets(), "outcome", "ended", "quarantined");
  prometheus::Family<prometheus::Counter>& refusals = prometheus::BuildCounter()
                                                          .Name("barlease_refusals_total")
                                                          .Help("Calls that failed, by reason.")
                                                          .Register(*registry);
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  for (int reason = 1; reason <= v1::ErrorReason_MAX; ++reason) {
    state_->refusals.Add(
        {{"reason", v1::ErrorReason_Name(reason).substr(sizeof "ERROR_REASON_" - 1)}});
  }
}

Metrics::~Metrics() = default;

absl::Status Metrics::Listen(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string::npos ||
      address.find_first_of("/, ") != std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX) {
    return core::Error(Reason::kBadRequest,
                       "--metrics %s is no HOST:PORT; write it like %s, or as off",
                       text::Quote(address), kDefaultAddress);
  }
  try {
    // A connection that says nothing holds a thread until the time-out.
    state_->exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", address, "num_threads", "8", "request_timeout_ms", "2000"});
  } catch (const std::exception&) {
    return core::Error(Reason::kSystemError,
                       "cannot serve metrics on %s, which is taken or not this host's; choose "
                       "another with --metrics HOST:PORT, or pass --metrics off",
                       address);
  }
  return absl::OkStatus();
}

void Metrics::Expose(core::Broker& broker, std::function<Health()> health) {
  if (!state_->exposer) return;
  state_->exposer->RegisterCollectable(state_->registry);
  state_->inventory = std::make_shared<InventoryCollector>(broker, std::move(health));
  state_->exposer->RegisterCollectable(state_->inventory);
  state_->exposer->RegisterCollectable(state_->meters);
}

void Metrics::Withdraw() {
  state_->exposer.reset();
  state_->inventory.reset();
}

Meters& Metrics::meters() { return *state_->meters; }

void Metrics::RecordCall(const char* method, const std::string& reason, core::Duration duration) {
  state_->calls.Add({{"method", method}}, CallBuckets()).Observe(Seconds(duration));
  const std::string_view name = method;
  if (!reason.empty()) {
    state_->refusals.Add({{"reason", reason}}).Increment();
  } else if (name == "UnmapLease" || name == "ReleaseLease") {
    state_->unmaps.Observe(Seconds(duration));
  } else if (name == "GetBusAddress") {
    RecordMap(View::kPeer, duration);
  }
}

void Metrics::RecordMap(View view, core::Duration duration) {
  state_->maps.at(core::Raw(view) - 1)->Observe(Seconds(duration));
}

void Metrics::Record(core::Span span, core::Duration duration) {
  using enum core::Span;
  auto& outcomes =
      span == kWaitGranted || span == kWaitRefused ? state_->waits : state_->revocations;
  outcomes.at(span == kWaitGranted || span == kRevocationEnded ? 0 : 1)->Observe(Seconds(duration));
}

}  // namespace barlease::metrics
