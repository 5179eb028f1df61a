#include "daemon/memory/cuda/window_watch.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <sys/epoll.h>

#include "daemon/os/files.h"
#include "daemon/os/system_error.h"
#include "daemon/state/store_keys.h"

namespace barlease::memory {

absl::StatusOr<std::shared_ptr<WindowWatch>> WindowWatch::Create(state::DescriptorStore& store) {
  auto watch = std::make_shared<WindowWatch>();
  for (size_t i = 0; i < kSets; ++i) {
    if (auto kept = store.Claim(state::WatchKey(i))) {
      watch->sets_.push_back(*std::move(kept));
      continue;
    }
    UniqueFd fd(epoll_create1(EPOLL_CLOEXEC));
    if (!fd) return os::SystemError("create an epoll set");
    ASSIGN_OR_RETURN(auto set, store.Keep(state::WatchKey(i), std::move(fd)));
    watch->sets_.push_back(std::move(set));
  }
  return watch;
}

absl::Status WindowWatch::Add(core::HandleId id, int fd) {
  epoll_event event{.events = 0, .data = {.u64 = core::Raw(id)}};
  if (epoll_ctl(SetOf(id), EPOLL_CTL_ADD, fd, &event) != 0)
    return os::SystemError("watch a window");
  return absl::OkStatus();
}

bool WindowWatch::IsOpen(core::HandleId id) const {
  const absl::StatusOr<std::string> info =
      os::ReadFile(absl::StrCat("/proc/self/fdinfo/", SetOf(id)));
  if (!info.ok()) return true;
  // Each member has a line: "tfd: 7 events: 18 data: 2a pos:0 ...".
  bool at_data = false;
  for (const absl::string_view word :
       absl::StrSplit(*info, absl::ByAnyChar(" \t\n"), absl::SkipEmpty())) {
    uint64_t data = 0;
    if (at_data && (!absl::SimpleHexAtoi(word, &data) || data == core::Raw(id))) return true;
    at_data = word == "data:";
  }
  return false;
}

}  // namespace barlease::memory
