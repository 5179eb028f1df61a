// The pages in which clients count their loops' frames (barlease/meter_layout.h).
//
// A page is untrusted: its holder can write anything there at any time. So each word is loaded
// once a look, only rises are added to totals that we keep, and those are labelled with the
// holder's own tenant. Thread-safe.

#pragma once

#include <prometheus/collectable.h>

#include <array>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "barlease/meter_layout.h"
#include "common/posix/mapping.h"
#include "common/posix/unique_fd.h"
#include "daemon/core/errors.h"
#include "daemon/core/limits.h"

namespace barlease::metrics {

// The totals of one tenant's meters of one name.
struct MeterReading {
  std::string tenant;
  std::string name;
  size_t open_count = 0;
  // By MeterWord. Each fits a signed word too.
  std::array<uint64_t, kMeterWords> totals{};
};

class Meters final : public prometheus::Collectable {
 public:
  explicit Meters(std::chrono::minutes name_rest = core::limits::kMeterNameRest)
      : name_rest_(name_rest) {}

  // Counts what `file` gains from now on, until its holder closes it or `session_open` is false.
  // A page that is there already stays as it is.
  absl::Status Add(const std::string& tenant, const std::string& name, const UniqueFd& file,
                   std::function<bool()> session_open);
  // Lets go of the pages that have ended. Their totals stay.
  void Sweep();
  // Returns the meters of one tenant, or of all tenants if none is named.
  std::vector<MeterReading> List(const std::optional<std::string>& only_tenant) const;
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  struct Series {
    std::array<double, kMeterWords> totals{};
    size_t pages = 0;
    // When it was last seen to have a page.
    std::chrono::steady_clock::time_point last_used;
  };
  struct Page {
    Mapping memory;
    ino_t inode = 0;
    std::function<bool()> session_open;
    Series* series = nullptr;
    // The highest that each word has been.
    std::array<uint64_t, kMeterWords> seen{};

    uint64_t Load(size_t word) const;
  };
  struct Tenant {
    std::map<std::string, Series> series;
    std::list<Page> pages;
  };

  // Adds up what the tenant's pages have gained, and drops those that have ended.
  static void Look(Tenant& tenant);
  absl::Status MakeRoom(Tenant& tenant, const std::string& name) const;

  const std::chrono::minutes name_rest_;

  mutable std::mutex mutex_;
  mutable std::map<std::string, Tenant> tenants_;
};

}  // namespace barlease::metrics
