#include "daemon/state/descriptor_store.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <systemd/sd-daemon.h>

#include <cstdlib>

#include "daemon/os/system_error.h"

namespace barlease::state {
namespace {

// The names of many more would not fit in the next broker's environment, so it could not start.
// A systemd before 254 does not announce its store's size, and is taken to have this one.
constexpr uint64_t kMostStored = 4096;

}  // namespace

DescriptorStore::Entry::~Entry() {
  if (fd_ && store_->present_ && !handed_over()) {
    sd_notify(0, absl::StrCat("FDSTOREREMOVE=1\nFDNAME=", name_).c_str());
  }
}

DescriptorStore::DescriptorStore(uint32_t generation)
    : prefix_(absl::StrCat(absl::Hex(generation), "-")) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  if (std::getenv("NOTIFY_SOCKET") != nullptr) {
    const char* announced = std::getenv("FDSTORE");
    if (announced == nullptr || !absl::SimpleAtoi(announced, &capacity_) ||
        capacity_ > kMostStored) {
      capacity_ = kMostStored;
    }
    present_ = capacity_ != 0;
  }
  // NOLINTEND(concurrency-mt-unsafe)

  char** names = nullptr;
  const int count = sd_listen_fds_with_names(/*unset_environment=*/1, &names);
  uint64_t orphans = 0;
  for (int i = 0; i < count; ++i) {
    UniqueFd fd(SD_LISTEN_FDS_START + i);
    const std::string name = names[i];
    std::free(names[i]);
    const size_t plus = name.rfind('+');
    uint32_t note = 0;
    if (name.starts_with(prefix_) && plus != std::string::npos &&
        absl::SimpleHexAtoi(name.substr(plus + 1), &note)) {
      unclaimed_.emplace(name.substr(prefix_.size(), plus - prefix_.size()),
                         Entry(*this, name, note, std::move(fd)));
    } else {
      ++orphans;
    }
  }
  std::free(static_cast<void*>(names));
  orphans_ = places_.Take(orphans);
}

absl::StatusOr<DescriptorStore::Entry> DescriptorStore::Keep(const std::string& key, UniqueFd fd,
                                                             uint32_t note) {
  const std::string name = absl::StrCat(prefix_, key, "+", absl::Hex(note));
  Entry entry(*this, name, note, std::move(fd));
  if (!present_) return entry;
  // A full store drops a descriptor without a word, so the counting is ours.
  if (places_.used() > capacity_) {
    return core::Error(core::Reason::kLimitExceeded,
                       "the broker's descriptor store is full at %d, one for each buffer and each "
                       "lease with addresses; end some%s",
                       capacity_,
                       capacity_ < kMostStored ? ", or raise FileDescriptorStoreMax" : "");
  }
  const int raw = entry.fd();
  // FDPOLL=0, or the manager would drop a GPU's descriptor when the GPU reports an error.
  const int result = sd_pid_notify_with_fds(
      0, 0, absl::StrCat("FDSTORE=1\nFDPOLL=0\nFDNAME=", name).c_str(), &raw, 1);
  if (result < 0) return os::SystemError("store a descriptor with the service manager", -result);
  return entry;
}

std::optional<DescriptorStore::Entry> DescriptorStore::Claim(const std::string& key) {
  const std::lock_guard lock(mutex_);
  auto node = unclaimed_.extract(key);
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

void DescriptorStore::DropUnclaimed() {
  const std::lock_guard lock(mutex_);
  unclaimed_.clear();
}

}  // namespace barlease::state
