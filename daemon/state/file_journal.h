// The state file: a header, then one record for each transaction. docs/architecture.md gives the
// format.
//
// The state need only outlast the broker, not the machine, since the memory that it describes does
// not either. So a write counts once it has returned, and nothing is synced. The header says how
// far the records are complete, and is rewritten after each. That tells a record that a dying
// broker left half written, and never acknowledged, from damage.
//
// The end of a lease cannot be refused, so it must be stored even on a full disk. There are two
// files, each with room set aside for twice the whole state. When the one in use is full, the state
// is written to the other as a single record, and the two swap names.

#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "common/posix/unique_fd.h"
#include "daemon/core/records.h"
#include "daemon/state/keeper_link.h"

namespace barlease::state {

inline std::string StatePath(const std::string& socket) { return socket + ".state"; }
// What the keeper holds the state file as.
inline constexpr const char* kStateName = "state";

// Thread-safe.
class FileJournal final : public core::Journal {
 public:
  // Reads the file at `path`, or if there is none, the one that `inherited` from the keeper has. A
  // file that cannot be read whole is renamed, reported by damage(), and replaced with an empty one
  // of a new generation. The state file's entry is taken out of `inherited`.
  static absl::StatusOr<std::unique_ptr<FileJournal>> Open(const std::string& path,
                                                           KeeperLink& keeper, NamedFds& inherited);
  // Whether Open would find no damage. It changes nothing.
  static absl::Status CheckReadable(const std::string& path);
  FileJournal(const FileJournal&) = delete;
  FileJournal& operator=(const FileJournal&) = delete;
  ~FileJournal() override { keeper_.Leave(); }

  // All that has been stored.
  core::Changes state();
  uint32_t generation() const { return generation_; }
  // Empty unless a file was set aside.
  const std::string& damage() const { return damage_; }
  // What the files have of the disk.
  uint64_t reserved_bytes() const { return 2 * reserved_; }

  // Tells the keeper from here on what the state has at stake, and at least `least`.
  void ReportStake(Stake least);
  // Writes the files again if they have been deleted.
  absl::Status PutBack();

  absl::Status CheckRoomWith(uint64_t records) override;
  absl::Status CheckRoomForAdmin() override;
  // Ends the process if the write fails, so that nothing is acknowledged that a restart forgets.
  void Append(const core::Changes& changes) override;

 private:
  // Each record of the state, as the bytes of a Commit that has only that record.
  template <class Id>
  using Rows = std::map<Id, std::string>;

  FileJournal(std::string path, KeeperLink& keeper) : path_(std::move(path)), keeper_(keeper) {}

  absl::Status Load(const std::string& contents, core::Changes& state);
  // Brings the rows up to date, and returns `changes` as bytes.
  std::string Absorb(const core::Changes& changes);
  std::string Snapshot() const;
  // What each file needs, so that the state fits however its leases end.
  uint64_t NeededBytes() const;
  absl::Status Reserve(uint64_t bytes);
  // Writes the state to the spare file, and makes that the one in use.
  absl::Status Compact();
  absl::Status Write(int fd, uint64_t at, const std::string& record, uint64_t& end) const;
  Stake CurrentStake() const;

  const std::string path_;
  KeeperLink& keeper_;
  uint32_t generation_ = 0;
  std::string damage_;
  // The file system has set room aside up to here, in both files.
  std::atomic<uint64_t> reserved_ = 0;

  // Guards all below.
  std::mutex mutex_;
  UniqueFd fd_;
  UniqueFd spare_;
  uint64_t end_ = 0;
  // The time, the counters and the drained devices.
  std::string head_;
  Rows<core::BufferId> buffers_;
  Rows<core::SessionId> sessions_;
  Rows<core::LeaseId> leases_;
  uint64_t row_bytes_ = 0;
  // The leases whose addresses a peer may have.
  std::set<core::LeaseId> addressed_;
  std::optional<Stake> least_stake_;
};

}  // namespace barlease::state
