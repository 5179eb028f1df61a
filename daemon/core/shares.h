// Divides among the tenants what the broker itself has only so much of, such as descriptors and
// threads, so that no tenant can starve another.
//
// Half of each pool is held in reserve, in equal parts for each tenant, and the other half goes to
// whoever comes first. So a tenant can always have its own reserve, and a lone tenant can have it
// all. Root has a small reserve of its own for connections and calls, and so do callers who are in
// no tenant, to be told so.

#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "daemon/core/account.h"
#include "daemon/core/types.h"

namespace barlease::core {

enum class Pool {
  // One for each buffer, anchor, VFIO container and page of a stream.
  kStoredDescriptors,
  // One for each buffer, session and lease, in the broker's memory and in the state file.
  kRecords,
  // For connections, and for watching processes.
  kDescriptors,
  // One for each connection to the descriptor socket.
  kThreads,
  // Calls in flight, and the events that are queued for them.
  kCalls,
  // Three for each stream, and one for each of its readers. The broker has each one mapped.
  kStreamPages,
};
inline constexpr std::array kPools = {Pool::kStoredDescriptors, Pool::kRecords, Pool::kDescriptors,
                                      Pool::kThreads,           Pool::kCalls,   Pool::kStreamPages};

// Returns the name that the API and the metrics use, like "stored_descriptors".
const char* Name(Pool pool);

struct Capacity {
  uint64_t count = kUnlimited;
  // The limit that sets it: "the broker's limit of 1024 open files (`ulimit -n`, LimitNOFILE)".
  std::string cause;
};

struct ShareInfo {
  std::string tenant;
  Pool pool = Pool::kRecords;
  uint64_t used = 0;
  uint64_t limit = 0;
};

// Thread-safe. It must outlive its charges.
class Shares {
 public:
  // No tenant can have these names.
  static constexpr const char* kRoot = "(root)";
  static constexpr const char* kStrangers = "(strangers)";

  void SetTenants(std::set<std::string> tenants);
  // Charges that stand are not taken back.
  void SetCapacity(Pool pool, Capacity capacity);

  // Charges the first of `payers` that has room. The error is about the very first.
  absl::StatusOr<Charge> Take(Pool pool, const std::vector<std::string>& payers,
                              uint64_t amount = 1);
  // Charges with no limit. Use it for what exists already, or has been checked.
  Charge Force(Pool pool, const std::string& tenant, uint64_t amount = 1);
  std::vector<ShareInfo> List();

 private:
  struct Division {
    Capacity capacity;
    std::map<std::string, Account> accounts;
  };

  uint64_t ReserveOf(Pool pool, const std::string& payer);
  uint64_t LimitOf(Pool pool, const std::string& payer);

  std::mutex mutex_;
  std::set<std::string> tenants_;
  std::map<Pool, Division> pools_;
};

}  // namespace barlease::core
