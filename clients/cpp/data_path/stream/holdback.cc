#include "clients/cpp/data_path/stream/holdback.h"

#include <algorithm>

namespace barlease::internal {

uint64_t Holdback::LookAt(uint32_t index, uint64_t number, uint64_t head) {
  Board& board = pages_.board();
  const uint64_t lease = board.seats[index];
  if (lease == 0 || board.evicted[index] == lease) return UINT64_MAX;
  Seat& seat = seats_[index];
  if (seat.lease != lease) seat = {.lease = lease, .place = 1};
  // A reader can be done with a frame whose head is not stored yet. Any later place is garbage.
  const uint64_t place = pages_.gate().seats[index].place;
  if (place > seat.place && place <= head + 2) seat = {.lease = lease, .place = place};

  const uint64_t allowed = seat.place + slots_ - 1;
  if (number <= allowed || !patience_) return allowed;
  const Clock::time_point now = Clock::now();
  if (!seat.stalling_since) seat.stalling_since = now;
  if (now - *seat.stalling_since < *patience_) return allowed;
  board.evicted[index] = lease;
  Ring(pages_.bell());
  return UINT64_MAX;
}

uint64_t Holdback::Look(uint64_t number, uint64_t head) {
  version_ = pages_.board().version;
  limit_ = UINT64_MAX;
  for (uint32_t index = 0; index < kLosslessSeats; ++index)
    limit_ = std::min(limit_, LookAt(index, number, head));
  if (number > limit_ && std::exchange(stalled_number_, number) != number) {
    ++pages_.board().stalls;
    stalled_since_ = Clock::now();
  }
  return limit_;
}

void Holdback::Sleep(uint64_t number, uint64_t head, Duration most) {
  // A kernel that reads cannot ring the bell, so the sleeps begin short.
  const Duration nap =
      std::max<Duration>((Clock::now() - stalled_since_) / 8, std::chrono::microseconds(100));
  SleepOn(pages_.gate().bell, std::min(most, nap), [&] { return Allows(number, head); });
}

}  // namespace barlease::internal
