#include "common/cuda/nvml.h"

#include "tests/support/testing.h"

namespace barlease {
namespace {

TEST_CASE("the use of BAR1 is known only for a GPU that NVML has") {
  CHECK(Nvml("0000:17:00.0", BARLEASE_MOCK_NVML).Bar1UsedBytes().value() == 6 << 20);
  CHECK_FALSE(Nvml("0000:65:00.0", BARLEASE_MOCK_NVML).Bar1UsedBytes().has_value());
  CHECK_FALSE(Nvml("0000:17:00.0", "libno-such-library.so").Bar1UsedBytes().has_value());
}

}  // namespace
}  // namespace barlease
