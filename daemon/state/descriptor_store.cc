#include "daemon/state/descriptor_store.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <systemd/sd-daemon.h>

#include <cstdlib>

#include "daemon/core/errors.h"

namespace barlease::state {

DescriptorStore::Entry::~Entry() {
  if (fd_) keeper_->Drop(name_);
}

DescriptorStore::DescriptorStore(KeeperLink& keeper, uint32_t generation, NamedFds inherited)
    : keeper_(keeper), prefix_(absl::StrCat(absl::Hex(generation), "-")) {
  for (auto& [name, fd] : inherited) {
    keeper.Adopt(name, fd.get());
    const size_t plus = name.rfind('+');
    uint32_t note = 0;
    if (name.starts_with(prefix_) && plus != std::string::npos &&
        absl::SimpleHexAtoi(name.substr(plus + 1), &note)) {
      unclaimed_.emplace(name.substr(prefix_.size(), plus - prefix_.size()),
                         Entry(keeper, name, note, std::move(fd)));
    } else {
      orphans_.push_back(Entry(keeper, name, note, std::move(fd)));
    }
  }
}

absl::StatusOr<DescriptorStore::Entry> DescriptorStore::Keep(const std::string& key, UniqueFd fd,
                                                             uint32_t note) {
  const std::string name = absl::StrCat(prefix_, key, "+", absl::Hex(note));
  RETURN_IF_ERROR(keeper_.Keep(name, fd.get()));
  return Entry(keeper_, name, note, std::move(fd));
}

std::optional<DescriptorStore::Entry> DescriptorStore::Claim(const std::string& key) {
  const std::lock_guard lock(mutex_);
  auto node = unclaimed_.extract(key);
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

bool DescriptorStore::Has(const std::string& key) {
  const std::lock_guard lock(mutex_);
  return unclaimed_.contains(key);
}

void DescriptorStore::DropUnclaimed() {
  const std::lock_guard lock(mutex_);
  unclaimed_.clear();
}

NamedFds TakeFromSystemd() {
  char** names = nullptr;
  const int count = sd_listen_fds_with_names(/*unset_environment=*/1, &names);
  NamedFds passed;
  for (int i = 0; i < count; ++i) {
    passed[names[i]] = UniqueFd(SD_LISTEN_FDS_START + i);
    std::free(names[i]);
  }
  std::free(static_cast<void*>(names));
  return passed;
}

absl::Status MoveToKeeper(NamedFds from_systemd, KeeperLink& keeper, NamedFds& inherited) {
  if (from_systemd.empty()) return absl::OkStatus();
  // The state file will say what is really at stake, once it has been read.
  keeper.SetStake(Stake::kAddresses);
  for (const auto& [name, fd] : from_systemd) RETURN_IF_ERROR(keeper.Keep(name, fd.get()));
  RETURN_IF_ERROR(keeper.Sync());
  for (auto& [name, fd] : from_systemd) {
    sd_notify(0, absl::StrCat("FDSTOREREMOVE=1\nFDNAME=", name).c_str());
    inherited[name] = std::move(fd);
  }
  return absl::OkStatus();
}

}  // namespace barlease::state
