#include "daemon/core/calls.h"

#include "daemon/core/limits.h"
#include "daemon/core/lookup.h"

namespace barlease::core {
namespace {

absl::Status NoStream(const Buffer& buffer) {
  return Error(
      Reason::kBufferExists,
      "\"%s\" is a plain buffer, and no stream; lease it, delete it, or choose another name",
      buffer->name.Full());
}

Found<Buffer> FindStream(Ledger& ledger, const Tenant& tenant, const std::string& name) {
  ASSIGN_OR_RETURN(Buffer & buffer, FindBuffer(ledger, tenant, name, "stream"));
  if (!buffer->stream) return NoStream(buffer);
  return buffer;
}

// Serves CreateStream for a stream that exists.
absl::Status Reuse(Parts& parts, Buffer& buffer, const Caller& caller, const Tenant& tenant,
                   const StreamSpec& spec) {
  if (!buffer->stream) return NoStream(buffer);
  const CheckedDescription& actual = buffer->stream->description;
  ASSIGN_OR_RETURN(const CheckedDescription asked, CheckDescription(spec.description, &actual));
  const DeviceEntry* device = &buffer.device;
  if (!spec.device.empty()) {
    ASSIGN_OR_RETURN(device, FindDevice(parts.ledger, tenant, spec.device));
  }
  if (!asked.SameFrames(actual) || device != &buffer.device) {
    return Error(
        Reason::kFramesDiffer,
        "there is a stream \"%s\" already, of %s, on %s; you asked for %s, on %s. Delete "
        "it once its readers have stopped (`barlease stream delete %s`), or choose another name",
        buffer->name.Full(), actual.Format(), buffer.device.identity.name, asked.Format(),
        device->identity.name, buffer->name.Full());
  }
  // Only the caller that is about to become the writer changes anything.
  const auto is_to_write = [&](LeaseId id) {
    const Lease& lease = parts.ledger.leases.at(id);
    return lease->access != Access::kRead && lease->phase == Phase::kActive && !lease->membership &&
           lease.holder->identity.process == caller.identity.process;
  };
  if (std::ranges::none_of(buffer.leases, is_to_write)) return absl::OkStatus();
  if (asked.attributes != actual.attributes) {
    RETURN_IF_ERROR(parts.world.journal.CheckRoom());
    buffer.Edit().stream->description = asked;
  }
  if (buffer->session && buffer->name.tenant == tenant.name)
    parts.ledger.MoveBuffer(buffer, spec.session);
  return absl::OkStatus();
}

// Slow. `payer` is charged for it.
absl::StatusOr<PagePointer> NewPage(Transaction& tx, const std::string& payer) {
  ASSIGN_OR_RETURN(Charge mapping, tx->ledger.shares.Take(Pool::kStreamPages, {payer}));
  ASSIGN_OR_RETURN(Charge descriptor, tx->ledger.shares.Take(Pool::kStoredDescriptors, {payer}));
  const BufferId id{++tx->ledger.counters.buffer};
  ASSIGN_OR_RETURN(PagePointer page,
                   tx.Unlocked([&, host = tx->ledger.host()]() -> absl::StatusOr<PagePointer> {
                     ASSIGN_OR_RETURN(auto memory, host->Allocate(id, kStreamPageBytes));
                     return MapPage(id, std::move(memory));
                   }));
  page->mapping_charge = std::move(mapping);
  page->descriptor_charge = std::move(descriptor);
  return page;
}

absl::Status CheckMayJoin(const Ledger& ledger, const Lease& lease, const JoinRequest& request) {
  const Buffer& buffer = lease.target;
  if (!buffer->stream) return NoStream(buffer);
  const std::string name = buffer->name.Full();
  RETURN_IF_ERROR(request.expectation.Check(name, buffer->stream->description));
  if (lease->range != Range{0, buffer->size} ||
      (!request.policy && lease->access == Access::kRead)) {
    return Error(Reason::kBadRequest,
                 "lease %d cannot serve that side of \"%s\"; lease the whole buffer, and as the "
                 "writer lease it for write",
                 Raw(lease->id), name);
  }
  if (lease->membership && lease->membership->policy != request.policy) {
    return Error(Reason::kWrongState,
                 "lease %d has joined \"%s\" as another side; acquire a lease for each side",
                 Raw(lease->id), name);
  }
  if (request.policy != ReaderPolicy::kLossless) return absl::OkStatus();
  return buffer.CheckLossless(TenantOf(ledger, lease.holder));
}

absl::StatusOr<uint32_t> FreeSeat(const Ledger& ledger, const Lease& lease) {
  std::set<uint32_t> taken;
  for (const LeaseId id : lease.target.stream_state.seated) {
    const Membership& other = *ledger.leases.at(id)->membership;
    if (other.lossless()) taken.insert(other.seat);
  }
  // Seats are used in turn, so that a reader whose lease was cut has long left the next one.
  for (uint32_t step = 0; step < kLosslessSeats; ++step) {
    const auto seat = static_cast<uint32_t>((Raw(lease->id) + step) % kLosslessSeats);
    if (!taken.contains(seat)) return seat;
  }
  return Error(Reason::kLimitExceeded,
               "\"%s\" has %d lossless readers, the most allowed; close one, or read it lossy",
               lease.target->name.Full(), kLosslessSeats);
}

absl::Status Seat(Parts& parts, Lease& lease, std::optional<ReaderPolicy> policy,
                  const PagePointer& report) {
  const StreamState& stream = lease.target.stream_state;
  Membership member{.policy = policy};
  if (policy) {
    Board& board = stream.board();
    if (member.lossless()) {
      ASSIGN_OR_RETURN(member.seat, FreeSeat(parts.ledger, lease));
      // The writer finds the seat before the place is chosen, so it spares the frame at that place.
      stream.gate().seats.at(member.seat).place = FrameNumber(board.head) + 1;
      board.seats.at(member.seat) = Raw(lease->id);
      ++board.version;
    }
    const uint64_t started = board.started;
    report->As<ReaderReport>().gone_writer =
        started == board.writer && board.State() == WriterState::kLive ? 0 : started;
    report->As<ReaderReport>().place = FrameNumber(board.announced) + 1;
    for (auto it = stream.readers.begin(); it != stream.readers.end() && it->first == member.number;
         ++it)
      ++member.number;
    member.report = report->id;
  }
  lease.Edit().membership = member;
  parts.ledger.AddMember(lease, report);
  return absl::OkStatus();
}

std::vector<StreamPage> PagesOf(const Membership& member) {
  std::vector pages = {StreamPage::kBoard, StreamPage::kBell};
  if (!member.policy || member.lossless()) pages.push_back(StreamPage::kGate);
  if (member.policy) pages.push_back(StreamPage::kReport);
  return pages;
}

}  // namespace

absl::StatusOr<CreatedStream> CreateStream(Broker& broker, const Caller& caller,
                                           const StreamSpec& spec) {
  Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant tenant, ActingTenant(tx->ledger, caller, spec.session));
  ASSIGN_OR_RETURN(const BufferName name, ParseBufferName(spec.name, tenant.name, "stream"));
  while (tx->creating.contains(name))
    tx.Unlocked([created = tx->creating.at(name)] { created.wait(); });
  RETURN_IF_ERROR(ActingTenant(tx->ledger, caller, spec.session).status());

  const Found<Buffer> existing = FindBuffer(tx->ledger, tenant, spec.name, "stream");
  if (existing.ok()) {
    RETURN_IF_ERROR(Reuse(*tx, *existing, caller, tenant, spec));
    return CreatedStream{DescribeStream(tx->ledger, *existing), /*created=*/false};
  }
  const DeclaredBuffer* declared = tx->ledger.policy.Declared(name);
  const CheckedDescription* defaults =
      declared != nullptr && declared->stream ? &*declared->stream : nullptr;
  const bool described = !spec.description.element_type.empty() || defaults != nullptr;
  if (name.tenant != tenant.name) return existing.status();
  if (!described) {
    return Error(Reason::kBufferNotFound,
                 "there is no stream \"%s\" to go on with; to create it, give the type and the "
                 "shape of its frames",
                 name.Full());
  }
  ASSIGN_OR_RETURN(const CheckedDescription description,
                   CheckDescription(spec.description, defaults));
  ASSIGN_OR_RETURN(
      const Buffer& buffer,
      MakeBuffer(
          tx, tenant,
          {.name = spec.name,
           .size = description.geometry().size_bytes(),
           .device = spec.device.empty() && defaults != nullptr ? declared->device : spec.device,
           .session = spec.session,
           .stream = description}));
  return CreatedStream{DescribeStream(tx->ledger, buffer), /*created=*/true};
}

absl::StatusOr<StreamInfo> GetStream(Broker& broker, const Caller& caller,
                                     const std::string& name) {
  const Locked tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(const Buffer& buffer, FindStream(tx->ledger, *tenant, name));
  return DescribeStream(tx->ledger, buffer);
}

absl::StatusOr<Page<StreamInfo>> ListStreams(Broker& broker, const Caller& caller,
                                             PageRequest page) {
  const Locked tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  if (page.size == 0 || page.size > limits::kStreamsPerPage) page.size = limits::kStreamsPerPage;
  return Paginate<StreamInfo>(tx->ledger.buffers, page, [&](const Buffer& buffer) {
    const bool shown = buffer->stream && !buffer->deleted && buffer.VisibleTo(*tenant);
    return shown ? std::optional(DescribeStream(tx->ledger, buffer)) : std::nullopt;
  });
}

absl::Status DeleteStream(Broker& broker, const Caller& caller, const std::string& name) {
  const Transaction tx(broker);
  ASSIGN_OR_RETURN(const Tenant* tenant, tx->ledger.policy.Authenticate(caller));
  ASSIGN_OR_RETURN(Buffer & buffer, FindStream(tx->ledger, *tenant, name));
  return DeleteIfUnused(*tx, *tenant, buffer);
}

absl::StatusOr<Joined> JoinStream(Broker& broker, const Caller& caller, LeaseRef ref,
                                  const JoinRequest& request) {
  // These come first, so that pages which are not used after all are freed without the lock.
  std::map<StreamPage, PagePointer> fresh;
  PagePointer report;
  Transaction tx(broker);
  ASSIGN_OR_RETURN(const Lease& before, FindActiveLease(tx->ledger, caller, ref));
  RETURN_IF_ERROR(CheckMayJoin(tx->ledger, before, request));
  RETURN_IF_ERROR(tx->world.journal.CheckRoom());
  const std::string owner = before.target->name.tenant;
  const std::string holder = before.holder->tenant;
  const bool needs_report = request.policy && !before->membership;
  if (before.target.stream_state.pages.empty()) {
    for (const StreamPage kind : {StreamPage::kBoard, StreamPage::kBell, StreamPage::kGate}) {
      ASSIGN_OR_RETURN(fresh[kind], NewPage(tx, owner));
    }
  }
  if (needs_report) {
    ASSIGN_OR_RETURN(report, NewPage(tx, holder));
  }

  ASSIGN_OR_RETURN(Lease & lease, FindActiveLease(tx->ledger, caller, ref));
  RETURN_IF_ERROR(CheckMayJoin(tx->ledger, lease, request));
  Buffer& buffer = lease.target;
  if (buffer.stream_state.pages.empty()) {
    for (const auto& [kind, page] : fresh) buffer.Edit().stream->pages[kind] = page->id;
    buffer.stream_state.pages = std::move(fresh);
  }
  if (!lease->membership) RETURN_IF_ERROR(Seat(*tx, lease, request.policy, report));
  return Joined{DescribeStream(tx->ledger, buffer), PagesOf(*lease->membership),
                lease->membership->seat};
}

absl::StatusOr<Redeemed> OpenStreamPage(Broker& broker, const Identity& identity, LeaseRef ref,
                                        StreamPage kind) {
  Transaction tx(broker);
  ASSIGN_OR_RETURN(const Lease& lease, FindOwnLease(tx->ledger, {identity, ""}, ref));
  // A writer may write all of a transient stream and end, as soon as its reader has joined.
  if (!lease.target->deleted)
    RETURN_IF_ERROR(FindActiveLease(tx->ledger, {identity, ""}, ref).status());
  if (!lease->membership || std::ranges::count(PagesOf(*lease->membership), kind) == 0) {
    return Error(Reason::kRightMissing,
                 "lease %d has no %s page; call JoinStream, and ask for the pages that it lists",
                 Raw(lease->id), WordFor(kind));
  }
  const bool writable = kind != StreamPage::kBoard || !lease->membership->policy;
  auto memory =
      (kind == StreamPage::kReport ? lease.report : lease.target.stream_state.pages.at(kind))
          ->memory;
  ASSIGN_OR_RETURN(Handout handout, tx.Unlocked([&] {
    return std::exchange(memory, nullptr)
        ->OpenView(View::kCpu, {0, kStreamPageBytes}, writable, HandleId{});
  }));
  return Redeemed{.handout = std::move(handout)};
}

}  // namespace barlease::core
