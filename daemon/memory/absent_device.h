#pragma once

#include "daemon/core/device.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

// Stands in for a GPU that the stored state has buffers on, and the driver does not list. Peers may
// still be writing to them, so their memory, anchors and quarantines stay for a broker that finds
// the GPU again. It fails to start, and so gives nothing out.
std::shared_ptr<core::Device> MakeAbsentDevice(std::string pci_address,
                                               state::DescriptorStore& store);

}  // namespace barlease::memory
