#include "clients/cli/json.h"

#include <absl/strings/str_format.h>

#include "barlease/error.h"
#include "common/posix/unix_socket.h"

namespace barlease {

static void to_json(Json& json, PhysicalAddress address) {
  json = absl::StrFormat("%#x", static_cast<uint64_t>(address));
}

static void to_json(Json& json, BusAddress address) {
  json = absl::StrFormat("%#x", static_cast<uint64_t>(address));
}

// NLOHMANN_JSON_PASTE stores each field under its own name, and fixes the names of the parameters.
// It is the body of the library's NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE, which would sort the keys.

void to_json(Json& nlohmann_json_j, const Extent& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, address, length);
}

void to_json(Json& nlohmann_json_j, const BusExtent& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, address, length);
}

static void to_json(Json& nlohmann_json_j, const Aperture& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, physical_address, size_bytes, used_bytes, leased_bytes,
                      page_bytes);
}

void to_json(Json& nlohmann_json_j, const DeviceInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, name, kind, state, problem, description, uuid, pci_address,
                      granule_bytes, memory_bytes, memory_used_bytes, aperture);
  nlohmann_json_j["mps_pipe_directory"] = cli::OrNull(nlohmann_json_t.mps_pipe_directory);
}

void to_json(Json& nlohmann_json_j, const BufferInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, name, device, size_bytes, footprint_bytes, transient,
                      deleted, lease_count, grants);
}

void to_json(Json& nlohmann_json_j, const StreamDescription& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, element_type, shape, variable_length, slots, meta_bytes,
                      layout, attributes);
}

static void to_json(Json& nlohmann_json_j, const StreamReaderInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, number, lease_id, tenant, pid, policy, frames_read,
                      frames_missed, lag, evicted);
}

void to_json(Json& nlohmann_json_j, const StreamInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, name, device, transient, description, frame_bytes,
                      size_bytes, writer, writer_pid, frames_written, stalls, fill, reader_count,
                      readers);
}

void to_json(Json& nlohmann_json_j, const LeaseInfo& nlohmann_json_t) {
  Json& json = nlohmann_json_j;
  const LeaseInfo& lease = nlohmann_json_t;
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, id, fencing_number, buffer, device, offset, length, access,
                      state);
  json["end_cause"] = lease.end_cause == EndCause::kNone ? Json() : Json(lease.end_cause);
  json["holder"] = {{"tenant", lease.tenant}, {"pid", lease.pid}, {"uid", lease.uid}};
  json["peer"] = cli::OrNull(lease.peer);
  json["resident_loop"] = lease.resident_loop;
  json["views"] = Json::object();
  for (const auto& [view, enforcement] : lease.views) json["views"][Name(view)] = enforcement;
  json["why_quarantine"] = cli::OrNull(lease.why_quarantine);
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, awaited_proofs, state_age, time_to_live, time_left);
}

static void to_json(Json& nlohmann_json_j, const Quota& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, resource, device, used, limit);
}

void to_json(Json& nlohmann_json_j, const TenantInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, name, admin, physical_addresses, uids, gids, devices, peers,
                      quotas);
}

static void to_json(Json& nlohmann_json_j, const LatencyBucket& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, upper_bound, count);
}

void to_json(Json& nlohmann_json_j, const MeterInfo& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, tenant, name, open_count, frames_written, frames_read,
                      frames_dropped, missed_deadlines, latency_sum, latency_buckets);
}

void to_json(Json& nlohmann_json_j, const Share& nlohmann_json_t) {
  NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, tenant, pool, used, limit);
}

}  // namespace barlease

namespace barlease::cli {

void FlushOutput() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  throw Error(Reason::kSystemError, "cannot write the output: " + ErrnoText(errno));
}

void Print(const Json& json, FILE* to) {
  absl::FPrintF(to, "%s\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  if (to == stdout) FlushOutput();
}

int Report(bool as_json, const Json& json, const std::string& line) {
  if (as_json) {
    Print(json);
  } else {
    absl::PrintF("%s\n", line);
    FlushOutput();
  }
  return 0;
}

}  // namespace barlease::cli
