// A suspend switches off the GPU under the addresses and windows that are out, and the NVIDIA
// driver takes back only its own. So while a GPU or a `pci` device has buffers, the broker has
// logind block sleep. If the host sleeps all the same, those devices have failed.

#pragma once

#include <optional>

#include "daemon/core/broker.h"
#include "daemon/state/descriptor_store.h"

namespace barlease {

class SleepGuard {
 public:
  // Takes up what the last broker kept, so that the guard has no gap at a restart.
  explicit SleepGuard(state::DescriptorStore& store);

  // Slow. Call it once the devices are open, and then every second, from one thread at a time.
  void Round(core::Broker& broker);

 private:
  state::DescriptorStore& store_;
  // logind's lock, or any descriptor where there is none. Its note is `slept_`.
  std::optional<state::DescriptorStore::Entry> lock_;
  // For how many tenths of a second the host had slept at the last look.
  uint32_t slept_;
};

}  // namespace barlease
