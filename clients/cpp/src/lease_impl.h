#pragma once

#include <memory>
#include <optional>

#include "barlease/lease.h"
#include "clients/cpp/src/gpu_mapping.h"
#include "clients/cpp/src/session_state.h"
#include "common/mapping.h"

namespace barlease {

class __attribute__((visibility("hidden"))) Lease::Impl {
 public:
  Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted,
       const LeaseSpec& spec);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  internal::LeaseStatus& status() const { return *status_; }
  const LeaseInfo& info() const { return info_; }
  // The last step of acquiring. Throws if the lease is lost already.
  void Arm(std::function<void(const LeaseInfo&)> on_lost);
  void CheckActive() const;
  Window window() const;
  GpuView gpu_view() const;
  DmaBufView dma_buf() const;
  // `ticket` may be zero.
  void Map(View view, uint64_t ticket);
  // If it is the first in this process to need CUDA.
  void JoinMps() const;
  void Unmap(View view);
  // Once it has its views.
  void WarnOfStalls(uint32_t other_loops) const;
  void PassContainer(int container);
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
  void WithTicket(View view, uint64_t ticket, const std::function<bool(uint64_t)>& redeem);
  // Sends `request` until the anchor that the response has a ticket for is in `anchor`.
  template <class Method, class Request>
  auto AskAddresses(Method method, const Request& request, UniqueFd& anchor);
  std::vector<DeviceInfo> Devices() const;
  bool TryMap(View view, uint64_t ticket);
  void DropView(View view);
  [[noreturn]] void ThrowNotMapped(View view) const;

  // Null once released.
  std::shared_ptr<internal::SessionState> session_;
  const std::shared_ptr<internal::LeaseStatus> status_ = std::make_shared<internal::LeaseStatus>();
  LeaseInfo info_;
  const DmaLimits limits_;
  const std::optional<int> gpu_ordinal_;
  // Whether a device may have been told of the range: by our caller, or by the one it took over.
  bool device_may_know_;
  bool through_vfio_ = false;
  Mapping mapping_;
  std::optional<Window> window_;
  std::unique_ptr<internal::GpuMapping> gpu_;
  UniqueFd dma_buf_;
  uint64_t dma_buf_offset_ = 0;
  // These keep the addresses valid if the broker dies with no descriptor store.
  UniqueFd anchor_;
  UniqueFd peer_anchor_;
};

}  // namespace barlease
