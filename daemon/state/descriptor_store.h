// The descriptors that keep memory and addresses alive from one broker to the next, by way of the
// keeper.
//
// A descriptor is stored before the journal mentions it and removed after the journal has stopped
// to, so a crash leaves at worst a descriptor that nobody claims. Names begin with the journal's
// generation. Those of another generation belong to a state that could not be read; a peer may
// still write to their memory, so they are left alone.

#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/posix/unique_fd.h"
#include "daemon/state/keeper_link.h"

namespace barlease::state {

// Thread-safe. It must outlive its entries.
class DescriptorStore {
 public:
  // A descriptor, and its place with the keeper.
  class Entry {
   public:
    Entry(Entry&& other) noexcept = default;
    Entry& operator=(Entry&& other) = delete;
    ~Entry();

    int fd() const { return fd_.get(); }
    uint32_t note() const { return note_; }
    // Whether the next broker is to have it.
    bool handed_over() const { return keeper_->left(); }

   private:
    friend class DescriptorStore;
    Entry(KeeperLink& keeper, std::string name, uint32_t note, UniqueFd fd)
        : keeper_(&keeper), name_(std::move(name)), note_(note), fd_(std::move(fd)) {}

    KeeperLink* keeper_;
    std::string name_;
    uint32_t note_;
    UniqueFd fd_;
  };

  // `inherited` is what the keeper holds.
  DescriptorStore(KeeperLink& keeper, uint32_t generation, NamedFds inherited = {});
  DescriptorStore(const DescriptorStore&) = delete;
  DescriptorStore& operator=(const DescriptorStore&) = delete;
  // Leaves the keeper with what has not been claimed.
  ~DescriptorStore() { keeper_.Leave(); }

  // `key` is short and unique. `note` comes back with the descriptor.
  absl::StatusOr<Entry> Keep(const std::string& key, UniqueFd fd, uint32_t note = 0);
  // What the last broker kept under `key`.
  std::optional<Entry> Claim(const std::string& key);
  // Whether Claim would find it.
  bool Has(const std::string& key);
  void DropUnclaimed();

  // How many descriptors belong to a state that is lost.
  size_t orphans() const { return orphans_.size(); }
  void DropOrphans() { orphans_.clear(); }

 private:
  KeeperLink& keeper_;
  const std::string prefix_;
  std::vector<Entry> orphans_;
  std::mutex mutex_;
  std::map<std::string, Entry> unclaimed_;
};

// Takes what systemd's descriptor store passed to this process, which is where the first release
// kept its descriptors. Call it before any thread starts, or any descriptor is opened.
NamedFds TakeFromSystemd();

// Gives those to the keeper, adds them to `inherited`, and only then has systemd drop them.
absl::Status MoveToKeeper(NamedFds from_systemd, KeeperLink& keeper, NamedFds& inherited);

}  // namespace barlease::state
