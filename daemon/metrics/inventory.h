// The gauges: who holds what, and what is used against its limit. docs/metrics.md lists them.

#pragma once

#include <prometheus/collectable.h>

#include <future>
#include <map>
#include <mutex>
#include <string>

#include "daemon/core/broker.h"
#include "daemon/metrics/metrics.h"
#include "daemon/os/workers.h"

namespace barlease::metrics {

class InventoryCollector final : public prometheus::Collectable {
 public:
  InventoryCollector(core::Broker& broker, std::function<Health()> health)
      : broker_(broker), health_(std::move(health)) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

  // What only a device's driver knows.
  struct Reading {
    std::optional<core::DeviceUsage> usage;
    std::optional<double> energy_joules;
  };

 private:
  struct Probe {
    // Valid while the driver is being asked.
    std::future<Reading> pending;
    Reading last;
  };

  // A scrape waits only briefly for drivers. One that is slow gives its last reading, and one that
  // still has not answered the scrape before gives none.
  std::map<std::string, Reading> ReadDevices(const core::Inventory& inventory) const;

  core::Broker& broker_;
  const std::function<Health()> health_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, Probe> probes_;
  mutable os::Workers workers_{64};
};

}  // namespace barlease::metrics
