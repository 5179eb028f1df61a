// The CPU sides of a raw ring (ring_layout.h), for a device that writes bare samples round a range
// and cannot be held back:
//
//   barlease::RawRingPublisher publisher(ring.window(), /*lead=*/2 * kTransferBytes);
//   while (AwaitTransfer()) publisher.Advance(kTransferBytes);
//
//   barlease::RawRingReader reader(other_lease.window());
//   if (reader.Read(samples, 1s) == barlease::RingStatus::kOk) Use(samples);
//
// Each object belongs to one thread. Only the constructors throw. They and the destructors call the
// broker, which refuses a side that disagrees with another. No other call allocates or locks.

#pragma once

#include <span>
#include <string>

#include "barlease/ring.h"

namespace barlease {

// What a kernel needs to read a raw ring (raw_ring.cuh). Throws as MakeGpuRing does.
inline GpuRawRing MakeGpuRawRing(const GpuView& ring) {
  return {ring.pointer.As<std::byte>(), internal::RingCapacity(ring)};
}

// The driver's side. It goes on from the last publisher's head, and opens a closed ring again.
class RawRingPublisher {
 public:
  // The device must never write more than `lead` bytes beyond the published head. Readers take
  // those bytes for overwritten, and cannot know of any others.
  RawRingPublisher(const Window& ring, uint64_t lead)
      : ring_(ring),
        capacity_(internal::RingCapacity(ring, /*for_writing=*/true)),
        entry_(AddSide(SideKind::kRawRing, /*writes=*/true, ring, capacity_)),
        lead_(lead),
        head_(internal::LoadRingWord(ring, capacity_ + 8 * kRawHead)),
        limit_(internal::LoadRingWord(ring, capacity_ + 8 * kRawLimit)) {
    if (lead == 0 || lead >= capacity_) {
      throw InvalidArgumentError(Reason::kBadRequest,
                                 "a lead of " + std::to_string(lead) +
                                     " bytes must be above 0 and below the ring's capacity of " +
                                     std::to_string(capacity_) +
                                     "; give the device shorter transfers, or a larger ring");
    }
    Advance(0);
    Store(kRawClosed, 0);
    // The limit has arrived before the device starts, and the opening before a kernel does.
    ring_.Flush();
  }

  uint64_t head() const { return head_; }
  // Where in the ring the device's next byte belongs.
  uint64_t offset() const { return head_ & (capacity_ - 1); }

  // Publishes `bytes` more, a whole number of samples, once the device has reported them written.
  void Advance(uint64_t bytes) {
    head_ += bytes;
    // An earlier publisher's longer lead holds until this one's has passed it.
    if (limit_ - head_ < lead_ || limit_ - head_ >= capacity_) limit_ = head_ + lead_;
    Store(kRawLimit, limit_);
    Store(kRawHead, head_);
  }

  // Tells the readers that no sample follows.
  void Close() const {
    Store(kRawClosed, 1);
    entry_->closed = true;
  }

 private:
  void Store(RawRingWord word, uint64_t value) const {
    internal::StoreWords(ring_, capacity_ + 8 * word, &value, 1);
  }

  Window ring_;
  uint64_t capacity_;
  std::shared_ptr<internal::SideEntry> entry_;
  uint64_t lead_;
  uint64_t head_;
  uint64_t limit_;
};

// There may be any number. Each begins with the next sample that is published.
class RawRingReader {
 public:
  explicit RawRingReader(const Window& ring)
      : ring_(ring),
        capacity_(internal::RingCapacity(ring, /*for_writing=*/false)),
        entry_(AddSide(SideKind::kRawRing, /*writes=*/false, ring, capacity_)),
        cursor_(capacity_, Load(kRawHead)) {}

  // Waits until it can fill `samples`. With any status but kOk, they hold nothing of use. A timeout
  // of zero only looks.
  [[nodiscard]] RingStatus Read(std::span<std::byte> samples, Duration timeout) {
    const RingStatus status = Await(samples.size(), timeout);
    if (status != RingStatus::kOk) return status;
    internal::CopyFromRing(ring_, cursor_.position(), samples);
    return Finish(samples.size());
  }

  // As Read, but it also returns the last bytes of a closed ring, which may be too few to fill
  // `samples`. With kOk, `length` says how many it has read.
  [[nodiscard]] RingStatus ReadUpTo(std::span<std::byte> samples, size_t& length,
                                    Duration timeout) {
    length = samples.size();
    const RingStatus status = AwaitUpTo(length, timeout);
    if (status == RingStatus::kOk) return Read(samples.first(length), Duration());
    length = 0;
    return status;
  }

  // Of the next byte to be read, in the device's stream.
  uint64_t position() const { return cursor_.position(); }
  // How often Read has returned kOverrun, and the bytes that it passed over then.
  uint64_t overruns() const { return cursor_.overruns(); }
  uint64_t lost_bytes() const { return cursor_.lost_bytes(); }

 protected:
  // The steps of Read before and after its copy.
  RingStatus Await(size_t length, Duration timeout) {
    return internal::AwaitRing(timeout, [&] { return cursor_.See(LoadLine(), length); });
  }
  // As Await, but it shortens `length` to what a closed ring has left.
  RingStatus AwaitUpTo(size_t& length, Duration timeout) {
    const RingStatus status = Await(length, timeout);
    if (status != RingStatus::kClosed) return status;
    length = std::min<uint64_t>(length, Load(kRawHead) - position());
    return length == 0 ? status : Await(length, Duration());
  }
  RingStatus Finish(size_t length) { return cursor_.Finish(LoadLine(), length); }

 private:
  uint64_t Load(RawRingWord word) const {
    return internal::LoadRingWord(ring_, capacity_ + 8 * word);
  }
  internal::RawLine LoadLine() const { return {Load(kRawClosed), Load(kRawHead), Load(kRawLimit)}; }

  Window ring_;
  uint64_t capacity_;
  std::shared_ptr<internal::SideEntry> entry_;
  internal::RawCursor cursor_;
};

}  // namespace barlease
