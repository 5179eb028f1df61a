#include "clients/cpp/control_plane/sides.h"

#include <map>

#include "barlease/side.h"
#include "proto/wire_enums.h"

namespace barlease::internal {
namespace {

// A side that the broker knows of.
class AddedSide : public SideEntry {
 public:
  AddedSide(const std::shared_ptr<SessionState>& session,
            std::vector<std::shared_ptr<LeaseStatus>> leases, uint64_t id, const std::byte* start)
      : start(start), session_(session), leases_(std::move(leases)), id_(id) {}
  AddedSide(const AddedSide&) = delete;
  AddedSide& operator=(const AddedSide&) = delete;
  ~AddedSide() { Remove(); }

  const std::byte* const start;

  void Remove() noexcept {
    if (InForkedChild() || removed_.exchange(true)) return;
    const std::shared_ptr<SessionState> session = session_.lock();
    if (!session) return;
    v1::RemoveSideRequest request;
    request.set_session_id(session->id());
    request.set_side_id(id_);
    for (const auto& lease : leases_) {
      if (lease->state == LeaseState::kActive) request.add_lease_ids(lease->granted.id);
    }
    try {
      if (request.lease_ids_size() != 0)
        GiveBack(session->transport(), &Transport::Stub::RemoveSide, request);
    } catch (const UnavailableError&) {
      session->monitor().GiveBackLater(&Transport::Stub::RemoveSide, request);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the session has ended.
    }
  }

 private:
  const std::weak_ptr<SessionState> session_;
  const std::vector<std::shared_ptr<LeaseStatus>> leases_;
  const uint64_t id_;
  std::atomic<bool> removed_ = false;
};

struct ListedWindow {
  const std::byte* end = nullptr;
  std::weak_ptr<SessionState> session;
  std::shared_ptr<LeaseStatus> lease;
  std::vector<std::weak_ptr<AddedSide>> sides;
};

struct WindowList {
  std::mutex mutex;
  // By their first bytes.
  std::map<const std::byte*, ListedWindow> windows;
  uint64_t last_side = 0;

  // Returns the window that has `address`, or null.
  std::pair<const std::byte* const, ListedWindow>* Find(const void* address) {
    const auto* byte = static_cast<const std::byte*>(address);
    auto after = windows.upper_bound(byte);
    if (after == windows.begin()) return nullptr;
    auto& before = *std::prev(after);
    return byte < before.second.end ? &before : nullptr;
  }
};

WindowList& AllWindows() {
  static auto& list = *new WindowList;
  return list;
}

std::vector<std::shared_ptr<AddedSide>> SidesOf(ListedWindow& window) {
  std::erase_if(window.sides, [](const auto& side) { return side.expired(); });
  std::vector<std::shared_ptr<AddedSide>> sides;
  for (const auto& each : window.sides) {
    if (auto side = each.lock()) sides.push_back(std::move(side));
  }
  return sides;
}

}  // namespace

std::shared_ptr<void> ListWindow(const Window& window, const std::shared_ptr<SessionState>& session,
                                 const std::shared_ptr<LeaseStatus>& lease) {
  const auto unlist = [](std::byte* start) {
    if (InForkedChild()) return;
    std::unique_lock lock(AllWindows().mutex);
    auto listed = AllWindows().windows.extract(start);
    lock.unlock();
    for (const auto& side : SidesOf(listed.mapped())) side->Remove();
  };
  const std::lock_guard lock(AllWindows().mutex);
  AllWindows().windows[window.data()] = {window.data() + window.size(), session, lease};
  return {window.data(), unlist};
}

}  // namespace barlease::internal

namespace barlease {

std::shared_ptr<internal::SideEntry> AddSide(SideKind kind, bool writes, const Window& bytes,
                                             uint64_t size, const void* index) {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  if (InForkedChild()) return std::make_shared<SideEntry>();
  // These come first, so that they are let go without the lock.
  std::shared_ptr<SessionState> session;
  std::vector<std::shared_ptr<AddedSide>> earlier;
  WindowList& list = AllWindows();
  std::unique_lock lock(list.mutex);
  auto* const own = list.Find(bytes.data());
  if (own != nullptr) session = own->second.session.lock();
  if (!session) return std::make_shared<SideEntry>();

  v1::AddSideRequest request;
  request.set_session_id(session->id());
  request.set_lease_id(own->second.lease->granted.id);
  request.set_side_id(++list.last_side);
  request.set_kind(ToWire(kind));
  request.set_writes(writes);
  request.set_offset(bytes.data() - own->first);
  request.set_length(bytes.size());
  request.set_size_bytes(size);
  std::vector leases = {own->second.lease};
  if (auto* const other = list.Find(index);
      other != nullptr && other->second.session.lock() == session) {
    request.set_index_lease_id(other->second.lease->granted.id);
    request.set_index_offset(static_cast<const std::byte*>(index) - other->first);
    leases.push_back(other->second.lease);
  }
  earlier = SidesOf(own->second);
  // If the call fails with no answer, this takes back what it may have done.
  const auto side =
      std::make_shared<AddedSide>(session, std::move(leases), request.side_id(), bytes.data());
  own->second.sides.push_back(side);
  lock.unlock();

  for (const auto& each : earlier) {
    if (writes && each->closed && each->start == bytes.data()) each->Remove();
  }
  const auto catch_up = [&] { session->monitor().DoChores(); };
  catch_up();
  session->transport().Call(&Transport::Stub::AddSide, request, {.on_retry = catch_up});
  return side;
}

}  // namespace barlease
