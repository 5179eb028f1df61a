// Tells whether a descriptor that was given away is still open, or mapped, anywhere.
//
// An epoll set holds no reference to its members and drops one just when its last descriptor and
// mapping are gone. Nothing announces that, so we read the set's fdinfo, which costs 2 us for each
// member. Windows are spread over a fixed number of sets to keep both that and the store small.

#pragma once

#include <memory>
#include <vector>

#include "daemon/core/types.h"
#include "daemon/state/descriptor_store.h"

namespace barlease::memory {

// Thread-safe.
class WindowWatch {
 public:
  // Takes up the last broker's sets, or makes and stores new ones.
  static absl::StatusOr<std::shared_ptr<WindowWatch>> Create(state::DescriptorStore& store);

  absl::Status Add(core::HandleId id, int fd);
  // True when in doubt.
  bool IsOpen(core::HandleId id) const;

 private:
  // Part of the stored state, since it says which set has a window.
  static constexpr size_t kSets = 64;
  int SetOf(core::HandleId id) const { return sets_[core::Raw(id) % kSets].fd(); }

  std::vector<state::DescriptorStore::Entry> sets_;
};

}  // namespace barlease::memory
