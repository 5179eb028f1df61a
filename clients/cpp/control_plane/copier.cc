// Gives the data path's copy engines a lease's views, and the buffers that they need besides.

#include "barlease/copier.h"

#include <random>
#include <utility>

#include "clients/cpp/control_plane/lease_impl.h"
#include "clients/cpp/data_path/copier/engines.h"
#include "clients/cpp/data_path/fail.h"

namespace barlease {
namespace {

using internal::CopyOrder;

internal::CopyTarget ViewsOf(const Lease& lease) {
  internal::CopyTarget target{lease.info().length, lease.info().access != Access::kRead};
  if (lease.info().views.contains(View::kCpu)) target.window = lease.window();
  if (lease.info().views.contains(View::kGpu)) target.gpu = lease.gpu_view();
  return target;
}

CopyOrder Writing(size_t offset, const void* from, size_t length) {
  return {true, offset, static_cast<std::byte*>(const_cast<void*>(from)), length};
}

CopyOrder Reading(size_t offset, void* to, size_t length) {
  return {false, offset, static_cast<std::byte*>(to), length};
}

}  // namespace

class __attribute__((visibility("hidden"))) Copier::Impl : public internal::CopyEngines {
 public:
  Impl(Session session, const Lease& lease, const CopyOptions& options)
      : CopyEngines(ViewsOf(lease), options.crossovers),
        session_(std::move(session)),
        status_(lease.impl_->status()),
        device_(lease.info().device) {
    if (!target().window && !target().gpu) {
      internal::Fail(Reason::kBadRequest,
                     "lease {} has no view to copy through; map its CPU view, its GPU view or both",
                     lease.info().id);
    }
    if (!options.resident_kernel) return;
    if (options.kernel_life <= Duration::zero() || options.kernel_life > std::chrono::seconds(1)) {
      internal::Fail(Reason::kBadRequest,
                     "kernel_life is {} ns; give more than zero, and at most a second",
                     options.kernel_life.count());
    }
    if (!target().gpu || device_ == "host") return;
    const auto doorbell = LeaseScratch(internal::kDoorbellBytes, /*for_kernel=*/true);
    AddKernel({doorbell->window(), [doorbell] { return doorbell->state() == LeaseState::kActive; },
               [doorbell] { return doorbell->gpu_view().pointer; }},
              options.kernel_life);
  }

  Engine StartIfLeased(const CopyOrder& order, Engine engine) {
    status_->CheckReserved();
    return Start(order, engine);
  }

  Crossovers Calibrate() {
    if (engines().dma && (engines().bar || engines().kernel) && device_ != "host") {
      CopyEngines::Calibrate(ViewsOf(*LeaseScratch(kCalibrationBytes, /*for_kernel=*/false)));
    }
    return crossovers();
  }

 private:
  // Leases the whole of a new buffer, which is deleted with the lease or with the session.
  std::shared_ptr<const Lease> LeaseScratch(uint64_t size, bool for_kernel) const {
    std::random_device random;
    const std::string name = "copier-" + std::to_string(uint64_t{random()} << 32 | random());
    session_.CreateBuffer(name, size, {.device = device_, .transient = true});
    const std::shared_ptr<void> buffer(nullptr, [session = session_, name](void*) {
      try {
        session.DeleteBuffer(name);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it goes with the session.
      }
    });
    return {new Lease(session_.Acquire({.buffer = name,
                                        .access = Access::kExclusive,
                                        .views = {View::kCpu, View::kGpu},
                                        .gpu_ordinal = target().gpu->ordinal,
                                        .resident_loop = for_kernel})),
            [buffer](const Lease* lease) { delete lease; }};
  }

  const Session session_;
  const std::shared_ptr<const internal::LeaseStatus> status_;
  const std::string device_;
};

Copier::Pending::Pending(Pending&& other) noexcept
    : impl_(std::exchange(other.impl_, nullptr)), engine_(other.engine_), write_(other.write_) {}

Copier::Pending& Copier::Pending::operator=(Pending&& other) noexcept {
  Pending taken(std::move(other));
  std::swap(impl_, taken.impl_);
  std::swap(engine_, taken.engine_);
  std::swap(write_, taken.write_);
  return *this;
}

Copier::Pending::~Pending() {
  try {
    Wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // A context that has failed copies no more.
  }
}

bool Copier::Pending::Done() {
  if (impl_ != nullptr && impl_->Done(engine_, write_)) impl_ = nullptr;
  return impl_ == nullptr;
}

void Copier::Pending::Wait() {
  if (impl_ != nullptr) std::exchange(impl_, nullptr)->Wait(engine_, write_);
}

Copier::Copier(const Session& session, const Lease& lease, const CopyOptions& options)
    : impl_(std::make_unique<Impl>(session, lease, options)) {}
Copier::Copier(Copier&& other) noexcept = default;
Copier& Copier::operator=(Copier&& other) noexcept = default;
Copier::~Copier() = default;

void Copier::Write(size_t offset, const void* from, size_t length, Engine engine) {
  impl_->Wait(impl_->StartIfLeased(Writing(offset, from, length), engine), /*write=*/true);
}

void Copier::Read(size_t offset, void* to, size_t length, Engine engine) {
  impl_->Wait(impl_->StartIfLeased(Reading(offset, to, length), engine), /*write=*/false);
}

Copier::Pending Copier::StartWrite(size_t offset, const void* from, size_t length, Engine engine) {
  return {impl_.get(), impl_->StartIfLeased(Writing(offset, from, length), engine), /*write=*/true};
}

Copier::Pending Copier::StartRead(size_t offset, void* to, size_t length, Engine engine) {
  return {impl_.get(), impl_->StartIfLeased(Reading(offset, to, length), engine), /*write=*/false};
}

Crossovers Copier::Calibrate() { return impl_->Calibrate(); }

std::shared_ptr<std::byte> Copier::AllocatePinned(size_t size) {
  return impl_->AllocatePinned(size);
}

}  // namespace barlease
