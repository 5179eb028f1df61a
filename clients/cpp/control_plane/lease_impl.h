#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "barlease/lease.h"
#include "clients/cpp/control_plane/session_state.h"
#include "clients/cpp/data_path/gpu_mapping.h"
#include "clients/cpp/data_path/vfio_files.h"
#include "common/posix/mapping.h"

namespace barlease {

// Any thread may call the public functions.
class __attribute__((visibility("hidden"))) Lease::Impl {
 public:
  Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted,
       const LeaseSpec& spec, const Addressing& addressing);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  const std::shared_ptr<internal::LeaseStatus>& status() const { return status_; }
  const LeaseInfo& info() const { return *info_; }
  // Maps the views that the spec asks for, and gives its peer the range.
  void SetUp(const LeaseSpec& spec, const v1::AcquiredLease& acquired);
  // The caller gets the lease, and may give its addresses to a peer.
  void HandOver() { peer_may_know_ = true; }
  // The caller is not to get the lease after all.
  void TakeBack() { peer_may_know_ = false; }
  Window window() const;
  GpuView gpu_view() const;
  DmaBufView dma_buf() const;
  // With a `ticket` of zero, it asks the broker for one.
  void Map(View view, uint64_t ticket);
  void Unmap(View view);
  // Waits for the work on one stream of the GPU view's context, or on all. With no such view it
  // does nothing.
  void AwaitGpuWork(std::optional<cuda::Stream> stream);
  std::vector<BusExtent> BusExtents();
  std::vector<Extent> PhysicalExtents(const DmaLimits& limits);
  // Unless `patient`, a broker that is away gets the release later.
  LeaseState Release(bool on_purpose, bool patient);

 private:
  template <class Request>
  Request NewRequest() const {
    Request request;
    request.set_session_id(session_->id());
    request.set_lease_id(status_->granted.id);
    return request;
  }
  // Calls `redeem` with tickets for `view`, of which the first may be given, until it returns true.
  using Redeemer = std::function<bool(v1::RedeemTicketRequest&)>;
  void WithTicket(View view, uint64_t ticket, const Redeemer& redeem);
  // Sends `request` until the anchor that the response has a ticket for is in `anchor`.
  template <class Method, class Request>
  auto AskAddresses(Method method, const Request& request, UniqueFd& anchor);
  // As the broker takes it: with no length for one address.
  std::optional<BusExtent> AskedRange() const;
  void PassContainer(int container);
  void WarnOfStalls(uint32_t other_loops) const;
  bool TryMap(View view, v1::RedeemTicketRequest& request);
  void DropView(View view);
  // Tells the broker that `view` is not mapped in this process.
  void ReportUnmapped(View view, const internal::CallOptions& options);
  // Makes info() show how `view` is enforced, or that it is gone.
  void Record(View view, std::optional<Enforcement> enforcement,
              const std::optional<std::string>& why_quarantine = std::nullopt);
  template <class Description>
  Description Lend(View view, const std::optional<Description>& description) const;
  template <class Description>
  void SetLent(std::optional<Description>& description,
               const std::type_identity_t<std::optional<Description>>& value);
  // Takes `calls_`. Throws in a forked child, where its owner may be gone.
  std::unique_lock<std::mutex> Lock();

  const std::shared_ptr<internal::LeaseStatus> status_ = std::make_shared<internal::LeaseStatus>();
  const DmaLimits limits_;
  const Addressing addressing_;
  const std::optional<int> gpu_ordinal_;
  // The current one of `infos_`.
  std::atomic<const LeaseInfo*> info_;

  // Guards the next three. It is never held over a call to the broker.
  mutable std::mutex lent_;
  std::optional<Window> window_;
  std::optional<GpuView> gpu_view_;
  std::optional<DmaBufView> dma_buf_view_;

  // Guards all below, and is held through each call that changes the lease.
  std::mutex calls_;
  // Null once released.
  std::shared_ptr<internal::SessionState> session_;
  // One for each set of views that the lease has had. None changes, as a caller may be reading it.
  std::list<LeaseInfo> infos_;
  // Whether a peer may have been told of the range: by our caller, or by the one it took over.
  bool peer_may_know_;
  bool through_vfio_ = false;
  Mapping mapping_;
  // Set for a window that a device could write to without the broker's knowing.
  std::optional<internal::VfioSuspicion> suspicion_;
  // It lets the sides of channels and rings find this lease.
  std::shared_ptr<void> listing_;
  std::unique_ptr<internal::GpuMapping> gpu_;
  UniqueFd dma_buf_;
  // These keep the addresses valid if the broker dies together with its keeper.
  UniqueFd anchor_;
  UniqueFd peer_anchor_;
};

}  // namespace barlease
