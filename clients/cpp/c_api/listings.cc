#include "clients/cpp/c_api/handles.h"

namespace barlease::c {
namespace {

const char* PointerTo(const std::string& text) { return text.c_str(); }
const auto* PointerTo(const auto& item) { return &item; }

template <class Item>
auto Pointers(const std::vector<Item>& items) {
  std::vector<decltype(PointerTo(items[0]))> pointers;
  pointers.reserve(items.size());
  for (const Item& item : items) pointers.push_back(PointerTo(item));
  return pointers;
}

// Each Lend calls `use` with a pointer to the C form of `in`, and returns what that does.

bool Lend(const LeaseInfo& in, const auto& use) {
  const barlease_lease_info_t info = Describe(in);
  return use(&info);
}

bool Lend(const DeviceInfo& in, const auto& use) {
  const Aperture bar = in.aperture.value_or(Aperture());
  const barlease_aperture_info_t aperture = {
      .physical_address = {static_cast<uint64_t>(bar.physical_address)},
      .size_bytes = bar.size_bytes,
      .used_bytes = bar.used_bytes,
      .leased_bytes = bar.leased_bytes,
      .page_bytes = bar.page_bytes};
  const barlease_device_info_t info = {.name = in.name.c_str(),
                                       .kind = ToC(in.kind),
                                       .state = ToC(in.state),
                                       .problem = in.problem.c_str(),
                                       .description = in.description.c_str(),
                                       .uuid = in.uuid.c_str(),
                                       .pci_address = in.pci_address.c_str(),
                                       .granule_bytes = in.granule_bytes,
                                       .memory_bytes = in.memory_bytes,
                                       .memory_used_bytes = in.memory_used_bytes,
                                       .aperture = in.aperture ? &aperture : nullptr,
                                       .mps_pipe_directory = in.mps_pipe_directory.c_str()};
  return use(&info);
}

bool Lend(const BufferInfo& in, const auto& use) {
  std::vector<barlease_grant_info_t> grants;
  grants.reserve(in.grants.size());
  for (const auto& [tenant, access] : in.grants) {
    grants.push_back({tenant.c_str(), ToC(access)});
  }
  const auto pointers = Pointers(grants);
  const barlease_buffer_info_t info = {.name = in.name.c_str(),
                                       .device = in.device.c_str(),
                                       .size_bytes = in.size_bytes,
                                       .footprint_bytes = in.footprint_bytes,
                                       .transient = in.transient,
                                       .deleted = in.deleted,
                                       .lease_count = in.lease_count,
                                       .grants = pointers.data(),
                                       .grant_count = pointers.size()};
  return use(&info);
}

bool Lend(const TenantInfo& in, const auto& use) {
  std::vector<barlease_quota_info_t> quotas;
  quotas.reserve(in.quotas.size());
  for (const Quota& quota : in.quotas) {
    quotas.push_back(
        {ToC(quota.resource), quota.device.c_str(), quota.used, quota.limit.value_or(UINT64_MAX)});
  }
  const auto quota_pointers = Pointers(quotas);
  const auto devices = Pointers(in.devices);
  const auto peers = Pointers(in.peers);
  const barlease_tenant_info_t info = {.name = in.name.c_str(),
                                       .admin = in.admin,
                                       .physical_addresses = in.physical_addresses,
                                       .uids = in.uids.data(),
                                       .uid_count = in.uids.size(),
                                       .gids = in.gids.data(),
                                       .gid_count = in.gids.size(),
                                       .devices = devices.data(),
                                       .device_count = devices.size(),
                                       .quotas = quota_pointers.data(),
                                       .quota_count = quota_pointers.size(),
                                       .peers = peers.data(),
                                       .peer_count = peers.size()};
  return use(&info);
}

bool Lend(const MeterInfo& in, const auto& use) {
  std::vector<barlease_latency_bucket_info_t> buckets;
  buckets.reserve(in.latency_buckets.size());
  for (const LatencyBucket& bucket : in.latency_buckets) {
    buckets.push_back({bucket.upper_bound.value_or(Duration::max()).count(), bucket.count});
  }
  const auto pointers = Pointers(buckets);
  const barlease_meter_info_t info = {.tenant = in.tenant.c_str(),
                                      .name = in.name.c_str(),
                                      .open_count = in.open_count,
                                      .frames_written = in.frames_written,
                                      .frames_read = in.frames_read,
                                      .frames_dropped = in.frames_dropped,
                                      .missed_deadlines = in.missed_deadlines,
                                      .latency_sum = in.latency_sum.count(),
                                      .latency_buckets = pointers.data(),
                                      .latency_bucket_count = pointers.size()};
  return use(&info);
}

bool Lend(const Event& in, const auto& use) {
  const auto send = [&](const barlease_event_info_t& event) { return use(&event); };
  if (const auto* lease = std::get_if<LeaseInfo>(&in)) {
    return Lend(*lease, [&](const auto* info) { return send({.lease = info}); });
  }
  return Lend(std::get<DeviceInfo>(in), [&](const auto* info) { return send({.device = info}); });
}

// The caller's callback, as a function of the C++ form.
template <class Info>
auto Visitor(bool (*visit)(const Info*, void*), void* user) {
  return [visit = NotNull(visit, "visit"), user](const auto& in) {
    return Lend(in, [&](const Info* info) { return visit(info, user); });
  };
}

void VisitEach(const auto& items, const auto& visitor) {
  for (const auto& item : items) {
    if (!visitor(item)) return;
  }
}

}  // namespace

}  // namespace barlease::c

barlease_status_t barlease_get_buffer(barlease_session_t* session, const char* name,
                                      barlease_buffer_visitor_t visit, void* user) {
  return c::Call(
      [&] { c::Visitor(visit, user)(c::SessionOf(session).Buffer(c::NotNull(name, "name"))); });
}

barlease_status_t barlease_list_devices(barlease_session_t* session,
                                        barlease_device_visitor_t visit, void* user) {
  return c::Call([&] { c::VisitEach(c::SessionOf(session).Devices(), c::Visitor(visit, user)); });
}

barlease_status_t barlease_list_tenants(barlease_session_t* session,
                                        barlease_tenant_visitor_t visit, void* user) {
  return c::Call([&] { c::VisitEach(c::SessionOf(session).Tenants(), c::Visitor(visit, user)); });
}

barlease_status_t barlease_list_meters(barlease_session_t* session, barlease_meter_visitor_t visit,
                                       void* user) {
  return c::Call([&] { c::VisitEach(c::SessionOf(session).Meters(), c::Visitor(visit, user)); });
}

barlease_status_t barlease_list_buffers(barlease_session_t* session,
                                        barlease_buffer_visitor_t visit, void* user) {
  return c::Call([&] { c::VisitEach(c::SessionOf(session).Buffers(), c::Visitor(visit, user)); });
}

barlease_status_t barlease_list_leases(barlease_session_t* session, const char* buffer,
                                       barlease_lease_state_t state, barlease_lease_visitor_t visit,
                                       void* user) {
  using enum barlease::LeaseState;
  return c::Call([&] {
    std::optional<barlease::LeaseState> only;
    if (c::Number(state) != BARLEASE_LEASE_ANY) {
      only = c::Convert(state, {kActive, kRevoking, kQuarantined, kEnded}, "state",
                        "a BARLEASE_LEASE_ constant");
    }
    c::VisitEach(c::SessionOf(session).Leases(c::OrEmpty(buffer), only), c::Visitor(visit, user));
  });
}

barlease_status_t barlease_watch(barlease_session_t* session, barlease_event_visitor_t visit,
                                 void (*on_start)(void* user), void* user) {
  return c::Call([&] {
    c::SessionOf(session).Watch(c::Visitor(visit, user), [&] {
      if (on_start != nullptr) on_start(user);
    });
  });
}
