// The state file: a header, then one record for each transaction. docs/architecture.md gives the
// format.
//
// The state need only outlast the broker, not the machine, since the memory that it describes does
// not either. So a write counts once it has returned, and nothing is synced. The header says how
// far the records are complete, and is rewritten after each. That tells a record that a dying
// broker left half written, and never acknowledged, from damage.

#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/unique_fd.h"
#include "daemon/core/records.h"

namespace barlease::state {

class FileJournal final : public core::Journal {
 public:
  // Reads the file at `path`, if there is one. One that cannot be read whole is renamed, reported
  // by damage(), and replaced with an empty one of a new generation.
  static absl::StatusOr<std::unique_ptr<FileJournal>> Open(const std::string& path);

  // All that has been stored.
  const core::Changes& state() const { return state_; }
  uint32_t generation() const { return generation_; }
  // Empty unless a file was set aside.
  const std::string& damage() const { return damage_; }

  absl::Status CheckRoom() override;
  // Ends the process if the write fails, so that nothing is acknowledged that a restart forgets.
  void Append(const core::Changes& changes) override;

 private:
  explicit FileJournal(std::string path) : path_(std::move(path)) {}

  absl::Status Load(const std::string& contents);
  // Replaces the file with one that holds the state in a single record.
  absl::Status Compact();
  absl::Status Write(int fd, uint64_t at, const core::Changes& changes, uint64_t& end) const;

  const std::string path_;
  UniqueFd fd_;
  core::Changes state_;
  uint32_t generation_ = 0;
  std::string damage_;
  uint64_t end_ = 0;
  // The file system has set room aside up to here.
  uint64_t reserved_ = 0;
  uint64_t compact_at_ = 0;
};

}  // namespace barlease::state
