// The one-time tickets that holders redeem for descriptors. They are not stored: after a restart, a
// holder asks for a new one.

#pragma once

#include <map>
#include <variant>

#include "daemon/core/types.h"

namespace barlease::core {

enum class AnchorOf { kPhysicalAddresses, kPeerView };
using TicketPurpose = std::variant<View, AnchorOf>;

class Tickets {
 public:
  struct Entry {
    LeaseId lease{};
    TicketPurpose purpose;
  };

  // `serial` is the counter that numbers the tickets.
  explicit Tickets(uint64_t& serial) : serial_(serial) {}

  // Replaces the lease's unused ticket for that purpose, if it has one.
  Ticket Issue(LeaseId lease, TicketPurpose purpose) {
    const Ticket ticket{++serial_};
    entries_.erase(std::exchange(by_lease_[lease][purpose], ticket));
    entries_[ticket] = {lease, purpose};
    return ticket;
  }

  // Returns null if the ticket is used, replaced or unknown.
  const Entry* Find(Ticket ticket) const {
    const auto found = entries_.find(ticket);
    return found == entries_.end() ? nullptr : &found->second;
  }

  void Drop(LeaseId lease, TicketPurpose purpose) {
    if (const auto found = by_lease_.find(lease); found != by_lease_.end())
      entries_.erase(found->second[purpose]);
  }

  void DropAll(LeaseId lease) {
    if (const auto issued = by_lease_.extract(lease)) {
      for (const auto& [purpose, ticket] : issued.mapped()) entries_.erase(ticket);
    }
  }

 private:
  uint64_t& serial_;
  std::map<Ticket, Entry> entries_;
  std::map<LeaseId, std::map<TicketPurpose, Ticket>> by_lease_;
};

}  // namespace barlease::core
