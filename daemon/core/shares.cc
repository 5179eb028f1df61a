#include "daemon/core/shares.h"

#include "daemon/core/errors.h"

namespace barlease::core {
namespace {

// Enough for a dozen commands at a time.
constexpr uint64_t kSmallReserve = 128;

struct PoolWords {
  const char* name;
  const char* what;
  const char* way_out;
};

PoolWords WordsOf(Pool pool) {
  switch (pool) {
    case Pool::kStoredDescriptors:
      return {"stored_descriptors", "descriptors for buffers and for leases with addresses",
              "delete a buffer or release such a lease"};
    case Pool::kRecords:
      return {"records", "records of buffers, sessions and leases", "end some of those"};
    case Pool::kDescriptors:
      return {"descriptors", "descriptors for connections and processes", "close some sessions"};
    case Pool::kThreads:
      return {"threads", "threads, one for each session that has mapped something",
              "close some sessions"};
    case Pool::kStreamPages:
      return {"stream_pages", "pages for streams and their readers",
              "delete a stream or close a reader"};
    case Pool::kCalls:
      break;
  }
  return {"calls", "calls in flight", "let some finish"};
}

}  // namespace

const char* Name(Pool pool) { return WordsOf(pool).name; }

void Shares::SetTenants(std::set<std::string> tenants) {
  const std::lock_guard lock(mutex_);
  tenants_ = std::move(tenants);
  for (const Pool pool : kPools) {
    for (const std::string& tenant : tenants_) pools_[pool].accounts[tenant];
    for (const char* payer : {kRoot, kStrangers}) pools_[pool].accounts[payer];
  }
}

void Shares::SetCapacity(Pool pool, Capacity capacity) {
  const std::lock_guard lock(mutex_);
  pools_[pool].capacity = std::move(capacity);
}

uint64_t Shares::ReserveOf(Pool pool, const std::string& payer) {
  const uint64_t all = pools_[pool].capacity.count;
  if (tenants_.contains(payer)) return all / 2 / tenants_.size();
  const bool for_callers =
      pool == Pool::kDescriptors || pool == Pool::kThreads || pool == Pool::kCalls;
  return for_callers && (payer == kRoot || payer == kStrangers) ? std::min(kSmallReserve, all / 8)
                                                                : 0;
}

uint64_t Shares::LimitOf(Pool pool, const std::string& payer) {
  if (!tenants_.contains(payer)) return ReserveOf(pool, payer);
  uint64_t left = pools_[pool].capacity.count;
  for (const auto& [other, account] : pools_[pool].accounts) {
    if (other != payer) left -= std::min(left, std::max(account.used(), ReserveOf(pool, other)));
  }
  // The capacity can shrink under what the others have. The reserve is promised all the same.
  return std::max(left, ReserveOf(pool, payer));
}

absl::StatusOr<Charge> Shares::Take(Pool pool, const std::vector<std::string>& payers,
                                    uint64_t amount) {
  const std::lock_guard lock(mutex_);
  Division& division = pools_[pool];
  for (const std::string& payer : payers) {
    const uint64_t limit = amount == 0 ? kUnlimited : LimitOf(pool, payer);
    if (Charge charge = division.accounts[payer].Take(amount, limit)) return charge;
  }
  const std::string& payer = payers.front();
  const PoolWords words = WordsOf(pool);
  return Error(Reason::kLimitExceeded,
               "tenant %s has %d of the broker's %s, and its share is %d of the %d that fit in %s; "
               "%s, or ask an admin for more room",
               payer, division.accounts[payer].used(), words.what, LimitOf(pool, payer),
               division.capacity.count, division.capacity.cause, words.way_out);
}

Charge Shares::Force(Pool pool, const std::string& tenant, uint64_t amount) {
  const std::lock_guard lock(mutex_);
  return pools_[pool].accounts[tenant].Take(amount);
}

std::vector<ShareInfo> Shares::List() {
  const std::lock_guard lock(mutex_);
  std::vector<ShareInfo> shares;
  for (const std::string& tenant : tenants_) {
    for (const Pool pool : kPools)
      shares.push_back({tenant, pool, pools_[pool].accounts[tenant].used(), LimitOf(pool, tenant)});
  }
  return shares;
}

}  // namespace barlease::core
