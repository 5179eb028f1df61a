#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/core/errors.h"
#include "daemon/core/messages.h"

namespace barlease::metrics {

inline constexpr const char* kDefaultAddress = "127.0.0.1:9747";

// Prometheus metrics. No label holds a caller's text. Thread-safe.
class Metrics {
 public:
  explicit Metrics(std::function<core::Census()> take_census);
  ~Metrics();

  // Serves /metrics at "HOST:PORT".
  absl::Status Expose(const std::string& address);
  // `reason` is empty for a call that succeeded.
  void RecordCall(const char* method, const std::string& reason, core::Duration duration);

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace barlease::metrics
