// The broker's end of its keeper. It finds the keeper or starts one, tells it of every change, and
// refills the next one when a keeper dies.
//
// No message waits for an answer. Once it is in the socket, the keeper gets it whatever becomes of
// the broker.

#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "daemon/state/keeper_protocol.h"

namespace barlease::state {

using NamedFds = std::map<std::string, UniqueFd>;

// Whether the broker's end kills the processes that it has started, as that of a unit or a pod
// does.
enum class Supervision { kNone, kLikely, kCertain };

// Thread-safe.
class KeeperLink {
 public:
  // A link to no keeper, for the tests of other parts.
  KeeperLink() = default;
  KeeperLink(const KeeperLink&) = delete;
  KeeperLink& operator=(const KeeperLink&) = delete;
  ~KeeperLink() { Leave(); }

  // Returns what the keeper holds. Under certain supervision it waits for a supervised keeper, and
  // starts none. Later keepers are sought only while `owns_socket` says that the path is this
  // broker's.
  absl::StatusOr<NamedFds> Attach(const std::string& socket, Supervision supervision,
                                  std::function<bool()> owns_socket);

  // Has the keeper hold `fd`, which must stay open until Drop or Leave, in place of any other of
  // that name. If no keeper takes it within a moment, it fails, and the name is forgotten.
  absl::Status Keep(const std::string& name, int fd);
  // The same without waiting. A keeper that is away gets it when it is back.
  void KeepSoon(const std::string& name, int fd);
  // Takes note of a descriptor that came from Attach.
  void Adopt(const std::string& name, int fd);
  void Drop(const std::string& name);
  void SetStake(Stake stake);
  // Returns once the keeper has all that it was sent.
  absl::Status Sync();
  // From here on a keeper that dies is replaced. Adopt all that is to be kept first.
  void Watch();
  // Ends the link, and leaves the keeper with what it has. Later calls do nothing.
  void Leave();

  // Whether the broker is going, so that what it lets go of stays with the keeper.
  bool left();
  // At first, what the keeper said as the broker attached.
  Stake stake();
  uint64_t capacity();
  // Why the descriptors would not outlast this broker just now. Empty if they would.
  std::string Problem();

 private:
  absl::StatusOr<KeeperVisit> FindOrStart(bool may_start,
                                          const std::function<void(KeeperMessage)>& take) const;
  void KeepWatch();
  absl::Status Refill();
  // A message that cannot be sent breaks the link, so that a refill sets everything right.
  bool Send(const std::string& word, const std::string& argument, int fd = -1);

  std::string socket_;
  Supervision supervision_ = Supervision::kNone;
  std::function<bool()> owns_socket_;
  std::thread watcher_;

  // Guards all below.
  std::mutex mutex_;
  std::condition_variable changed_;
  KeeperVisit keeper_{.capacity = UINT64_MAX};
  // Empty while the keeper has everything.
  std::string broken_;
  bool left_ = false;
  Stake stake_ = Stake::kNothing;
  std::map<std::string, int> kept_;
};

}  // namespace barlease::state
