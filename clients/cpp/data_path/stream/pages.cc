#include "clients/cpp/data_path/stream/pages.h"

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/fork.h"

namespace barlease::internal {

StreamPages::~StreamPages() {
  if (!InForkedChild()) return;
  for (Mapping& mapping : mappings_) mapping.Forget();
}

void StreamPages::Map(StreamPage page, int fd, bool writable) {
  Mapping& mapping = mappings_.at(static_cast<size_t>(page));
  mapping = Mapping(fd, 0, kStreamPageBytes, writable);
  if (!mapping) FailToMap("a stream's page", kStreamPageBytes);
  // The first frame must not take the page fault.
  TryLoad(mapping.data());
}

}  // namespace barlease::internal
