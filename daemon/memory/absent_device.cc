#include "daemon/memory/absent_device.h"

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

}  // namespace

core::DeviceIdentity AbsentDevice::Identify() const {
  return {pci_address_, DeviceKind::kCuda, "a GPU that has gone", "", pci_address_};
}

absl::StatusOr<core::DeviceTraits> AbsentDevice::Start(
    std::function<void(std::string)> /*on_fault*/) {
  return Absent();
}

absl::StatusOr<std::shared_ptr<core::Memory>> AbsentDevice::Allocate(core::BufferId /*id*/,
                                                                     uint64_t /*footprint*/) {
  return Absent();
}

std::shared_ptr<core::Memory> AbsentDevice::RestoreMemory(core::BufferId id, uint64_t /*footprint*/,
                                                          uint64_t /*placement*/) {
  return Kept::Claim(store_, janitor_, state::BufferKey(id));
}

absl::StatusOr<core::DeviceUsage> AbsentDevice::Usage() { return Absent(); }

}  // namespace barlease::memory
