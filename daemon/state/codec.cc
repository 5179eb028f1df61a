#include "daemon/state/codec.h"

#include <algorithm>

#include "barlease/stream_message.h"
#include "daemon/state/state.pb.h"

namespace barlease::state {
namespace {

using core::Raw;
using StoredGrants = google::protobuf::Map<std::string, uint32_t>;
using Names = google::protobuf::RepeatedPtrField<std::string>;

void WriteGrants(const core::Grants& in, StoredGrants& out, Names& lossless) {
  for (const auto& [tenant, grant] : in) {
    out[tenant] = static_cast<uint32_t>(grant.access);
    if (grant.lossless) *lossless.Add() = tenant;
  }
}

core::Grants ReadGrants(const StoredGrants& in, const Names& lossless) {
  core::Grants out;
  for (const auto& grant : in) {
    out[grant.first] = {static_cast<Access>(grant.second),
                        std::count(lossless.begin(), lossless.end(), grant.first) != 0};
  }
  return out;
}

void Write(const core::StreamRecord& in, stored::Stream& out) {
  WriteDescription(in.description, out);
  out.set_frame_bytes(in.description.frame_bytes);
  out.mutable_declared_attributes()->insert(in.declared_attributes.begin(),
                                            in.declared_attributes.end());
  for (const auto& [kind, id] : in.pages)
    (*out.mutable_pages())[static_cast<uint32_t>(kind)] = Raw(id);
}

core::StreamRecord Read(const stored::Stream& in) {
  core::StreamRecord out{{ReadDescription(in), in.frame_bytes()}};
  out.declared_attributes.insert(in.declared_attributes().begin(), in.declared_attributes().end());
  for (const auto& page : in.pages())
    out.pages[static_cast<StreamPage>(page.first)] = core::BufferId{page.second};
  return out;
}

void Write(const core::Membership& in, stored::Membership& out) {
  if (in.policy) out.set_policy(static_cast<uint32_t>(*in.policy));
  out.set_number(in.number);
  out.set_seat(in.seat);
  out.set_report(Raw(in.report));
}

core::Membership Read(const stored::Membership& in) {
  core::Membership out{
      .number = in.number(), .seat = in.seat(), .report = core::BufferId{in.report()}};
  if (in.policy() != 0) out.policy = static_cast<ReaderPolicy>(in.policy());
  return out;
}

void Write(const core::SideRecord& in, stored::Side& out) {
  out.set_id(in.id);
  out.set_kind(static_cast<uint32_t>(in.kind));
  out.set_writes(in.writes);
  out.set_offset(in.range.offset);
  out.set_length(in.range.length);
  out.set_size(in.size);
  out.set_frames(in.frames);
  if (!in.partner) return;
  out.set_partner_buffer(Raw(in.partner->first));
  out.set_partner_offset(in.partner->second);
}

core::SideRecord Read(const stored::Side& in) {
  core::SideRecord out{in.id(),     static_cast<SideKind>(in.kind()),
                       in.writes(), {in.offset(), in.length()},
                       in.size(),   in.frames()};
  if (in.has_partner_buffer())
    out.partner = {core::BufferId{in.partner_buffer()}, in.partner_offset()};
  return out;
}

template <class Run>
void WriteExtents(const std::vector<Run>& in,
                  google::protobuf::RepeatedPtrField<stored::Extent>& out) {
  for (const Run& extent : in) {
    stored::Extent& added = *out.Add();
    added.set_address(Raw(extent.address));
    added.set_length(extent.length);
  }
}

template <class Address>
auto ReadExtents(const google::protobuf::RepeatedPtrField<stored::Extent>& in) {
  std::vector<core::ExtentOf<Address>> out;
  for (const stored::Extent& extent : in)
    out.push_back({Address{extent.address()}, extent.length()});
  return out;
}

void Write(const core::PeerRecord& in, stored::PeerView& out) {
  out.set_id(Raw(in.id));
  out.set_route(static_cast<uint32_t>(in.route));
  out.set_why_quarantine(in.why_quarantine);
  out.set_has_driver(in.has_driver);
  out.set_anchored(in.anchored);
  out.set_aperture_bytes(in.aperture_bytes);
  WriteExtents(in.extents, *out.mutable_extents());
  out.set_container(Raw(in.container));
}

core::PeerRecord Read(const stored::PeerView& in) {
  return {{static_cast<core::PeerRoute>(in.route()), in.why_quarantine(), in.has_driver()},
          core::HandleId{in.id()},
          in.anchored(),
          in.aperture_bytes(),
          ReadExtents<core::BusAddress>(in.extents()),
          core::HandleId{in.container()}};
}

void Write(const core::BufferRecord& in, stored::Buffer& out) {
  out.set_id(Raw(in.id));
  out.set_tenant(in.name.tenant);
  out.set_name(in.name.name);
  out.set_device_key(in.device_key);
  out.set_size(in.size);
  out.set_footprint(in.footprint);
  if (in.session) out.set_session(Raw(*in.session));
  WriteGrants(in.grants, *out.mutable_grants(), *out.mutable_lossless_grants());
  WriteGrants(in.declared_grants, *out.mutable_declared_grants(),
              *out.mutable_declared_lossless_grants());
  if (in.stream) Write(*in.stream, *out.mutable_stream());
  out.set_deleted(in.deleted);
  out.set_placement(in.placement);
  out.set_request_id(in.request_id);
}

core::BufferRecord Read(const stored::Buffer& in) {
  core::BufferRecord out{.id = core::BufferId{in.id()},
                         .name = {in.tenant(), in.name()},
                         .device_key = in.device_key(),
                         .size = in.size(),
                         .footprint = in.footprint(),
                         .deleted = in.deleted(),
                         .request_id = in.request_id(),
                         .placement = in.placement()};
  if (in.has_session()) out.session = core::SessionId{in.session()};
  out.grants = ReadGrants(in.grants(), in.lossless_grants());
  out.declared_grants = ReadGrants(in.declared_grants(), in.declared_lossless_grants());
  if (in.has_stream()) out.stream = Read(in.stream());
  return out;
}

void Write(const core::SessionRecord& in, stored::Session& out) {
  out.set_id(Raw(in.id));
  out.set_pid(in.identity.process.pid);
  out.set_start_time(in.identity.process.start_time);
  out.set_uid(in.identity.uid);
  out.mutable_gids()->Add(in.identity.gids.begin(), in.identity.gids.end());
  out.set_tenant(in.tenant);
  out.set_closed(in.closed);
  for (const auto& [lease, cause] : in.end_causes)
    (*out.mutable_end_causes())[Raw(lease)] = static_cast<uint32_t>(cause);
}

core::SessionRecord Read(const stored::Session& in) {
  core::SessionRecord out{
      .id = core::SessionId{in.id()},
      .identity = {{in.pid(), in.start_time()}, in.uid(), {in.gids().begin(), in.gids().end()}},
      .tenant = in.tenant(),
      .closed = in.closed()};
  for (const auto& ended : in.end_causes())
    out.end_causes[core::LeaseId{ended.first}] = static_cast<EndCause>(ended.second);
  return out;
}

void Write(const core::LeaseTerms& in, stored::Lease& out) {
  out.set_time_to_live(in.time_to_live.value_or(core::Duration::zero()).count());
  out.set_peer(in.peer);
  out.set_require_revocable(in.require_revocable);
  out.set_resident_loop(in.resident_loop);
}

core::LeaseTerms ReadTerms(const stored::Lease& in) {
  core::LeaseTerms out{.peer = in.peer(),
                       .require_revocable = in.require_revocable(),
                       .resident_loop = in.resident_loop()};
  if (in.time_to_live() != 0) out.time_to_live = core::Duration(in.time_to_live());
  return out;
}

void Write(const core::Dma& in, stored::Lease& out) {
  out.set_peer_may_run(in->may_run);
  out.set_released_on_purpose(in->released_on_purpose);
  if (in->view) Write(*in->view, *out.mutable_peer_view());
  if (in->attaching) {
    out.set_attaching(Raw(in->attaching->id));
    out.set_attaching_through_vfio(in->attaching->through_vfio);
  }
  if (!in->anchor) return;
  stored::Anchor& anchor = *out.mutable_anchor();
  anchor.set_id(Raw(in->anchor->id));
  anchor.set_aperture_bytes(in->anchor->aperture_bytes);
  WriteExtents(in->anchor->extents, *anchor.mutable_extents());
}

core::Dma ReadDma(const stored::Lease& in) {
  core::Dma::Facts out{.may_run = in.peer_may_run(),
                       .released_on_purpose = in.released_on_purpose()};
  if (in.has_peer_view()) out.view = Read(in.peer_view());
  if (in.has_attaching())
    out.attaching = {core::HandleId{in.attaching()}, in.attaching_through_vfio()};
  if (in.has_anchor()) {
    out.anchor = {.id = core::HandleId{in.anchor().id()},
                  .aperture_bytes = in.anchor().aperture_bytes(),
                  .extents = ReadExtents<core::PhysicalAddress>(in.anchor().extents())};
  }
  return core::Dma(std::move(out));
}

void Write(const core::LeaseRecord& in, stored::Lease& out) {
  out.set_id(Raw(in.id));
  out.set_fencing_number(in.fencing_number);
  out.set_session(Raw(in.session));
  out.set_buffer(Raw(in.buffer));
  out.set_offset(in.range.offset);
  out.set_length(in.range.length);
  out.set_access(static_cast<uint32_t>(in.access));
  out.set_state(static_cast<uint32_t>(StateOf(in.phase)));
  out.set_end_cause(static_cast<uint32_t>(in.end_cause));
  out.set_since(in.since.time_since_epoch().count());
  if (in.deadline != core::kNever) out.set_deadline(in.deadline.time_since_epoch().count());
  out.set_request_id(in.request_id);
  for (const core::WindowRecord& window : in.windows.list()) {
    stored::Window& added = *out.add_windows();
    added.set_id(Raw(window.id));
    added.set_view(static_cast<uint32_t>(window.view));
    added.set_aperture_bytes(window.aperture_bytes);
    added.set_revocable(window.revocable);
    added.set_on_holders_word(window.on_holders_word);
    added.set_awaits_word(window.awaits_word);
  }
  out.set_holder_gone(in.holder_gone);
  out.set_gpu_view(in.gpu.held());
  Write(in.terms, out);
  Write(in.dma, out);
  if (in.membership) Write(*in.membership, *out.mutable_membership());
  for (const core::SideRecord& side : in.sides) Write(side, *out.add_sides());
}

core::LeaseRecord Read(const stored::Lease& in) {
  core::LeaseRecord out{
      .id = core::LeaseId{in.id()},
      .fencing_number = in.fencing_number(),
      .session = core::SessionId{in.session()},
      .buffer = core::BufferId{in.buffer()},
      .range = {in.offset(), in.length()},
      .access = static_cast<Access>(in.access()),
      .terms = ReadTerms(in),
      .request_id = in.request_id(),
      .phase = core::PhaseOf(static_cast<LeaseState>(in.state())),
      .end_cause = static_cast<EndCause>(in.end_cause()),
      .since = core::Time(core::Duration(in.since())),
      .deadline = in.has_deadline() ? core::Time(core::Duration(in.deadline())) : core::kNever,
      .holder_gone = in.holder_gone(),
      .dma = ReadDma(in)};
  for (const stored::Window& window : in.windows()) {
    out.windows.Opened({core::HandleId{window.id()}, static_cast<View>(window.view()),
                        window.aperture_bytes(), window.revocable(), window.on_holders_word(),
                        window.awaits_word()});
  }
  if (in.gpu_view()) out.gpu.HandedOut();
  if (in.has_membership()) out.membership = Read(in.membership());
  for (const stored::Side& side : in.sides()) out.sides.push_back(Read(side));
  return out;
}

template <class Table, class Rows, class Erased>
void WriteTable(const Table& table, Rows& rows, Erased& erased) {
  for (const auto& [id, record] : table) {
    if (record) {
      Write(*record, *rows.Add());
    } else {
      erased.Add(Raw(id));
    }
  }
}

template <class Table, class Rows, class Erased>
void ReadTable(const Rows& rows, const Erased& erased, Table& table) {
  using Id = typename Table::key_type;
  for (const auto& row : rows) table[Id{row.id()}] = Read(row);
  for (const uint64_t id : erased) table[Id{id}] = std::nullopt;
}

template <class Table>
void ApplyTable(const Table& changes, Table& state) {
  for (const auto& [id, record] : changes) {
    if (record) {
      state[id] = record;
    } else {
      state.erase(id);
    }
  }
}

}  // namespace

std::string Encode(const core::Changes& changes) {
  stored::Commit commit;
  commit.set_now(changes.now.time_since_epoch().count());
  commit.set_last_buffer(changes.counters.buffer);
  commit.set_last_lease(changes.counters.lease);
  commit.set_last_handle(changes.counters.handle);
  commit.set_last_serial(changes.counters.serial);
  for (const std::string& key : changes.drained) commit.add_drained(key);
  WriteTable(changes.buffers, *commit.mutable_buffers(), *commit.mutable_erased_buffers());
  WriteTable(changes.sessions, *commit.mutable_sessions(), *commit.mutable_erased_sessions());
  WriteTable(changes.leases, *commit.mutable_leases(), *commit.mutable_erased_leases());
  return commit.SerializeAsString();
}

absl::StatusOr<core::Changes> Decode(const std::string& bytes) {
  stored::Commit commit;
  if (!commit.ParseFromString(bytes)) return absl::DataLossError("a record cannot be parsed");
  core::Changes changes{.now = core::Time(core::Duration(commit.now())),
                        .counters = {commit.last_buffer(), commit.last_lease(),
                                     commit.last_handle(), commit.last_serial()},
                        .drained = {commit.drained().begin(), commit.drained().end()}};
  ReadTable(commit.buffers(), commit.erased_buffers(), changes.buffers);
  ReadTable(commit.sessions(), commit.erased_sessions(), changes.sessions);
  ReadTable(commit.leases(), commit.erased_leases(), changes.leases);
  return changes;
}

void Apply(const core::Changes& changes, core::Changes& state) {
  state.now = changes.now;
  state.counters = changes.counters;
  state.drained = changes.drained;
  ApplyTable(changes.buffers, state.buffers);
  ApplyTable(changes.sessions, state.sessions);
  ApplyTable(changes.leases, state.leases);
}

absl::Status CheckWhole(const core::Changes& state) {
  for (const auto& [id, buffer] : state.buffers) {
    if (!buffer ||
        (!buffer->deleted && buffer->session && !state.sessions.contains(*buffer->session))) {
      return absl::DataLossError(absl::StrFormat("buffer %d has no session", Raw(id)));
    }
  }
  for (const auto& [id, lease] : state.leases) {
    const auto buffer = lease ? state.buffers.find(lease->buffer) : state.buffers.end();
    if (!lease || buffer == state.buffers.end() || !state.sessions.contains(lease->session) ||
        lease->range.length == 0 || lease->range.end() < lease->range.offset ||
        lease->range.end() > buffer->second.value().size) {
      return absl::DataLossError(absl::StrFormat("lease %d fits no buffer or session", Raw(id)));
    }
  }
  return absl::OkStatus();
}

}  // namespace barlease::state
