#pragma once

#include <memory>
#include <vector>

#include "daemon/core/broker.h"
#include "daemon/shim/shim.h"
#include "daemon/state/descriptor_store.h"

namespace barlease {

using Devices = std::vector<std::shared_ptr<core::Device>>;

// The devices that this broker serves. One thread at a time may use it.
class DeviceList {
 public:
  // Takes the GPUs that were found, and adds `host` and the devices that the stored state needs.
  DeviceList(Devices gpus, const core::Changes& stored, state::DescriptorStore& store,
             shim::Shim& shim);

  const Devices& all() const { return devices_; }
  size_t gpu_count() const { return gpu_count_; }
  // Whether the stored state has buffers on a GPU that is not there just now.
  bool has_absent_gpus() const { return has_absent_gpus_; }

  // Gives the broker the `pci` devices that the policy names for the first time.
  void AddNamedIn(const core::Policy& policy, core::Broker& broker);
  // Returns once every device has stopped.
  void StopAll();

 private:
  bool Has(const std::string& selector) const;
  // Returns false unless `name` is that of a `pci` device which is not in the list yet.
  bool AddPciDevice(const std::string& name);

  shim::Shim& shim_;
  Devices devices_;
  size_t gpu_count_;
  bool has_absent_gpus_ = false;
};

}  // namespace barlease
