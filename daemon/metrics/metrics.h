#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>
#include <string>

#include "daemon/core/broker.h"

namespace barlease::metrics {

inline constexpr const char* kDefaultAddress = "127.0.0.1:9747";

class Meters;

// How the broker itself stands. A problem is empty while there is none.
struct Health {
  std::string config_problem;
  std::string keeper_problem;
  uint64_t dropped_log_lines = 0;
};

// Returns the collector of the gauges, which is in inventory.cc.
std::shared_ptr<prometheus::Collectable> MakeInventory(core::Broker& broker,
                                                       std::function<Health()> health);

// Serves the Prometheus metrics. The only text of a caller that gets into a label is the checked
// name of a meter or a stream. It is thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // At "HOST:PORT".
  absl::Status Listen(const std::string& address);
  // If it listens, serves /metrics until Withdraw, which must come before the broker's end.
  void Expose(core::Broker& broker, std::function<Health()> health);
  void Withdraw();
  // `reason` is empty for a call that succeeded.
  void RecordCall(const char* method, const std::string& reason, core::Duration duration);
  void RecordMap(View view, core::Duration duration);
  void Record(core::Span span, core::Duration duration);
  Meters& meters();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace barlease::metrics
