"""Rings for a peer that writes bare samples and cannot be held back. See docs/rings.md.

Each object belongs to one thread.
"""

from __future__ import annotations

from barlease import _arguments, _native, errors
from barlease._enums import Reason
from barlease._side import Place, Writing, wait
from barlease.lease import Lease
from barlease.ring import LINE, register_ring
from barlease.types import Seconds, Size


class RawRingPublisher(Writing):
    """The driver's side. It goes on from the last publisher's head, and opens a closed ring again.

    The peer must never write more than `lead` bytes beyond the published head.
    """

    _side: _native.RawRingPublisher

    def __init__(self, ring: Lease, lead: Size) -> None:
        self._place = Place(ring, for_writing=True)
        register_ring(self._place, "raw_ring", writes=True)
        self._side = self._place.made(
            lambda: _native.RawRingPublisher(self._place.window, _arguments.size("lead", lead))
        )

    @property
    def head(self) -> int:
        """How many bytes have been published."""
        return self._side.head

    @property
    def offset(self) -> int:
        """Where in the ring the peer's next byte belongs."""
        return self._side.offset

    def advance(self, length: Size) -> None:
        """Publishes more bytes, a whole number of samples, once the peer has written them."""
        self._place.check()
        self._side.advance(_arguments.size("length", length))

    def __repr__(self) -> str:
        return f"<RawRingPublisher in {self._place.lease.buffer}, at position {self.head}>"


class RawRingReader:
    """There may be any number. Each begins with the next sample that is published."""

    def __init__(self, ring: Lease) -> None:
        self._place = Place(ring, for_writing=False)
        register_ring(self._place, "raw_ring", writes=False)
        self._side = _native.RawRingReader(self._place.window)

    @property
    def position(self) -> int:
        """Where the next byte to be read lies in the peer's stream."""
        return self._side.position

    @property
    def overruns(self) -> int:
        """How often `read` has raised OverrunError."""
        return self._side.overruns

    @property
    def lost_bytes(self) -> int:
        """How many bytes those overruns passed over."""
        return self._side.lost_bytes

    def read(self, length: Size, timeout: Seconds | None = None) -> bytes:
        """Waits for the next `length` bytes. The last read of a closed ring may return fewer.

        Raises OverrunError, TimeoutError, or EOFError once the ring is closed and empty.
        """
        count, limit = _arguments.size("length", length), _arguments.timeout(timeout)
        if count > (capacity := self._place.lease.length - LINE):
            raise errors.InvalidArgumentError(
                f"{count} bytes are more than the ring's {capacity}; read fewer", Reason.BAD_SIZE
            )
        place, what = self._place, "too few samples came"
        return wait(lambda: self._side.read(count, place.holding.gpu), limit, what, place)

    def __repr__(self) -> str:
        return f"<RawRingReader in {self._place.lease.buffer}, at position {self.position}>"
