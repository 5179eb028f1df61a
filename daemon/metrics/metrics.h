#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/core/errors.h"
#include "daemon/core/messages.h"

namespace barlease::metrics {

inline constexpr const char* kDefaultAddress = "127.0.0.1:9747";

class Meters;

// Prometheus metrics. Of a caller's text, only a meter's checked name gets into a label.
// Thread-safe.
class Metrics {
 public:
  explicit Metrics(std::function<core::Census()> take_census);
  ~Metrics();

  // Serves /metrics at "HOST:PORT".
  absl::Status Expose(const std::string& address);
  // `reason` is empty for a call that succeeded.
  void RecordCall(const char* method, const std::string& reason, core::Duration duration);
  Meters& meters();

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace barlease::metrics
