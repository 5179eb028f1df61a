#include "daemon/state/file_journal.h"

#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <random>

#include "daemon/os/files.h"
#include "daemon/os/system_error.h"
#include "daemon/state/codec.h"

namespace barlease::state {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<char, 8> kMagic = {'b', 'a', 'r', 'l', 'e', 'a', 's', 'e'};
constexpr uint32_t kVersion = 1;
// Room that is kept free for ending leases, which cannot be refused.
constexpr uint64_t kHeadroom = uint64_t{1} << 20;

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

}  // namespace

absl::StatusOr<std::unique_ptr<FileJournal>> FileJournal::Open(const std::string& path) {
  std::unique_ptr<FileJournal> journal(new FileJournal(path));
  const absl::StatusOr<std::string> contents = os::ReadFile(path);
  if (!contents.ok() && errno != ENOENT) return contents.status();
  const absl::Status loaded = contents.ok() ? journal->Load(*contents) : contents.status();
  if (!loaded.ok()) {
    journal->state_ = {};
    journal->generation_ = std::random_device()();
  }
  if (!loaded.ok() && contents.ok()) {
    const std::string kept = absl::StrCat(path, ".unread-", absl::Hex(journal->generation_));
    if (rename(path.c_str(), kept.c_str()) != 0) return os::SystemError("rename " + path);
    journal->damage_ =
        absl::StrCat(path, " cannot be used: ", loaded.message(), ". It is kept as ", kept);
  }
  if (absl::Status status = journal->Compact(); !status.ok()) {
    // On a full disk, the old file may still have the room that was set aside in it.
    if (loaded.ok()) journal->fd_.Reset(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!journal->fd_) return status;
  }
  return journal;
}

absl::Status FileJournal::Load(const std::string& contents) {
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
    Apply(changes, state_);
    at += sizeof record + record.size;
  }
  return CheckWhole(state_);
}

absl::Status FileJournal::Write(int fd, uint64_t at, const core::Changes& changes,
                                uint64_t& end) const {
  std::string bytes = Encode(changes);
  const RecordHeader record{static_cast<uint32_t>(bytes.size()), Checksum(bytes)};
  bytes.insert(0, reinterpret_cast<const char*>(&record), sizeof record);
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
  const std::string fresh = path_ + ".new";
  unlink(fresh.c_str());
  UniqueFd fd(open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!fd) return os::SystemError("create " + fresh);
  uint64_t end = 0;
  absl::Status status = Write(fd.get(), sizeof(Header), state_, end);
  if (status.ok() && rename(fresh.c_str(), path_.c_str()) != 0) {
    status = os::SystemError("replace " + path_);
  }
  if (!status.ok()) {
    unlink(fresh.c_str());
    return status;
  }
  fd_ = std::move(fd);
  end_ = reserved_ = end;
  compact_at_ = 4 * end + kHeadroom;
  CheckRoom().IgnoreError();
  return absl::OkStatus();
}

absl::Status FileJournal::CheckRoom() {
  if (end_ + kHeadroom <= reserved_) return absl::OkStatus();
  const uint64_t wanted = end_ + 2 * kHeadroom;
  if (fallocate(fd_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(wanted)) != 0 &&
      errno != EOPNOTSUPP) {
    return core::Error(core::Reason::kBrokerUnavailable,
                       "the broker cannot store more state in %s: %s; free some space there", path_,
                       ErrnoText(errno));
  }
  reserved_ = wanted;
  return absl::OkStatus();
}

void FileJournal::Append(const core::Changes& changes) {
  Apply(changes, state_);
  if (end_ >= compact_at_) {
    if (Compact().ok()) return;
    compact_at_ = end_ + kHeadroom;
  }
  if (const absl::Status status = Write(fd_.get(), end_, changes, end_); !status.ok()) {
    spdlog::critical("{}; exiting, to restart from the stored state",
                     std::string(status.message()));
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace barlease::state
