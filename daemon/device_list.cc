#include "daemon/device_list.h"

#include <algorithm>
#include <future>

#include "daemon/memory/absent_device.h"
#include "daemon/memory/dma_buf/dma_buf_device.h"
#include "daemon/memory/host/host_device.h"
#include "daemon/memory/pci/pci_device.h"
#include "daemon/os/log.h"
#include "daemon/state/store_keys.h"

namespace barlease {

DeviceList::DeviceList(Devices gpus, const core::Changes& stored, state::DescriptorStore& store,
                       shim::Shim& shim)
    : shim_(shim), devices_(std::move(gpus)), gpu_count_(devices_.size()) {
  devices_.push_back(std::make_shared<memory::HostDevice>(store));
  devices_.push_back(std::make_shared<memory::DmaBufDevice>(store));
  // Only the state file says which ranges of a `pci` device are safe to use, so a device that it
  // mentions is kept even if the config no longer names it.
  std::set<std::string> keys = stored.drained;
  for (const auto& [id, buffer] : stored.buffers) keys.insert(buffer->device_key);
  for (const std::string& key : keys) AddPciDevice(key);

  for (const auto& [id, buffer] : stored.buffers) {
    if (Has(buffer->device_key) || !store.Has(state::BufferKey(id))) continue;
    devices_.push_back(memory::MakeAbsentDevice(buffer->device_key, store));
    has_absent_gpus_ = true;
  }
}

void DeviceList::AddNamedIn(const core::Policy& policy, core::Broker& broker) {
  for (const std::string& selector : policy.NamedDevices()) {
    if (AddPciDevice(selector)) broker.AddDevice(devices_.back());
    if (!Has(selector))
      log::Warn("the config names the device %s, which this host lacks", selector);
  }
}

void DeviceList::StopAll() {
  std::vector<std::future<void>> stopped;
  for (const auto& device : devices_) {
    const auto promise = std::make_shared<std::promise<void>>();
    stopped.push_back(promise->get_future());
    device->Stop([promise] { promise->set_value(); });
  }
  for (const std::future<void>& future : stopped) future.wait();
}

bool DeviceList::Has(const std::string& selector) const {
  return std::ranges::any_of(
      devices_, [&](const auto& device) { return device->Identify().Matches(selector); });
}

bool DeviceList::AddPciDevice(const std::string& name) {
  const std::optional<core::BarName> bar = core::BarName::Parse(name);
  if (!bar || Has(name)) return false;
  devices_.push_back(std::make_shared<memory::PciDevice>(*bar, shim_));
  return true;
}

}  // namespace barlease
