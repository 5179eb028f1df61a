// Keeps descriptors, and with them memory and addresses, alive while the broker restarts, in the
// service manager's store (FileDescriptorStoreMax= in systemd). With no manager it keeps nothing.
//
// A descriptor is stored before the journal mentions it and removed after the journal has stopped
// to, so a crash leaves at worst a descriptor that nobody claims. Names begin with the journal's
// generation. Those of another generation belong to a state that could not be read; a device may
// still write to their memory, so they are left alone.

#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "common/unique_fd.h"
#include "daemon/core/account.h"
#include "daemon/core/errors.h"

namespace barlease::state {

class DescriptorStore {
 public:
  // A descriptor, and its place in the store. Giving that up may wait for the service manager.
  class Entry {
   public:
    Entry(Entry&& other) noexcept = default;
    Entry& operator=(Entry&& other) = delete;
    ~Entry();

    int fd() const { return fd_.get(); }
    uint32_t note() const { return note_; }
    // Whether the next broker is to have it.
    bool handed_over() const { return store_->handed_over_; }

   private:
    friend class DescriptorStore;
    Entry(DescriptorStore& store, std::string name, uint32_t note, UniqueFd fd)
        : store_(&store),
          name_(std::move(name)),
          note_(note),
          fd_(std::move(fd)),
          place_(store.places_.Take(1)) {}

    DescriptorStore* store_;
    std::string name_;
    uint32_t note_;
    UniqueFd fd_;
    core::Charge place_;
  };

  // Takes up the descriptors that the service manager passed. Call it before any thread starts.
  explicit DescriptorStore(uint32_t generation);

  // `key` is short and unique. `note` comes back with the descriptor.
  absl::StatusOr<Entry> Keep(const std::string& key, UniqueFd fd, uint32_t note = 0);
  // What the last broker kept under `key`.
  std::optional<Entry> Claim(const std::string& key);
  void DropUnclaimed();
  // While set, entries stay in the store when they are destroyed.
  void HandOver(bool on) { handed_over_ = on; }

  bool present() const { return present_; }
  size_t orphans() const { return orphans_.amount(); }

 private:
  const std::string prefix_;
  bool present_ = false;
  uint64_t capacity_ = UINT64_MAX;
  core::Account places_;
  core::Charge orphans_;
  std::atomic<bool> handed_over_ = false;
  std::mutex mutex_;
  std::map<std::string, Entry> unclaimed_;
};

}  // namespace barlease::state
