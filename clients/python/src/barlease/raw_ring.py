"""Rings for a device that writes bare samples and cannot be held back. See docs/rings.md.

Each object belongs to one thread.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from barlease import _arguments, errors
from barlease._side import WORD, wait
from barlease.lease import Lease
from barlease.ring import RingData, corrupt
from barlease.types import Seconds, Size

if TYPE_CHECKING:
    from typing_extensions import Self

# In the producer's line.
_HEAD, _LIMIT, _CLOSED = 0, 8, 16


def _signed(difference: int) -> int:
    return (difference + (1 << 63) & WORD) - (1 << 63)


class RawRingPublisher:
    """The driver's side. It goes on from the last publisher's head, and opens a closed ring again.

    The device must never write more than `lead` bytes beyond the published head.
    """

    def __init__(self, ring: Lease, lead: Size) -> None:
        self._ring = RingData(ring, for_writing=True)
        self._lead = _arguments.size("lead", lead)
        capacity = self._ring.capacity
        if not 0 < self._lead < capacity:
            raise errors.InvalidArgumentError(
                f"a lead of {self._lead} bytes must be above 0 and below the ring's capacity of "
                f"{capacity}; give the device shorter transfers, or a larger ring"
            )
        self._ring.claim()
        self.head = self._ring.window.load_word(capacity + _HEAD)
        self._limit = self._ring.window.load_word(capacity + _LIMIT)
        self.advance(0)
        self._store(_CLOSED, 0)
        # The limit has arrived before the device starts, and the opening before a kernel does.
        self._ring.window.flush()

    @property
    def offset(self) -> int:
        """Where in the ring the device's next byte belongs."""
        return self.head % self._ring.capacity

    def advance(self, length: Size) -> None:
        """Publishes more bytes, a whole number of samples, once the device has written them."""
        self._ring.check()
        self.head = self.head + _arguments.size("length", length) & WORD
        # An earlier publisher's longer lead holds until this one's has passed it.
        if not self._lead <= self._limit - self.head & WORD < self._ring.capacity:
            self._limit = self.head + self._lead & WORD
        self._store(_LIMIT, self._limit)
        self._store(_HEAD, self.head)
        self._ring.check()

    def close(self) -> None:
        """Tells the readers that no sample follows."""
        if not self._ring.replaced:
            self._store(_CLOSED, 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()

    def __repr__(self) -> str:
        return f"<RawRingPublisher in {self._ring.lease.buffer}, at position {self.head}>"

    def _store(self, word: int, value: int) -> None:
        self._ring.window.store_word(self._ring.capacity + word, value)


class RawRingReader:
    """There may be any number. Each begins with the next sample that is published.

    `position` is the next byte's in the device's stream. `overruns` counts each OverrunError, and
    `lost_bytes` what was passed over then.
    """

    def __init__(self, ring: Lease) -> None:
        self._ring = RingData(ring, for_writing=False)
        self.position = self._load(_HEAD)
        self.overruns = 0
        self.lost_bytes = 0

    def read(self, length: Size, timeout: Seconds | None = None) -> bytes:
        """Waits for the next `length` bytes.

        Raises OverrunError, TimeoutError, or EOFError once the ring is closed and has too few.
        """
        count = _arguments.size("length", length)
        if count > self._ring.capacity:
            raise errors.InvalidArgumentError(
                f"{count} bytes are more than the ring's {self._ring.capacity}; read fewer",
                "BAD_SIZE",
            )
        wait(lambda: self._look(count), timeout, "too few samples came")
        samples = self._ring.copy_out(self.position, count)
        if not self._look(count):
            raise corrupt("head")
        self.position = self.position + count & WORD
        return bytes(samples)

    def __repr__(self) -> str:
        return f"<RawRingReader in {self._ring.lease.buffer}, at position {self.position}>"

    def _load(self, word: int) -> int:
        return self._ring.window.load_word(self._ring.capacity + word)

    def _look(self, length: int) -> bool | None:
        """True if those bytes have been written, and cannot have been written again."""
        # In this order: a head that is loaded after `closed` is the last.
        closed, head, limit = self._load(_CLOSED), self._load(_HEAD), self._load(_LIMIT)
        self._ring.check()
        unread = _signed(head - self.position)
        if unread < 0:
            raise corrupt("head")
        if unread and max(unread, _signed(limit - self.position)) > self._ring.capacity:
            self.overruns += 1
            self.lost_bytes += unread
            # The head is the one place known to be the start of a sample.
            self.position = head
            raise errors.OverrunError(
                f"{unread} bytes were passed over, as the device has overwritten some; read on, "
                "and faster, or use a larger ring"
            )
        if unread < length and closed:
            raise EOFError("the ring is closed")
        return unread >= length or None
