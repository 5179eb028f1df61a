#include "daemon/state/file_journal.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <random>

#include "common/text/text.h"
#include "daemon/os/files.h"
#include "daemon/os/host_limits.h"
#include "daemon/os/log.h"
#include "daemon/os/system_error.h"
#include "daemon/state/codec.h"

namespace barlease::state {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 8> kMagic = {'b', 'a', 'r', 'l', 'e', 'a', 's', 'e'};
constexpr uint32_t kVersion = 1;
// Room beyond the state's own, for what calls add between a check and the next. Half of it is left
// to admins.
constexpr uint64_t kHeadroom = uint64_t{512} << 10;
// The most that a lease's or a session's record grows by as leases end, or with
// limits::kExtentsPerRecord more extents.
constexpr uint64_t kGrowthOfRow = 256;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t generation = 0;
  uint64_t end = 0;
  // Of the fields above.
  uint64_t checksum = 0;

  uint64_t Checksum() const {
    return crc32_z(0, reinterpret_cast<const unsigned char*>(this), offsetof(Header, checksum));
  }
};

struct RecordHeader {
  uint32_t size = 0;
  uint32_t checksum = 0;
};

uint32_t Checksum(const std::string& bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
}

bool WriteAt(int fd, const void* data, size_t size, uint64_t at) {
  const ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, data, size, static_cast<off_t>(at)));
  if (written >= 0 && static_cast<size_t>(written) != size) errno = ENOSPC;
  return static_cast<size_t>(written) == size;
}

bool IsFileAt(int fd, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(fd, &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// Takes a file that this user left there as it is, for the room that is set aside in it.
UniqueFd OpenSpare(const std::string& path) {
  UniqueFd fd(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW));
  if (struct stat file{}; fstat(fd.get(), &file) == 0 && S_ISREG(file.st_mode) &&
                          file.st_uid == geteuid() && file.st_nlink == 1) {
    return fd;
  }
  unlink(path.c_str());
  return UniqueFd(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

// Protobuf reads messages that follow each other as one, so rows can simply be joined.
template <class Table, class Rows>
void AbsorbTable(const core::Changes& changes, Table core::Changes::* table, Rows& rows,
                 uint64_t& row_bytes, std::string& record) {
  for (const auto& [id, row] : changes.*table) {
    core::Changes alone;
    (alone.*table)[id] = row;
    std::string bytes = Encode(alone);
    record += bytes;
    row_bytes -= rows[id].size();
    if (row) {
      row_bytes += bytes.size();
      rows[id] = std::move(bytes);
    } else {
      rows.erase(id);
    }
  }
}

Stake Higher(Stake a, Stake b) { return a == Stake::kAddresses || b == Stake::kNothing ? a : b; }

}  // namespace

absl::StatusOr<std::unique_ptr<FileJournal>> FileJournal::Open(const std::string& path,
                                                               KeeperLink& keeper,
                                                               NamedFds& inherited) {
  std::unique_ptr<FileJournal> journal(new FileJournal(path, keeper));
  const auto kept = inherited.extract(kStateName);
  absl::StatusOr<std::string> contents = os::ReadFile(path);
  if (!contents.ok() && errno != ENOENT) return contents.status();
  const bool on_disk = contents.ok();
  if (!on_disk && kept)
    contents = os::ReadFile(absl::StrCat("/proc/self/fd/", kept.mapped().get()));
  core::Changes state;
  const absl::Status loaded = contents.ok() ? journal->Load(*contents, state) : contents.status();
  if (!loaded.ok()) {
    state = {};
    journal->generation_ = std::random_device()();
  }
  if (!loaded.ok() && contents.ok()) {
    journal->damage_ = absl::StrCat(path, " cannot be used: ", loaded.message());
  }
  if (!loaded.ok() && on_disk) {
    const std::string aside = absl::StrCat(path, ".unread-", absl::Hex(journal->generation_));
    if (rename(path.c_str(), aside.c_str()) != 0) return os::SystemError("rename " + path);
    absl::StrAppend(&journal->damage_, ". It is kept as ", aside);
  }
  journal->Absorb(state);
  if (loaded.ok() && on_disk) journal->fd_.Reset(open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (absl::Status status = journal->Compact(); !status.ok()) {
    // On a full disk, the old file may still have the room that was set aside in it.
    if (!journal->fd_) return status;
    keeper.KeepSoon(kStateName, journal->fd_.get());
  }
  return journal;
}

absl::Status FileJournal::CheckReadable(const std::string& path) {
  const absl::StatusOr<std::string> contents = os::ReadFile(path);
  if (!contents.ok()) return errno == ENOENT ? absl::OkStatus() : contents.status();
  KeeperLink none;
  core::Changes state;
  return FileJournal(path, none).Load(*contents, state);
}

absl::Status FileJournal::Load(const std::string& contents, core::Changes& state) {
  Header header;
  if (contents.size() < sizeof header) return absl::DataLossError("it is torn inside its header");
  std::memcpy(&header, contents.data(), sizeof header);
  if (header.magic != kMagic) return absl::DataLossError("it is no barlease state file");
  if (header.version != kVersion) {
    return absl::DataLossError(absl::StrFormat(
        "it has format version %d, and this broker reads version %d", header.version, kVersion));
  }
  if (header.checksum != header.Checksum()) return absl::DataLossError("its header is damaged");
  if (header.end > contents.size()) {
    return absl::DataLossError(
        absl::StrFormat("it is torn: %d of its %d bytes are left", contents.size(), header.end));
  }
  generation_ = header.generation;
  end_ = header.end;
  for (uint64_t at = sizeof header; at < header.end;) {
    RecordHeader record;
    const uint64_t left = header.end - at;
    if (left >= sizeof record) std::memcpy(&record, contents.data() + at, sizeof record);
    const bool fits = sizeof record + record.size <= left;
    const std::string bytes = fits ? contents.substr(at + sizeof record, record.size) : "";
    if (!fits || Checksum(bytes) != record.checksum) {
      return absl::DataLossError(absl::StrFormat("the record at byte %d is damaged", at));
    }
    ASSIGN_OR_RETURN(const core::Changes changes, Decode(bytes));
    Apply(changes, state);
    at += sizeof record + record.size;
  }
  return CheckWhole(state);
}

std::string FileJournal::Absorb(const core::Changes& changes) {
  head_ = Encode({.now = changes.now, .counters = changes.counters, .drained = changes.drained});
  std::string record = head_;
  AbsorbTable(changes, &core::Changes::buffers, buffers_, row_bytes_, record);
  AbsorbTable(changes, &core::Changes::sessions, sessions_, row_bytes_, record);
  AbsorbTable(changes, &core::Changes::leases, leases_, row_bytes_, record);
  for (const auto& [id, lease] : changes.leases) {
    if (lease && lease->dma.AddressIsOut()) {
      addressed_.insert(id);
    } else {
      addressed_.erase(id);
    }
  }
  return record;
}

std::string FileJournal::Snapshot() const {
  std::string bytes = head_;
  bytes.reserve(head_.size() + row_bytes_);
  for (const auto& [id, row] : buffers_) bytes += row;
  for (const auto& [id, row] : sessions_) bytes += row;
  for (const auto& [id, row] : leases_) bytes += row;
  return bytes;
}

core::Changes FileJournal::state() {
  const std::lock_guard lock(mutex_);
  return Decode(Snapshot()).value();
}

absl::Status FileJournal::Write(int fd, uint64_t at, const std::string& record,
                                uint64_t& end) const {
  const RecordHeader framing{static_cast<uint32_t>(record.size()), Checksum(record)};
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&framing), sizeof framing) + record;
  Header header{.generation = generation_, .end = at + bytes.size()};
  header.checksum = header.Checksum();
  // The header lies within one page, so its write is whole or absent whenever we are killed.
  if (!WriteAt(fd, bytes.data(), bytes.size(), at) || !WriteAt(fd, &header, sizeof header, 0)) {
    return os::SystemError("write " + path_);
  }
  end = header.end;
  return absl::OkStatus();
}

absl::Status FileJournal::Compact() {
  const std::string spare_path = path_ + ".new";
  if (!IsFileAt(spare_.get(), spare_path)) {
    reserved_ = 0;
    spare_ = OpenSpare(spare_path);
    if (!spare_) return os::SystemError("create " + spare_path);
  }
  uint64_t end = 0;
  RETURN_IF_ERROR(Write(spare_.get(), sizeof(Header), Snapshot(), end));
  const bool swapped =
      IsFileAt(fd_.get(), path_) &&
      renameat2(AT_FDCWD, spare_path.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0;
  if (!swapped && rename(spare_path.c_str(), path_.c_str()) != 0) {
    return os::SystemError("replace " + path_);
  }
  std::swap(fd_, spare_);
  end_ = end;
  keeper_.KeepSoon(kStateName, fd_.get());
  if (!swapped) {
    reserved_ = 0;
    spare_ = OpenSpare(spare_path);
  }
  Reserve(NeededBytes()).IgnoreError();
  return absl::OkStatus();
}

absl::Status FileJournal::PutBack() {
  const std::lock_guard lock(mutex_);
  return IsFileAt(fd_.get(), path_) ? absl::OkStatus() : Compact();
}

uint64_t FileJournal::NeededBytes() const {
  return 2 * (head_.size() + row_bytes_ + kGrowthOfRow * (leases_.size() + sessions_.size())) +
         kHeadroom;
}

absl::Status FileJournal::Reserve(uint64_t bytes) {
  if (bytes <= reserved_) return absl::OkStatus();
  const uint64_t wanted = core::RoundUp(bytes, kHeadroom / 8);
  // Not every file system applies this limit to fallocate.
  if (const uint64_t limit = os::SoftLimit(RLIMIT_FSIZE); wanted > limit) {
    return core::Error(Reason::kLimitExceeded,
                       "the broker's state needs a file of %s, and its limit on file size "
                       "(`ulimit -f`, LimitFSIZE) is %s; release some leases, or raise the limit",
                       text::FormatSize(wanted), text::FormatSize(limit));
  }
  for (const int fd : {fd_.get(), spare_.get()}) {
    if (TEMP_FAILURE_RETRY(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(wanted))) !=
            0 &&
        errno != EOPNOTSUPP) {
      return core::Error(Reason::kBrokerUnavailable,
                         "the broker cannot store more state in %s: %s; free some space there",
                         path_, ErrnoText(errno));
    }
  }
  reserved_ = wanted;
  return absl::OkStatus();
}

absl::Status FileJournal::CheckRoomWith(uint64_t records) {
  const std::lock_guard lock(mutex_);
  if (!spare_ && IsFileAt(fd_.get(), path_)) RETURN_IF_ERROR(Compact());
  return Reserve(NeededBytes() + 2 * records * kGrowthOfRow);
}

absl::Status FileJournal::CheckRoomForAdmin() {
  const std::lock_guard lock(mutex_);
  return Reserve(NeededBytes() - kHeadroom / 2);
}

Stake FileJournal::CurrentStake() const {
  if (!addressed_.empty()) return Stake::kAddresses;
  return Higher(least_stake_.value_or(Stake::kNothing),
                buffers_.empty() ? Stake::kNothing : Stake::kBuffers);
}

void FileJournal::ReportStake(Stake least) {
  const std::lock_guard lock(mutex_);
  least_stake_ = least;
  keeper_.SetStake(CurrentStake());
}

void FileJournal::Append(const core::Changes& changes) {
  const std::lock_guard lock(mutex_);
  const Stake before = CurrentStake();
  const std::string record = Absorb(changes);
  // The keeper's stake is never below the file's, wherever the broker is killed.
  if (least_stake_) keeper_.SetStake(Higher(before, CurrentStake()));
  const bool fits = end_ + sizeof(RecordHeader) + record.size() <= reserved_;
  // If the file is gone from its path, that may be another broker's by now.
  if (fits || !IsFileAt(fd_.get(), path_) || !Compact().ok()) {
    if (const absl::Status status = Write(fd_.get(), end_, record, end_); !status.ok()) {
      log::Write(log::Level::kCritical,
                 std::string(status.message()) + "; exiting, to restart from the stored state");
      std::_Exit(EXIT_FAILURE);
    }
  }
  if (least_stake_) keeper_.SetStake(CurrentStake());
}

}  // namespace barlease::state
