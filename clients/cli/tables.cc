#include "clients/cli/tables.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <algorithm>

#include "common/text/text.h"

namespace barlease::cli {
namespace {

using Row = std::vector<std::string>;
using text::FormatSize;

void PrintRows(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size(), 1);
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  widths.back() = 0;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      absl::PrintF("%-*s%s", static_cast<int>(widths[i]), row[i].empty() ? "-" : row[i],
                   i + 1 == row.size() ? "\n" : "  ");
    }
  }
}

template <class Items, class Format>
std::string Join(const Items& items, Format format) {
  return absl::StrJoin(items, ",",
                       [&](std::string* out, const auto& item) { *out += format(item); });
}

std::string Bytes(const LeaseInfo& lease) {
  return absl::StrCat(lease.offset, "-", lease.offset + lease.length - 1);
}

std::string Brief(Duration duration) {
  const absl::Duration exact = absl::FromChrono(duration);
  const absl::Duration unit = exact < absl::Seconds(10) ? absl::Milliseconds(1) : absl::Seconds(1);
  return absl::FormatDuration(absl::Trunc(exact, unit));
}

std::string Standing(const LeaseInfo& lease) {
  std::string text = Name(lease.state);
  if (lease.end_cause != EndCause::kNone) text += " (" + Name(lease.end_cause) + ")";
  if (lease.time_left) text += ", " + Brief(*lease.time_left) + " left";
  if (lease.state == LeaseState::kQuarantined) {
    text += " until " + Join(lease.awaited_proofs, [](Proof proof) { return Name(proof); });
  }
  return text;
}

std::string Use(const Quota& quota) {
  const auto format = [&](uint64_t value) {
    return quota.device.empty() ? std::to_string(value) : FormatSize(value);
  };
  return absl::StrCat(quota.device.empty() ? "" : quota.device + " ", Name(quota.resource), ": ",
                      format(quota.used), quota.limit ? " of " + format(*quota.limit) : "");
}

// "uint16 512x512", or "uint8 up to 9000".
std::string FramesOf(const StreamDescription& frames) {
  // The names of fields may be any text.
  const std::string& type = frames.element_type;
  return absl::StrCat(type.starts_with("[") ? text::Quote(type) : type,
                      frames.shape.empty() ? "" : " ", frames.variable_length ? "up to " : "",
                      absl::StrJoin(frames.shape, "x"));
}

std::string WriterOf(const StreamInfo& stream) {
  return stream.writer_pid != 0
             ? absl::StrCat(WordFor(stream.writer), " (pid ", stream.writer_pid, ")")
             : WordFor(stream.writer);
}

}  // namespace

void PrintTable(const std::vector<StreamInfo>& streams) {
  std::vector<Row> rows = {{"STREAM", "DEVICE", "SLOTS", "WRITTEN", "READERS", "WRITER", "FRAMES"}};
  for (const StreamInfo& stream : streams) {
    rows.push_back({stream.name, stream.device, absl::StrCat(stream.description.slots),
                    absl::StrCat(stream.frames_written), absl::StrCat(stream.reader_count),
                    WriterOf(stream), FramesOf(stream.description)});
  }
  PrintRows(rows);
}

void PrintDetails(const StreamInfo& stream) {
  const StreamDescription& frames = stream.description;
  std::vector<Row> rows = {
      {"stream", absl::StrCat(stream.name, ", ", stream.transient ? "transient" : "lasting")},
      {"memory", FormatSize(stream.size_bytes) + " on " + stream.device},
      {"frames",
       absl::StrCat(FramesOf(frames), ", ", FormatSize(stream.frame_bytes), ", with up to ",
                    frames.meta_bytes.value_or(0), " bytes of metadata")},
      {"slots", absl::StrCat(frames.slots, ", of which ", stream.fill, " are unread")},
      {"layout", WordFor(frames.layout.value_or(StreamLayout::kSlots))},
      {"writer", WriterOf(stream)},
      {"written",
       absl::StrCat(stream.frames_written, " frame(s), with ", stream.stalls, " stall(s)")},
      {"readers", absl::StrCat(stream.reader_count)}};
  for (const auto& [key, value] : frames.attributes)
    rows.push_back({"attribute", key + " = " + text::Quote(value)});
  PrintRows(rows);
  if (stream.readers.empty()) return;
  absl::PrintF("\n");
  rows = {{"READER", "LEASE", "TENANT", "PID", "READ", "MISSED", "LAG", "POLICY"}};
  for (const StreamReaderInfo& reader : stream.readers) {
    rows.push_back({absl::StrCat(reader.number), absl::StrCat(reader.lease_id), reader.tenant,
                    absl::StrCat(reader.pid), absl::StrCat(reader.frames_read),
                    absl::StrCat(reader.frames_missed), absl::StrCat(reader.lag),
                    absl::StrCat(WordFor(reader.policy), reader.evicted ? ", evicted" : "")});
  }
  PrintRows(rows);
}

void PrintTable(const std::vector<DeviceInfo>& devices) {
  std::vector<Row> rows = {{"DEVICE", "STATE", "MEMORY", "BAR1", "LEASED", "PCI", "DESCRIPTION"}};
  for (const DeviceInfo& device : devices) {
    const bool ready = device.state == DeviceState::kReady;
    const auto of = [](uint64_t used, uint64_t size) {
      return FormatSize(used) + (size != 0 ? " of " + FormatSize(size) : "");
    };
    const Aperture* bar = ready && device.aperture ? &*device.aperture : nullptr;
    rows.push_back({device.name, Name(device.state),
                    ready ? of(device.memory_used_bytes, device.memory_bytes) : "",
                    bar != nullptr ? of(bar->used_bytes, bar->size_bytes) : "",
                    bar != nullptr ? FormatSize(bar->leased_bytes) : "", device.pci_address,
                    device.description});
  }
  PrintRows(rows);
  for (const DeviceInfo& device : devices) {
    if (!device.problem.empty()) absl::PrintF("\n%s\n", Describe(device));
  }
}

void PrintTable(const std::vector<BufferInfo>& buffers) {
  std::vector<Row> rows = {{"BUFFER", "DEVICE", "SIZE", "LEASES", "GRANTS", "LIFE"}};
  for (const BufferInfo& buffer : buffers) {
    const char* life = buffer.transient ? "transient" : "lasting";
    rows.push_back({buffer.name, buffer.device, FormatSize(buffer.size_bytes),
                    std::to_string(buffer.lease_count),
                    Join(buffer.grants,
                         [](const auto& grant) { return grant.first + "=" + Name(grant.second); }),
                    buffer.deleted ? "deleted" : life});
  }
  PrintRows(rows);
}

void PrintTable(const std::vector<LeaseInfo>& leases) {
  std::vector<Row> rows = {
      {"LEASE", "BUFFER", "BYTES", "ACCESS", "TENANT", "PID", "PEER", "VIEWS", "FOR", "STATE"}};
  for (const LeaseInfo& lease : leases) {
    rows.push_back(
        {std::to_string(lease.id), lease.buffer, Bytes(lease), Name(lease.access), lease.tenant,
         std::to_string(lease.pid), lease.peer,
         Join(lease.views,
              [](const auto& view) { return Name(view.first) + "=" + Name(view.second); }),
         Brief(lease.state_age), Standing(lease)});
  }
  PrintRows(rows);
}

void PrintTable(const std::vector<TenantInfo>& tenants) {
  std::vector<Row> rows = {{"TENANT", "UIDS", "GIDS", "RIGHTS", "PEERS", "USE"}};
  for (const TenantInfo& tenant : tenants) {
    Row rights;
    if (tenant.admin) rights.emplace_back("admin");
    if (tenant.physical_addresses) rights.emplace_back("physical_addresses");
    Row row = {tenant.name,
               absl::StrJoin(tenant.uids, ","),
               absl::StrJoin(tenant.gids, ","),
               absl::StrJoin(rights, ","),
               absl::StrJoin(tenant.peers, ","),
               ""};
    for (const Quota& quota : tenant.quotas) {
      row.back() = Use(quota);
      rows.push_back(std::exchange(row, Row(row.size(), " ")));
    }
  }
  PrintRows(rows);
}

std::string Describe(const LeaseInfo& lease) {
  return absl::StrFormat("lease %d: bytes %s of %s for %s, pid %d (tenant %s): %s", lease.id,
                         Bytes(lease), lease.buffer, Name(lease.access), lease.pid, lease.tenant,
                         Standing(lease));
}

std::string Describe(const DeviceInfo& device) {
  return absl::StrCat(device.name, ": ", Name(device.state),
                      device.problem.empty() ? "" : ": " + device.problem);
}

}  // namespace barlease::cli
