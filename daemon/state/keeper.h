// The keeper: a process that holds the broker's descriptors, and with them its memory, addresses
// and state file, while no broker runs. It does nothing else, so that it has no reason to fail.

#pragma once

#include <absl/status/status.h>

#include <csignal>
#include <map>
#include <string>

#include "daemon/os/claims.h"
#include "daemon/state/keeper_protocol.h"

namespace barlease::state {

class Keeper {
 public:
  // `socket` is the broker's. A keeper that is not `supervised` ends when nothing needs it.
  Keeper(std::string socket, bool supervised);

  // Starts to listen. A supervised keeper first takes everything over from one that is not.
  absl::Status Start();
  // Call it after a fork, since callers see the pid that last began to listen.
  void ListenAsThisProcess();
  // Returns when `stop` is set, or when the keeper is no longer needed.
  void Run(const volatile std::sig_atomic_t& stop);

 private:
  absl::Status ClaimPaths();
  absl::Status TakeOver();
  void Accept();
  // Sends everything that the keeper holds.
  bool Greet(int socket, bool with_lock);
  // Carries out one message of the broker's, or hangs up on a broker that has gone.
  void Serve();
  void Obey(KeeperMessage message);
  // Returns whether the keeper is still needed.
  bool LookAround();

  const std::string socket_;
  const std::string folder_path_;
  const bool supervised_;
  // The folder that `listener_` was made in.
  UniqueFd folder_;
  os::Claim lock_;
  os::Claim listener_;
  UniqueFd broker_;
  pid_t broker_pid_ = 0;
  bool had_broker_ = false;
  bool was_reachable_ = true;
  bool dismissed_ = false;
  Stake stake_ = Stake::kNothing;
  std::map<std::string, UniqueFd> kept_;
};

}  // namespace barlease::state
