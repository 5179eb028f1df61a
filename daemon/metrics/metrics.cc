#include "daemon/metrics/metrics.h"

#include <absl/strings/numbers.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "common/text/text.h"
#include "daemon/metrics/meters.h"

namespace barlease::metrics {
namespace {

using prometheus::Histogram;

Histogram::BucketBoundaries CallBuckets() {
  return {5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 1e-2, 0.1, 1, 10};
}

Histogram::BucketBoundaries WaitBuckets() {
  return {1e-4, 1e-3, 2.5e-3, 1e-2, 2.5e-2, 0.1, 0.25, 1, 2.5, 10, 60, 600};
}

double Seconds(core::Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

struct Metrics::State {
  using Histograms = prometheus::Family<Histogram>;

  Histograms& Family(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Collectable> inventory;
  std::shared_ptr<Meters> meters = std::make_shared<Meters>();
  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Histograms& calls = Family("barlease_rpc_duration_seconds",
                             "Time that a call spent in the broker, waiting for a range included.");
  Histograms& maps = Family("barlease_map_duration_seconds", "Time to make a view.");
  Histogram& unmaps =
      Family("barlease_unmap_duration_seconds", "Time to take back a view or a lease.")
          .Add({}, CallBuckets());
  Histograms& waits =
      Family("barlease_wait_duration_seconds", "Time that a request stood in line.");
  Histograms& revocations =
      Family("barlease_revocation_duration_seconds",
             "Time from telling a holder until its lease ended or was quarantined.");
  const std::map<core::Span, Histogram&> spans = {
      {core::Span::kWaitGranted, waits.Add({{"outcome", "granted"}}, WaitBuckets())},
      {core::Span::kWaitRefused, waits.Add({{"outcome", "refused"}}, WaitBuckets())},
      {core::Span::kRevocationEnded, revocations.Add({{"outcome", "ended"}}, WaitBuckets())},
      {core::Span::kRevocationQuarantined,
       revocations.Add({{"outcome", "quarantined"}}, WaitBuckets())}};
  prometheus::Family<prometheus::Counter>& refusals = prometheus::BuildCounter()
                                                          .Name("barlease_refusals_total")
                                                          .Help("Calls that failed, by reason.")
                                                          .Register(*registry);
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  // Every series is there from the start, so that a rate shows its first event.
  for (const View view : {View::kCpu, View::kGpu, View::kPeer, View::kDmaBuf})
    state_->maps.Add({{"view", WordFor(view)}}, CallBuckets());
  for (const char* word : kWords<Reason>) {
    if (ValueNamed<Reason>(word) != Reason{}) state_->refusals.Add({{"reason", word}});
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
  state_->inventory = MakeInventory(broker, std::move(health));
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
  state_->maps.Add({{"view", WordFor(view)}}, CallBuckets()).Observe(Seconds(duration));
}

void Metrics::Record(core::Span span, core::Duration duration) {
  state_->spans.at(span).Observe(Seconds(duration));
}

}  // namespace barlease::metrics
