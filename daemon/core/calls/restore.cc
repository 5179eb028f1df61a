#include "daemon/core/calls.h"

#include <algorithm>

namespace barlease::core {
namespace {

// Returns null if the page did not survive.
PagePointer RestorePage(Ledger& ledger, BufferId id, const std::string& payer) {
  std::shared_ptr<Memory> memory = ledger.host()->RestoreMemory(id, kStreamPageBytes, 0);
  PagePointer page = memory ? MapPage(id, std::move(memory)).value_or(nullptr) : nullptr;
  if (!page) return nullptr;
  page->mapping_charge = ledger.shares.Force(Pool::kStreamPages, payer);
  page->descriptor_charge = ledger.shares.Force(Pool::kStoredDescriptors, payer);
  return page;
}

// A stream on a `pci` device can outlast its pages. The next side to join then makes new ones.
void RestoreStream(Ledger& ledger, Buffer& buffer) {
  auto& pages = buffer.stream_state.pages;
  for (const auto& [kind, id] : buffer->stream->pages)
    pages[kind] = RestorePage(ledger, id, buffer->name.tenant);
  if (std::ranges::all_of(pages, [](const auto& page) { return page.second != nullptr; })) return;
  pages.clear();
  buffer.Edit().stream->pages.clear();
}

// A side whose pages are lost no longer hears of the others, so it is revoked.
void RestoreMember(Parts& parts, Lease& lease) {
  const Membership& member = *lease->membership;
  const PagePointer report =
      member.policy ? RestorePage(parts.ledger, member.report, lease.holder->tenant) : nullptr;
  if (!lease.target.stream_state.pages.empty() && (report || !member.policy))
    return parts.ledger.AddMember(lease, report);
  lease.Edit().membership.reset();
  parts.lifecycle.Revoke(lease, EndCause::kBrokerRestarted, parts.ledger.policy.grace_period);
}

// Returns false if the buffer's memory did not survive.
bool RestoreBuffer(Ledger& ledger, const BufferRecord& record) {
  const auto device = std::ranges::find(ledger.devices, record.device_key, &DeviceEntry::key);
  if (device == ledger.devices.end()) return false;
  auto memory = device->device->RestoreMemory(record.id, record.footprint, record.placement);
  if (!memory) return false;
  Buffer& buffer = ledger.AddBuffer(record, *device, std::move(memory));
  if (record.stream) RestoreStream(ledger, buffer);
  return true;
}

// Finds what keeps the lease's addresses valid. Returns false if some of that did not survive.
bool RestoreDma(Peers& peers, Memory& memory, LeaseRecord& lease, DmaHandles& handles) {
  Dma& dma = lease.dma;
  bool whole = true;
  if (dma->attaching) {
    PeerRecord unfinished{{PeerRoute::kShim}, dma->attaching->id};
    const std::shared_ptr<PeerView> view = peers.Restore(lease.terms.peer, unfinished);
    dma.AttachInterrupted(/*left_in_shim=*/view && !view->Cut(/*peer_stopped=*/true));
  }
  if (std::optional<PeerRecord> view = dma->view) {
    handles.view = peers.Restore(lease.terms.peer, *view);
    std::shared_ptr<Anchor> anchor = view->anchored ? memory.RestoreAnchor(view->id) : nullptr;
    whole = handles.view && view->anchored == (anchor != nullptr);
    dma.ViewGone();
    if (handles.view) {
      dma.ViewAttached(*std::move(view));
      handles.view_anchor = std::move(anchor);
    }
  }
  if (!dma->anchor) return whole;
  handles.anchor = memory.RestoreAnchor(dma->anchor->id);
  if (!handles.anchor) dma.AnchorLost();
  return whole && handles.anchor;
}

}  // namespace

Restored Restore(Broker& broker, const Changes& state) {
  const Transaction tx(broker);
  Ledger& ledger = tx->ledger;
  ledger.counters = state.counters;
  ledger.counters.serial = std::max(state.counters.serial, tx->world.serial_floor);
  for (const std::string& key : state.drained) ledger.SetDrained(key, true);

  Restored restored;
  Changes lost{.now = tx->now(), .counters = ledger.counters, .drained = state.drained};
  for (const auto& [id, record] : state.sessions) {
    const Session& session = ledger.AddSession(record.value());
    restored.processes[session->identity.process] = session->tenant;
  }
  for (const auto& [id, record] : state.buffers) {
    if (!RestoreBuffer(ledger, record.value())) lost.buffers[id] = std::nullopt;
  }
  std::vector<LeaseId> without_addresses;
  for (const auto& [id, stored] : state.leases) {
    LeaseRecord record = stored.value();
    if (lost.buffers.contains(record.buffer)) {
      lost.leases[id] = std::nullopt;
      if (!record.holder_gone)
        ledger.sessions.at(record.session).Edit().end_causes[id] = EndCause::kBrokerRestarted;
      if (record.dma.AddressIsOut()) ++restored.lost_addresses;
      continue;
    }
    DmaHandles handles;
    if (!RestoreDma(tx->world.peers, *ledger.buffers.at(record.buffer).memory, record, handles))
      without_addresses.push_back(id);
    tx->lifecycle.Resume(std::move(record), std::move(handles));
  }

  // Only now may rows be erased, since a session or a deleted buffer goes with its last lease.
  ForEach(ledger.leases, [&](Lease& lease) {
    if (lease->membership) RestoreMember(*tx, lease);
  });
  ForEach(ledger.leases, without_addresses,
          [&](Lease& lease) { tx->lifecycle.AddressesLost(lease); });
  ForEach(ledger.sessions, [&](Session& session) {
    if (session->closed) ledger.MarkClosed(session);
  });
  restored.lost_buffers = lost.buffers.size();
  restored.lost_leases = lost.leases.size();
  tx->world.journal.Append(lost);
  return restored;
}

}  // namespace barlease::core
