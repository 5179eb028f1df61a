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
  Impl(std::shared_ptr<internal::SessionState> session, const v1::Lease& granted);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  internal::LeaseStatus& status() const { return *status_; }
  // Throws if the lease is lost already.
  void Arm(std::function<void(const LeaseInfo&)> on_lost);
  void CheckActive() const;
  Window window() const;
  GpuView gpu_view() const;
  // `ticket` may be zero.
  void Map(View view, uint64_t ticket);
  void Unmap(View view);
  std::vector<Extent> PhysicalExtents(const DmaLimits& limits);
  LeaseState Release(bool on_purpose);

 private:
  template <class Request>
  Request NewRequest() const {
    Request request;
    request.set_session_id(session_->id());
    request.set_lease_id(status_->granted.id);
    return request;
  }
  bool TryMap(View view, uint64_t ticket);
  void DropView(View view);
  [[noreturn]] void ThrowNotMapped(View view) const;

  // Null once released.
  std::shared_ptr<internal::SessionState> session_;
  const std::shared_ptr<internal::LeaseStatus> status_ = std::make_shared<internal::LeaseStatus>();
  Mapping mapping_;
  std::optional<Window> window_;
  std::unique_ptr<internal::GpuMapping> gpu_;
  // Keeps the addresses valid if the broker dies with no descriptor store.
  UniqueFd anchor_;
};

}  // namespace barlease
