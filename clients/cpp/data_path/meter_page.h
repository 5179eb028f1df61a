#pragma once

#include <array>
#include <map>
#include <memory>

#include "barlease/meter.h"
#include "clients/cpp/data_path/gpu_mapping.h"
#include "common/posix/mapping.h"
#include "common/posix/unique_fd.h"

namespace barlease {

struct __attribute__((visibility("hidden"))) Meter::Page {
  // Shared, as a registration may still be under way when the meter ends.
  std::shared_ptr<UniqueFd> file;
  Mapping mapping;
  std::map<int, std::unique_ptr<internal::GpuMapping>> on_gpus;
  // Takes the counts once the meter is closed.
  std::array<uint64_t, kMeterWords> discarded{};
  // Whatever the control plane keeps for as long as the meter lives.
  std::shared_ptr<const void> registration;
};

}  // namespace barlease
