// Opening, draining and losing devices.

#include <absl/strings/str_cat.h>

#include "common/text/text.h"
#include "daemon/core/broker.h"

namespace barlease::core {

void Broker::AddDevice(std::shared_ptr<Device> device) {
  const std::lock_guard lock(mutex_);
  DeviceEntry& entry = ledger_.devices.emplace_back();
  entry.identity = device->Identify();
  entry.device = std::move(device);
}

absl::StatusOr<std::vector<DeviceInfo>> Broker::ListDevices(const Caller& caller) {
  Transaction transaction(*this);
  ASSIGN_OR_RETURN(const Tenant* tenant, ledger_.policy.Authenticate(caller));
  std::vector<DeviceEntry*> visible;
  for (DeviceEntry& device : ledger_.devices) {
    if (device.VisibleTo(*tenant)) visible.push_back(&device);
  }
  std::vector<DeviceInfo> infos;
  for (const DeviceEntry* device : visible) {
    DeviceInfo& info = infos.emplace_back(device->Describe());
    info.mps = ledger_.policy.WantsMps(info.identity);
    if (info.state != DeviceState::kReady || info.identity.kind == DeviceKind::kHost) continue;
    const auto usage = transaction.Unlocked([&] { return device->device->Usage(); });
    if (usage.ok()) {
      info.usage = *usage;
    } else {
      info.problem = absl::StrCat("its use is unknown: ", usage.status().message());
    }
  }
  return infos;
}

absl::StatusOr<DeviceEntry*> Broker::FindGpuForAdmin(const Caller& caller,
                                                     const std::string& selector,
                                                     const char* action) {
  ASSIGN_OR_RETURN(const Tenant* admin, AuthenticateAdmin(caller, action));
  for (DeviceEntry& device : ledger_.devices) {
    if (!device.identity.Matches(selector) || !device.VisibleTo(*admin)) continue;
    if (device.identity.kind == DeviceKind::kHost) {
      return Error(Reason::kBadRequest, "host memory is always there; name a GPU or a pci device");
    }
    if (device.switching) {
      return Error(Reason::kWrongState, "%s is just being opened or closed; ask again in a moment",
                   device.identity.name);
    }
    return &device;
  }
  return Error(Reason::kDeviceNotFound, "there is no device %s; see `barlease devices`",
               text::Quote(selector));
}

absl::StatusOr<DeviceInfo> Broker::DrainDevice(const Caller& caller, const std::string& selector,
                                               std::optional<Duration> grace) {
  const Transaction transaction(*this);
  ASSIGN_OR_RETURN(DeviceEntry * device, FindGpuForAdmin(caller, selector, "drain a device"));
  ledger_.drained.insert(device->key());
  ledger_.TouchDevices();
  if (device->state != DeviceState::kDrained) SetDeviceState(*device, DeviceState::kDraining);
  ClearDevice(*device, EndCause::kDeviceDrained, grace.value_or(ledger_.policy.grace_period));
  return device->Describe();
}

absl::StatusOr<DeviceInfo> Broker::ResumeDevice(const Caller& caller, const std::string& selector) {
  Transaction transaction(*this);
  ASSIGN_OR_RETURN(DeviceEntry * device, FindGpuForAdmin(caller, selector, "resume a device"));
  if (!device->wanted) {
    return Error(Reason::kWrongState, "no tenant may use %s; add it to one's `devices` and reload",
                 device->identity.name);
  }
  ledger_.drained.erase(device->key());
  ledger_.TouchDevices();
  if (device->state != DeviceState::kReady) StartDevice(transaction, *device);
  RETURN_IF_ERROR(device->CheckReady());
  CreateDeclaredBuffers(transaction);
  return device->Describe();
}

void Broker::StartDevice(Transaction& transaction, DeviceEntry& device) {
  device.early_fault.reset();
  const auto on_fault = [this, &device](std::string problem) {
    const Transaction fault(*this);
    if (device.switching) device.early_fault = problem;
    FailDevice(device, std::move(problem));
  };
  device.switching = true;
  const auto traits = transaction.Unlocked([&] { return device.device->Start(on_fault); });
  device.switching = false;
  device.open = traits.ok();
  if (!traits.ok()) {
    SetDeviceState(device, DeviceState::kFailed, std::string(traits.status().message()));
    return;
  }
  if (device.early_fault) {
    SetDeviceState(device, DeviceState::kFailed, *device.early_fault);
    return;
  }
  device.traits = *traits;
  if (!traits->uuid.empty()) device.identity.uuid = traits->uuid;
  SetDeviceState(device, DeviceState::kReady);
}

void Broker::FailDevice(DeviceEntry& device, std::string problem) {
  if (device.state != DeviceState::kReady) return;
  SetDeviceState(device, DeviceState::kFailed, std::move(problem));
  ClearDevice(device, EndCause::kDeviceFailed, Duration::zero());
}

bool Broker::HasDeviceMemory() {
  const std::lock_guard lock(mutex_);
  return std::any_of(ledger_.devices.begin(), ledger_.devices.end(),
                     [](const DeviceEntry& device) { return device.HasDeviceMemory(); });
}

void Broker::FailDevicesWithMemory(const std::string& problem) {
  const Transaction transaction(*this);
  for (DeviceEntry& device : ledger_.devices) {
    if (device.HasDeviceMemory()) FailDevice(device, problem);
  }
}

void Broker::ClearDevice(DeviceEntry& device, EndCause cause, Duration grace) {
  ForEach(ledger_.buffers, [&](Buffer& buffer) {
    if (buffer.device == &device) ledger_.DeleteBuffer(buffer, cause, grace);
  });
}

void Broker::StopIdleDevices() {
  for (DeviceEntry& device : ledger_.devices) {
    if (device.switching || device.memory.total.used() != 0) continue;
    const bool due = device.state == DeviceState::kDraining ||
                     (device.open && (device.state == DeviceState::kFailed || !device.wanted));
    if (!due) continue;
    if (device.state == DeviceState::kReady) SetDeviceState(device, DeviceState::kDraining);
    device.switching = true;
    ledger_.outbox.emplace_back([this, &device] {
      device.device->Stop([this, &device] {
        const Transaction transaction(*this);
        device.switching = false;
        device.open = false;
        if (device.state == DeviceState::kDraining) SetDeviceState(device, DeviceState::kDrained);
      });
    });
  }
}

void Broker::SetDeviceState(DeviceEntry& device, DeviceState state, std::string problem) {
  device.state = state;
  device.problem = std::move(problem);
  ledger_.watchers.Publish(device);
}

}  // namespace barlease::core
