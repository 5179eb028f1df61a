#include "daemon/core/stream.h"

#include <algorithm>

#include "daemon/core/ledger.h"
#include "daemon/core/limits.h"

namespace barlease::core {
namespace {

// A writer in its grace period can still close the stream.
const Lease* WriterOf(const Ledger& ledger, const StreamState& stream) {
  for (const LeaseId id : stream.seated) {
    const Lease& lease = ledger.leases.at(id);
    if (!lease->membership->policy &&
        (lease->phase == Phase::kActive || lease->phase == Phase::kGrace))
      return &lease;
  }
  return nullptr;
}

StreamReaderInfo DescribeReader(const Lease& lease, const Board& board, uint64_t written) {
  const Membership& member = *lease->membership;
  const auto& report = lease.report->As<ReaderReport>();
  const uint64_t place = std::max<uint64_t>(report.place, 1);
  return {.number = member.number,
          .lease_id = Raw(lease->id),
          .tenant = lease.holder->tenant,
          .pid = lease.holder->identity.process.pid,
          .policy = *member.policy,
          .frames_read = report.read,
          .frames_missed = report.missed,
          .lag = written - std::min(written, place - 1),
          .evicted = member.lossless() && board.evicted.at(member.seat) == Raw(lease->id)};
}

}  // namespace

absl::StatusOr<PagePointer> MapPage(BufferId id, std::shared_ptr<Memory> memory) {
  ASSIGN_OR_RETURN(Exposed exposed, memory->Expose({0, kStreamPageBytes}, HandleId{}));
  return std::make_shared<SharedPage>(SharedPage{id, std::move(memory), std::move(exposed.data)});
}

void PostBoard(const Ledger& ledger, const Buffer& buffer, const Wake& wake) {
  const StreamState& stream = buffer.stream_state;
  if (stream.pages.empty()) return;
  Board& board = stream.board();
  std::array<uint64_t, kLosslessSeats> seats{};
  for (const LeaseId id : stream.seated) {
    const Lease& lease = ledger.leases.at(id);
    if (lease->membership->lossless() && lease->phase == Phase::kActive)
      seats.at(lease->membership->seat) = Raw(id);
  }
  std::ranges::copy(seats, board.seats.begin());
  const Lease* writer = WriterOf(ledger, stream);
  // In this order, no reader takes a first writer for one that has gone.
  board.writer = writer != nullptr ? Raw((*writer)->id) : 0;
  if (writer != nullptr) board.last_writer = Raw((*writer)->id);
  ++board.version;
  // A writer that has waited for its readers finds their seats by now.
  board.readers = stream.readers.size();
  for (Bell* bell : {&stream.pages.at(StreamPage::kBell)->As<Bell>(), &stream.gate().bell}) {
    if (bell->Disarm()) wake(bell->word);
  }
}

StreamInfo DescribeStream(const Ledger& ledger, const Buffer& buffer) {
  const CheckedDescription& description = buffer->stream->description;
  const StreamState& stream = buffer.stream_state;
  StreamInfo info{.name = buffer->name.Full(),
                  .device = buffer.device.identity.name,
                  .transient = buffer->session.has_value(),
                  .description = static_cast<const StreamDescription&>(description),
                  .frame_bytes = description.frame_bytes,
                  .size_bytes = buffer->size,
                  .reader_count = static_cast<uint32_t>(stream.readers.size())};
  if (stream.pages.empty()) return info;
  const Board& board = stream.board();
  info.writer = board.State();
  if (const Lease* writer = WriterOf(ledger, stream))
    info.writer_pid = writer->holder->identity.process.pid;
  info.frames_written = FrameNumber(board.head);
  info.stalls = board.stalls;
  for (const auto& [number, id] : stream.readers) {
    if (info.readers.size() == limits::kListedReaders) break;
    const StreamReaderInfo& reader =
        info.readers.emplace_back(DescribeReader(ledger.leases.at(id), board, info.frames_written));
    if (reader.policy == ReaderPolicy::kLatest || reader.evicted) continue;
    info.fill =
        static_cast<uint32_t>(std::clamp<uint64_t>(reader.lag, info.fill, description.slots));
  }
  return info;
}

}  // namespace barlease::core
