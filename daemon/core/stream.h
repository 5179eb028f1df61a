// What makes a buffer a stream in the running broker: the pages that it shares with its sides, and
// who those sides are. barlease/stream_pages.h has the pages' layouts.

#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "barlease/stream_pages.h"
#include "daemon/core/account.h"
#include "daemon/core/device.h"

namespace barlease::core {

class Ledger;
struct Buffer;

// A page of `host` memory that is in no table. The broker has it mapped, and trusts no word of it.
struct SharedPage {
  BufferId id{};
  std::shared_ptr<Memory> memory;
  std::shared_ptr<std::byte> data;
  Charge mapping_charge;
  Charge descriptor_charge;

  template <class Layout>
  Layout& As() const {
    return *reinterpret_cast<Layout*>(data.get());
  }
};
using PagePointer = std::shared_ptr<SharedPage>;

// Slow. Maps a page that `host` has allocated or restored.
absl::StatusOr<PagePointer> MapPage(BufferId id, std::shared_ptr<Memory> memory);

struct StreamState {
  // The board, the bell and the gate. They are made when the first side joins.
  std::map<StreamPage, PagePointer> pages;
  // The readers whose leases are active, by their numbers.
  std::map<uint32_t, LeaseId> readers;
  // The leases of writers and of lossless readers. A seat stays taken until its lease has ended,
  // since a holder that is being revoked may still store into it.
  std::set<LeaseId> seated;

  Board& board() const { return pages.at(StreamPage::kBoard)->As<Board>(); }
  Gate& gate() const { return pages.at(StreamPage::kGate)->As<Gate>(); }
};

using Wake = std::function<void(const std::atomic<uint32_t>& futex)>;

// Makes the stream's board match the ledger, and wakes the sides so that they see it.
void PostBoard(const Ledger& ledger, const Buffer& buffer, const Wake& wake);

StreamInfo DescribeStream(const Ledger& ledger, const Buffer& buffer);

}  // namespace barlease::core
