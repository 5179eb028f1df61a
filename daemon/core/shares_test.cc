#include "daemon/core/shares.h"

#include "daemon/core/fixture.h"

namespace barlease::core::fake {
namespace {

// Takes one at a time until it is refused.
std::vector<Charge> TakeAll(Shares& shares, Pool pool, const std::vector<std::string>& payers) {
  std::vector<Charge> charges;
  for (auto next = shares.Take(pool, payers); next.ok(); next = shares.Take(pool, payers))
    charges.push_back(*std::move(next));
  return charges;
}

TEST_CASE("a greedy tenant leaves each other tenant its reserve") {
  Shares shares;
  shares.SetTenants({"a", "b", "c"});
  shares.SetCapacity(Pool::kRecords, {60, "the tiny disk"});
  std::vector<Charge> greedy = TakeAll(shares, Pool::kRecords, {"a"});
  CHECK(greedy.size() == 40);
  CHECK_THAT(Text(shares.Take(Pool::kRecords, {"a"})),
             Says("tenant a has 40 ") && Says("40 of the 60 that fit in the tiny disk"));
  const std::vector<Charge> second = TakeAll(shares, Pool::kRecords, {"b"});
  CHECK(second.size() == 10);
  CHECK(TakeAll(shares, Pool::kRecords, {"c"}).size() == 10);
  greedy.clear();
  CHECK(TakeAll(shares, Pool::kRecords, {"c"}).size() == 40);
}

TEST_CASE("a lone tenant has all the records, and leaves root and strangers some connections") {
  Shares shares;
  shares.SetTenants({"a"});
  for (const Pool pool : kPools) shares.SetCapacity(pool, {80, ""});
  CHECK(TakeAll(shares, Pool::kRecords, {"a"}).size() == 80);
  const std::vector<Charge> greedy = TakeAll(shares, Pool::kDescriptors, {"a"});
  CHECK(greedy.size() == 60);
  CHECK(TakeAll(shares, Pool::kDescriptors, {"a", Shares::kRoot}).size() == 10);
  CHECK(TakeAll(shares, Pool::kDescriptors, {Shares::kStrangers}).size() == 10);
}

TEST_CASE_METHOD(Fixture, "buffers and anchors take a tenant's share of the stored descriptors") {
  // "optics" has one buffer, and the two other tenants have a reserve of 1 each.
  broker->shares().SetCapacity(Pool::kStoredDescriptors, {6, "the limit"});
  const LeaseRef first = Acquire(owner, Spec(Access::kRead)).value();
  const LeaseRef second = Acquire(owner, Spec(Access::kRead)).value();
  CHECK((Create(owner, "b", 1).ok() && Create(owner, "c", 1).ok() && Address(owner, first).ok()));
  CHECK(Why(Create(owner, "d", 1)) == Reason::kLimitExceeded);
  CHECK(Why(Address(owner, second)) == Reason::kLimitExceeded);
  CHECK(Create(guest, "own", 1).ok());
  Release(owner, first);
  CHECK(Address(owner, second).ok());
}

TEST_CASE_METHOD(Fixture, "a tenant at its share of records is refused, and an admin gets in") {
  broker->shares().SetCapacity(Pool::kRecords, {6, "the limit"});
  // Each tenant has a session, and "optics" has a buffer.
  CHECK((Acquire(guest, Spec(Access::kRead)).ok() && Acquire(guest, Spec(Access::kRead)).ok()));
  CHECK(Why(Acquire(guest, Spec(Access::kRead))) == Reason::kLimitExceeded);
  CHECK(Why(OpenSession(*broker, guest.caller)) == Reason::kLimitExceeded);
  CHECK(OpenSession(*broker, admin.caller).ok());
}

}  // namespace
}  // namespace barlease::core::fake
