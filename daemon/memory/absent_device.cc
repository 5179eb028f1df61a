#include "daemon/memory/absent_device.h"

#include "daemon/os/workers.h"
#include "daemon/state/store_keys.h"

namespace barlease::memory {
namespace {

using Entry = state::DescriptorStore::Entry;

absl::Status Absent() {
  return core::Error(Reason::kDeviceUnavailable,
                     "it has buffers, but the NVIDIA driver does not list it; see nvidia-smi, and "
                     "then restart the broker");
}

// A stored descriptor, of a buffer or of an anchor, that is only kept.
class Kept final : public core::Memory, public core::Anchor {
 public:
  static std::shared_ptr<Kept> Claim(state::DescriptorStore& store, os::Workers& janitor,
                                     const std::string& key) {
    std::optional<Entry> entry = store.Claim(key);
    return entry ? std::make_shared<Kept>(store, janitor, *std::move(entry)) : nullptr;
  }
  Kept(state::DescriptorStore& store, os::Workers& janitor, Entry entry)
      : store_(store), janitor_(janitor), entry_(std::move(entry)) {}
  ~Kept() override { janitor_.Dispose(std::move(entry_)); }

  absl::StatusOr<core::Handout> OpenView(View /*view*/, core::Range /*pages*/, bool /*writable*/,
                                         core::HandleId /*id*/) override {
    return Absent();
  }
  bool WindowOpen(core::HandleId /*id*/) override { return true; }
  absl::StatusOr<core::Pinned> Pin(core::Range /*pages*/, core::HandleId /*id*/) override {
    return Absent();
  }
  absl::StatusOr<core::Exposed> Expose(core::Range /*pages*/, core::HandleId /*id*/) override {
    return Absent();
  }
  std::shared_ptr<core::Anchor> RestoreAnchor(core::HandleId id) override {
    return Claim(store_, janitor_, state::AnchorKey(id));
  }
  absl::StatusOr<UniqueFd> Share() override { return Absent(); }

 private:
  state::DescriptorStore& store_;
  os::Workers& janitor_;
  Entry entry_;
};

class AbsentDevice final : public core::Device {
 public:
  AbsentDevice(std::string pci_address, state::DescriptorStore& store)
      : pci_address_(std::move(pci_address)), store_(store) {}

  core::DeviceIdentity Identify() const override {
    return {pci_address_, DeviceKind::kCuda, "a GPU that has gone", "", pci_address_};
  }
  absl::StatusOr<core::DeviceTraits> Start(std::function<void(std::string)> /*on_fault*/) override {
    return Absent();
  }
  void Stop(std::function<void()> done) override { janitor_.Post(std::move(done)); }
  absl::StatusOr<std::shared_ptr<core::Memory>> Allocate(core::BufferId /*id*/,
                                                         uint64_t /*footprint*/) override {
    return Absent();
  }
  std::shared_ptr<core::Memory> RestoreMemory(core::BufferId id, uint64_t /*footprint*/,
                                              uint64_t /*placement*/) override {
    return Kept::Claim(store_, janitor_, state::BufferKey(id));
  }
  absl::StatusOr<core::DeviceUsage> Usage() override { return Absent(); }

 private:
  const std::string pci_address_;
  state::DescriptorStore& store_;
  os::Workers janitor_{1};
};

}  // namespace

std::shared_ptr<core::Device> MakeAbsentDevice(std::string pci_address,
                                               state::DescriptorStore& store) {
  return std::make_shared<AbsentDevice>(std::move(pci_address), store);
}

}  // namespace barlease::memory
