#include <bit>
#include <climits>
#include <memory>

#include "clients/cpp/c_api/handles.h"

namespace barlease::c {
namespace {

// Above any limit of a broker's. It tells a count from garbage before an array is touched.
constexpr size_t kMostSpecs = 1 << 16;

constexpr auto kViews = {View::kCpu, View::kGpu, View::kPeer, View::kDmaBuf};

std::vector<View> ReadViews(uint32_t bits) {
  std::vector<View> views;
  for (const View view : kViews) {
    if ((bits & ToC(view)) != 0) views.push_back(view);
  }
  if (std::popcount(bits) != std::ssize(views))
    Refuse("views is " + std::to_string(bits) + "; give BARLEASE_VIEW_ constants, joined by |");
  return views;
}

DmaLimits ReadLimits(const barlease_dma_limits_t& in) {
  return {in.max_extents, in.max_extent_bytes, in.alignment_bytes, in.address_mask};
}

}  // namespace

LeaseSpec ReadSpec(const barlease_lease_spec_t& in) {
  LeaseSpec out{.buffer = NotNull(in.buffer, "the spec's buffer"),
                .offset = in.offset,
                .views = ReadViews(in.views),
                .resident_loop = in.resident_loop,
                .peer = OrEmpty(in.peer),
                .dma_limits = ReadLimits(Options(&in.dma_limits, "dma_limits")),
                .take_over = in.take_over,
                .require_revocable = in.require_revocable,
                .time_to_live = OptionalDuration(in.time_to_live, "time_to_live")};
  if (in.length != 0) out.length = in.length;
  if (Number(in.access) != 0) {
    out.access = Convert(in.access, {Access::kRead, Access::kWrite, Access::kExclusive}, "access",
                         "a BARLEASE_ACCESS_ constant");
  }
  if (in.has_gpu_ordinal) {
    out.gpu_ordinal = in.gpu_ordinal;
  } else if (in.gpu_ordinal != 0) {
    Refuse("gpu_ordinal is " + std::to_string(in.gpu_ordinal) + "; set has_gpu_ordinal too");
  }
  if (in.vfio_container < 0) {
    Refuse("vfio_container is " + std::to_string(in.vfio_container) +
           "; give the descriptor of /dev/vfio/vfio, or zero for none");
  }
  if (in.vfio_container != 0) out.vfio_container = in.vfio_container;
  if (in.on_lost != nullptr) {
    out.on_lost = [call = in.on_lost, user = in.user](const LeaseInfo& lost) {
      const barlease_lease_info_t info = Describe(lost);
      call(&info, user);
    };
  }
  return out;
}

Addressing ReadAddressing(const barlease_lease_spec_t* in) {
  if (in == nullptr) return {};
  Addressing out{.window_alignment = in->window_alignment};
  if (in->bus_address.value != 0) out.bus_address = BusAddress{in->bus_address.value};
  if (in->bus_range.address.value != 0 || in->bus_range.length != 0)
    out.bus_range = {BusAddress{in->bus_range.address.value}, in->bus_range.length};
  if (in->vfio_group < 0 || in->vfio_group > INT_MAX) {
    Refuse("vfio_group is " + std::to_string(in->vfio_group) +
           "; give the descriptor of /dev/vfio/GROUP, or zero for none");
  }
  if (in->vfio_group != 0) out.vfio_group = static_cast<int>(in->vfio_group);
  return out;
}

namespace {

void Acquire(const Session& session, std::span<const barlease_lease_spec_t> in, Duration wait,
             barlease_lease_t** out) {
  std::vector<LeaseSpec> specs;
  std::vector<Addressing> addressings;
  std::vector<std::unique_ptr<barlease_lease>> handles;
  for (const barlease_lease_spec_t& spec : in) {
    specs.push_back(ReadSpec(Options(&spec, "the spec")));
    addressings.push_back(ReadAddressing(&spec));
    handles.push_back(std::make_unique<barlease_lease>());
  }
  std::vector<Lease> leases = session.AcquireAllAt(specs, addressings, wait);
  for (size_t i = 0; i < leases.size(); ++i) {
    handles[i]->lease = std::move(leases[i]);
    out[i] = handles[i].release();
  }
}

// Keeps the extents that `ask` returns in the lease's `member`, and points the caller at them.
template <class To>
void LendExtents(barlease_lease_t* lease, std::vector<To> barlease_lease::* member,
                 const To** extents, size_t* count, const auto& ask) {
  if (count != nullptr) *count = 0;
  Out(extents, "extents");
  NotNull(count, "count");
  const auto found = ask();
  const std::lock_guard lock(lease->mutex);
  std::vector<To>& kept = lease->*member;
  kept.resize(found.size());
  for (size_t i = 0; i < found.size(); ++i)
    kept[i] = {{static_cast<uint64_t>(found[i].address)}, found[i].length};
  *extents = kept.data();
  *count = kept.size();
}

barlease_extent_t ExtentFrom(Lease& lease, uint64_t offset) {
  // Before the broker is asked, which counts an address as given out.
  if (offset < lease.info().length) {
    uint64_t left = offset;
    for (const Extent& extent : lease.PhysicalExtents()) {
      if (left < extent.length)
        return {{static_cast<uint64_t>(extent.address) + left}, extent.length - left};
      left -= extent.length;
    }
  }
  throw InvalidArgumentError(Reason::kRangePastEnd,
                             "offset " + std::to_string(offset) + " is not in a lease of " +
                                 std::to_string(lease.info().length) +
                                 " bytes; count from the lease's start, or lease a longer range");
}

}  // namespace

barlease_lease_info_t Describe(const LeaseInfo& info) {
  const auto enforcement = [&](View view) {
    const auto found = info.views.find(view);
    return found == info.views.end() ? BARLEASE_ENFORCEMENT_NONE : ToC(found->second);
  };
  uint32_t proofs = 0;
  for (const Proof proof : info.awaited_proofs) proofs |= ToC(proof);
  return {.id = info.id,
          .fencing_number = info.fencing_number,
          .buffer = info.buffer.c_str(),
          .device = info.device.c_str(),
          .offset = info.offset,
          .length = info.length,
          .access = ToC(info.access),
          .state = ToC(info.state),
          .end_cause = ToC(info.end_cause),
          .awaited_proofs = proofs,
          .tenant = info.tenant.c_str(),
          .pid = info.pid,
          .uid = info.uid,
          .cpu_view = enforcement(View::kCpu),
          .gpu_view = enforcement(View::kGpu),
          .peer_view = enforcement(View::kPeer),
          .dma_buf_view = enforcement(View::kDmaBuf),
          .state_age = info.state_age.count(),
          .time_to_live = info.time_to_live.value_or(Duration::max()).count(),
          .time_left = info.time_left.value_or(Duration::max()).count(),
          .peer = info.peer.c_str(),
          .why_quarantine = info.why_quarantine.c_str(),
          .resident_loop = info.resident_loop};
}

}  // namespace barlease::c

barlease_status_t barlease_find_vfio_container(const char* peer, int* container) {
  return c::CallInto(container, "container", [&] {
    return std::max(barlease::FindVfioContainer(c::NotNull(peer, "peer")), 0);
  });
}

barlease_status_t barlease_acquire(barlease_session_t* session, const barlease_lease_spec_t* spec,
                                   barlease_duration_t wait, barlease_lease_t** lease) {
  return c::Call([&] {
    c::Out(lease, "lease");
    c::Acquire(c::SessionOf(session), {c::NotNull(spec, "spec"), 1}, barlease::Duration(wait),
               lease);
  });
}

barlease_status_t barlease_acquire_all(barlease_session_t* session,
                                       const barlease_lease_spec_t* specs, size_t count,
                                       barlease_duration_t wait, barlease_lease_t** leases) {
  return c::Call([&] {
    if (count == 0 || count > c::kMostSpecs) {
      c::Refuse("count is " + std::to_string(count) + "; give the number of specs, at least 1");
    }
    std::fill_n(c::NotNull(leases, "leases"), count, nullptr);
    c::Acquire(c::SessionOf(session), {c::NotNull(specs, "specs"), count}, barlease::Duration(wait),
               leases);
  });
}

barlease_status_t barlease_release(barlease_lease_t* lease, barlease_lease_state_t* state) {
  return c::CallIntoOptional(state, [&] { return ToC(c::LeaseOf(lease).Release()); });
}

void barlease_lease_free(barlease_lease_t* lease) { delete lease; }

barlease_status_t barlease_lease_info(barlease_lease_t* lease, const barlease_lease_info_t** info) {
  return c::CallInto(info, "info", [&] {
    const barlease::LeaseInfo& now = c::LeaseOf(lease).info();
    const std::lock_guard lock(lease->mutex);
    return &lease->infos.try_emplace(&now, c::Describe(now)).first->second;
  });
}

barlease_lease_state_t barlease_lease_state(const barlease_lease_t* lease) {
  if (lease == nullptr) return BARLEASE_LEASE_ENDED;
  return ToC(lease->lease->state());
}

barlease_status_t barlease_lease_check(const barlease_lease_t* lease) {
  return c::Call([&] { c::LeaseOf(lease).CheckActive(); });
}

barlease_status_t barlease_map(barlease_lease_t* lease, barlease_window_t* window) {
  return c::CallInto(window, "window", [&] {
    c::LeaseOf(lease).Map(barlease::View::kCpu);
    const barlease::Window mapped = c::LeaseOf(lease).window();
    // A process's first access chooses the routines for its CPU, which must not fall into a loop.
    std::byte nothing{};
    mapped.Read(0, &nothing, 0);
    return c::Describe(mapped);
  });
}

barlease_status_t barlease_map_gpu(barlease_lease_t* lease, barlease_gpu_view_t* view) {
  return c::CallInto(view, "view", [&] {
    c::LeaseOf(lease).Map(barlease::View::kGpu);
    const barlease::GpuView mapped = c::LeaseOf(lease).gpu_view();
    return barlease_gpu_view_t{
        {mapped.pointer.value}, mapped.length, mapped.ordinal, mapped.peer_writes_ordered};
  });
}

barlease_status_t barlease_map_dma_buf(barlease_lease_t* lease, barlease_dma_buf_view_t* view) {
  return c::Call([&] {
    auto& out = c::Out(view, "view");
    out.fd = -1;
    c::LeaseOf(lease).Map(barlease::View::kDmaBuf);
    const barlease::DmaBufView mapped = c::LeaseOf(lease).dma_buf();
    out = {mapped.fd, mapped.offset, mapped.length};
  });
}

barlease_status_t barlease_unmap(barlease_lease_t* lease) {
  return c::Call([&] { c::LeaseOf(lease).Unmap(barlease::View::kCpu); });
}

barlease_status_t barlease_unmap_view(barlease_lease_t* lease, barlease_view_t view) {
  return c::Call([&] {
    c::LeaseOf(lease).Unmap(c::Convert(view, c::kViews, "view", "one BARLEASE_VIEW_ constant"));
  });
}

barlease_status_t barlease_physical_address(barlease_lease_t* lease, uint64_t offset,
                                            barlease_extent_t* extent) {
  return c::CallInto(extent, "extent", [&] { return c::ExtentFrom(c::LeaseOf(lease), offset); });
}

barlease_status_t barlease_physical_extents(barlease_lease_t* lease,
                                            const barlease_dma_limits_t* limits,
                                            const barlease_extent_t** extents, size_t* count) {
  return c::Call([&] {
    c::LendExtents(lease, &barlease_lease::extents, extents, count, [&] {
      return c::LeaseOf(lease).PhysicalExtents(c::ReadLimits(c::Options(limits, "limits")));
    });
  });
}

barlease_status_t barlease_bus_extents(barlease_lease_t* lease,
                                       const barlease_bus_extent_t** extents, size_t* count) {
  return c::Call([&] {
    c::LendExtents(lease, &barlease_lease::bus_extents, extents, count,
                   [&] { return c::LeaseOf(lease).BusExtents(); });
  });
}
