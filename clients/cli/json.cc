#include "clients/cli/json.h"

#include <absl/strings/str_format.h>

#include "barlease/error.h"
#include "common/posix/unix_socket.h"

namespace barlease::cli {
namespace {

template <class Kind>
Json Address(Kind address) {
  return absl::StrFormat("%#x", static_cast<uint64_t>(address));
}

}  // namespace

Json ToJson(std::optional<Duration> duration) {
  return duration ? Json(std::chrono::duration<double>(*duration).count()) : Json();
}

Json ToJson(const DeviceInfo& device) {
  Json aperture;
  if (device.aperture) {
    aperture = {{"physical_address", Address(device.aperture->physical_address)},
                {"size_bytes", device.aperture->size_bytes},
                {"used_bytes", device.aperture->used_bytes},
                {"leased_bytes", device.aperture->leased_bytes},
                {"page_bytes", device.aperture->page_bytes}};
  }
  return {{"name", device.name},
          {"kind", Name(device.kind)},
          {"state", Name(device.state)},
          {"problem", device.problem},
          {"description", device.description},
          {"uuid", device.uuid},
          {"pci_address", device.pci_address},
          {"granule_bytes", device.granule_bytes},
          {"memory_bytes", device.memory_bytes},
          {"memory_used_bytes", device.memory_used_bytes},
          {"aperture", aperture},
          {"mps_pipe_directory",
           device.mps_pipe_directory.empty() ? Json() : Json(device.mps_pipe_directory)}};
}

Json ToJson(const BufferInfo& buffer) {
  Json grants = Json::object();
  for (const auto& [tenant, access] : buffer.grants) grants[tenant] = Name(access);
  return {{"name", buffer.name},
          {"device", buffer.device},
          {"size_bytes", buffer.size_bytes},
          {"footprint_bytes", buffer.footprint_bytes},
          {"transient", buffer.transient},
          {"deleted", buffer.deleted},
          {"lease_count", buffer.lease_count},
          {"grants", grants}};
}

Json ToJson(const LeaseInfo& lease) {
  Json views = Json::object();
  for (const auto& [view, enforcement] : lease.views) views[Name(view)] = Name(enforcement);
  Json proofs = Json::array();
  for (const Proof proof : lease.awaited_proofs) proofs.push_back(Name(proof));
  return {{"id", lease.id},
          {"fencing_number", lease.fencing_number},
          {"buffer", lease.buffer},
          {"device", lease.device},
          {"offset", lease.offset},
          {"length", lease.length},
          {"access", Name(lease.access)},
          {"state", Name(lease.state)},
          {"end_cause", lease.end_cause == EndCause::kNone ? Json() : Json(Name(lease.end_cause))},
          {"holder", {{"tenant", lease.tenant}, {"pid", lease.pid}, {"uid", lease.uid}}},
          {"peer", lease.peer.empty() ? Json() : Json(lease.peer)},
          {"resident_loop", lease.resident_loop},
          {"views", views},
          {"why_quarantine", lease.why_quarantine.empty() ? Json() : Json(lease.why_quarantine)},
          {"awaited_proofs", proofs},
          {"state_age", ToJson(lease.state_age)},
          {"time_to_live", ToJson(lease.time_to_live)},
          {"time_left", ToJson(lease.time_left)}};
}

Json ToJson(const TenantInfo& tenant) {
  Json quotas = Json::array();
  for (const Quota& quota : tenant.quotas) {
    quotas.push_back({{"resource", Name(quota.resource)},
                      {"device", quota.device},
                      {"used", quota.used},
                      {"limit", quota.limit ? Json(*quota.limit) : Json()}});
  }
  return {{"name", tenant.name},
          {"admin", tenant.admin},
          {"physical_addresses", tenant.physical_addresses},
          {"uids", tenant.uids},
          {"gids", tenant.gids},
          {"devices", tenant.devices},
          {"peers", tenant.peers},
          {"quotas", quotas}};
}

Json ToJson(const MeterInfo& meter) {
  Json buckets = Json::array();
  for (const LatencyBucket& bucket : meter.latency_buckets) {
    buckets.push_back({{"upper_bound", ToJson(bucket.upper_bound)}, {"count", bucket.count}});
  }
  return {{"tenant", meter.tenant},
          {"name", meter.name},
          {"open_count", meter.open_count},
          {"frames_written", meter.frames_written},
          {"frames_read", meter.frames_read},
          {"frames_dropped", meter.frames_dropped},
          {"missed_deadlines", meter.missed_deadlines},
          {"latency_sum", ToJson(meter.latency_sum)},
          {"latency_buckets", buckets}};
}

Json ToJson(const Extent& extent) {
  return {{"address", Address(extent.address)}, {"length", extent.length}};
}

Json ToJson(const BusExtent& extent) {
  return {{"address", Address(extent.address)}, {"length", extent.length}};
}

void FlushOutput() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw Error(Reason::kSystemError, "cannot write the output: " + ErrnoText(errno));
}

void Print(const Json& json, FILE* to) {
  absl::FPrintF(to, "%s\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  if (to == stdout) FlushOutput();
}

}  // namespace barlease::cli
