// What a broker checks and reports about the state that it takes up, and that it leaves.

#pragma once

#include <string>

#include "daemon/core/calls.h"
#include "daemon/shim/shim.h"
#include "daemon/state/descriptor_store.h"
#include "daemon/state/file_journal.h"

namespace barlease {

// Returns the stored state. If that is lost, a peer may be writing anywhere in a `pci` device, so
// this first drains the ones that the policy names.
core::Changes LoadState(state::FileJournal& journal, const core::Policy& policy);

// Fails if the state has views in a shim that this broker cannot see. They would seem to be closed.
absl::Status CheckShimIsKept(const core::Changes& stored, shim::Shim& shim);

void ReportRestart(const std::string& socket, const state::FileJournal& journal,
                   const state::DescriptorStore& store, const core::Restored& restored);
void ReportStop(const std::string& socket, const core::Census& left);

}  // namespace barlease
