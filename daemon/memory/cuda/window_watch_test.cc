#include "daemon/memory/cuda/window_watch.h"

#include <sys/eventfd.h>

#include "tests/support/testing.h"

namespace barlease::memory {
namespace {

TEST_CASE("a window is open until the last copy of its descriptor closes") {
  state::KeeperLink none;
  state::DescriptorStore store(none, 1);
  const std::shared_ptr<WindowWatch> watch = WindowWatch::Create(store).value();
  // Each is added under the same descriptor number, and several share a set.
  std::map<uint64_t, UniqueFd> copies;
  for (uint64_t id = 1; id <= 300; ++id) {
    const UniqueFd window(eventfd(0, EFD_CLOEXEC));
    REQUIRE(watch->Add(core::HandleId{id}, window.get()).ok());
    if (id % 3 == 0) copies[id] = UniqueFd::Duplicate(window.get());
  }
  for (uint64_t id = 1; id <= 400; ++id)
    CHECK(watch->IsOpen(core::HandleId{id}) == copies.contains(id));
}

}  // namespace
}  // namespace barlease::memory
