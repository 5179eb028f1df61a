// The three kinds of access that a lease gives out. Each can outlast the holder's right, and each
// needs its own proof that it has stopped. They change only by the events that are named here.

#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "daemon/core/peers.h"
#include "daemon/core/types.h"

namespace barlease::core {

struct WindowRecord {
  HandleId id{};
  View view = View::kCpu;
  uint64_t aperture_bytes = 0;
  bool revocable = false;
  // The device does not watch this window. It is open until its holder says otherwise, or exits.
  bool on_holders_word = false;
  // The holder may have given its pages to VFIO, which keeps them when the window closes. So the
  // window counts as open at least until its holder says otherwise, or exits.
  bool awaits_word = false;
  bool operator==(const WindowRecord&) const = default;
};

// Descriptors that were handed out, and may still be open or mapped in some process.
class Windows {
 public:
  const std::vector<WindowRecord>& list() const { return list_; }
  bool Has(View view) const { return std::ranges::count(list_, view, &WindowRecord::view) != 0; }
  bool AnyRevocable() const { return std::ranges::any_of(list_, &WindowRecord::revocable); }
  bool AwaitWord() const { return std::ranges::any_of(list_, &WindowRecord::awaits_word); }
  bool AllRevocable() const { return std::ranges::all_of(list_, &WindowRecord::revocable); }
  bool operator==(const Windows&) const = default;

  void Opened(WindowRecord window) { list_.push_back(window); }
  void Closed(HandleId id) { list_.erase(std::ranges::find(list_, id, &WindowRecord::id)); }
  // The holder has said that it has unmapped the view.
  void WordGiven(View view) {
    for (WindowRecord& window : list_) window.awaits_word &= window.view != view;
  }
  // A window that is still open after its cut needs a proof, like any other.
  void CutFinished() {
    for (WindowRecord& window : list_) window.revocable = false;
  }

 private:
  std::vector<WindowRecord> list_;
};

// A device pointer in the holder's CUDA context. The broker can neither see it nor take it back.
class GpuAccess {
 public:
  bool held() const { return held_; }
  bool operator==(const GpuAccess&) const = default;

  void HandedOut() { held_ = true; }
  void GivenBack() { held_ = false; }
  void HolderExited() { held_ = false; }

 private:
  bool held_ = false;
};

struct AnchorRecord {
  HandleId id{};
  uint64_t aperture_bytes = 0;
  // These cover the lease's whole pages.
  std::vector<Extent> extents;
  bool operator==(const AnchorRecord&) const = default;
};

// A peer view that is being made.
struct Attaching {
  HandleId id{};
  bool through_vfio = false;
  bool operator==(const Attaching&) const = default;
};

// The addresses that a lease has given out, and whether a peer may still use them.
class Dma {
 public:
  struct Facts {
    // A peer may have an address that cannot be cut off. While this is set, the range is not free.
    bool may_run = false;
    // The anchor keeps the physical addresses valid.
    std::optional<AnchorRecord> anchor;
    std::optional<PeerRecord> view;
    std::optional<Attaching> attaching;
    // The holder has said that its peer is stopped, so the bus addresses may be used again.
    bool released_on_purpose = false;
    bool operator==(const Facts&) const = default;
  };

  Dma() = default;
  // Takes up the facts from the state file.
  explicit Dma(Facts facts) : facts_(std::move(facts)) {}

  const Facts* operator->() const { return &facts_; }
  // Whether a peer may have been programmed with the lease's addresses, and can still reach them.
  bool AddressIsOut() const { return facts_.may_run || facts_.view || facts_.attaching; }
  // A revocable view is cut at once. Any other view keeps its addresses until the peer has stopped.
  bool ViewMayBeCut() const { return facts_.view && (facts_.view->revocable() || !facts_.may_run); }
  bool operator==(const Dma&) const = default;

  // After each of these events, a peer may run.

  void Anchored(AnchorRecord anchor) {
    facts_.anchor = std::move(anchor);
    facts_.may_run = true;
  }
  void ViewAttached(PeerRecord view) {
    facts_.may_run |= !view.revocable();
    facts_.view = std::move(view);
  }
  void ViewOutlastedCut() {
    facts_.view->why_quarantine = kCannotBeCut;
    facts_.may_run = true;
  }
  // The last broker died while it made the view. If that made a mapping in a VFIO container, nobody
  // knows where.
  void AttachInterrupted(bool left_in_shim) {
    facts_.may_run |= left_in_shim || facts_.attaching->through_vfio;
    facts_.attaching.reset();
  }
  // Returns the access of a lease that takes this one over. Its holder now has to stop the peer.
  Dma ForSuccessor() const {
    return Dma({.may_run = true, .anchor = facts_.anchor, .view = facts_.view});
  }

  // These two are the only proofs that the peer has stopped.

  void ReleasedOnPurpose() {
    facts_.may_run = false;
    facts_.released_on_purpose = true;
  }
  void PeerSeenStopped() { facts_.may_run = false; }

  // These events prove nothing about the peer.

  void AttachBegan(Attaching attaching) { facts_.attaching = attaching; }
  void AttachEnded() { facts_.attaching.reset(); }
  void ViewGone() { facts_.view.reset(); }
  void AnchorLost() { facts_.anchor.reset(); }

 private:
  Facts facts_;
};

}  // namespace barlease::core
