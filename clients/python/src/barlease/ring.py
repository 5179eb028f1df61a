"""Lossless streams of frames, with back-pressure. docs/rings.md has the layout.

Each object belongs to one thread, and trusts no word that the other side wrote.
"""

from __future__ import annotations

import collections
import math
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from barlease import _arguments, _cuda, errors
from barlease._side import LINE, WORD, Place, in_whole_lines, wait
from barlease.gpu_array import GpuArray
from barlease.lease import Lease, Shape
from barlease.types import Seconds, Size

if TYPE_CHECKING:
    from collections.abc import Generator

    from numpy.typing import DTypeLike, NDArray
    from typing_extensions import Buffer, Self

RING_INDEX_BYTES = LINE
"""The least that the consumer's index needs. Give it a page of its own."""

_CLOSED = 1
# The frame's length, and the header's own position.
_HEADER = struct.Struct("<QQ48x")


def ring_bytes(capacity: Size) -> int:
    """The length of a ring's lease. The capacity is a power of two, from 128 up."""
    size = _arguments.size("capacity", capacity)
    if size < 2 * LINE or size.bit_count() != 1:
        raise errors.InvalidArgumentError(f"capacity is {size}; give a power of two from 128 up")
    return size + LINE


def _capacity_of(length: int) -> int:
    if length < 3 * LINE or (length - LINE).bit_count() != 1:
        raise errors.InvalidArgumentError(
            f"a ring cannot be {length} bytes long; lease ring_bytes(capacity), which is 64 more "
            "than a power of two from 128 up"
        )
    return length - LINE


def _layout_of_frame(
    dtype: DTypeLike, shape: Shape, length: int
) -> tuple[np.dtype[Any], tuple[int, ...]]:
    item, sizes = _arguments.layout(dtype, shape, length, fit=False)
    if (wanted := item.itemsize * math.prod(sizes)) != length:
        raise errors.InvalidArgumentError(
            f"the next frame has {length} bytes, and {item} {sizes} takes {wanted}; it stays in "
            "the ring, for a call with another shape",
            "BAD_SIZE",
        )
    return item, sizes


def corrupt(what: str) -> errors.Error:
    return errors.CorruptRingError(
        f"the ring's {what} is not as its layout says; stop both sides, and zero ring and index"
    )


class RingData(Place):
    """A ring's lease: `capacity` bytes that positions go round, and the producer's line."""

    def __init__(self, lease: Lease, for_writing: bool) -> None:
        super().__init__(lease, 0, 0, for_writing)
        self.capacity = _capacity_of(lease.length)

    def parts(self, position: int, length: int) -> list[tuple[int, slice]]:
        """The offsets at which those bytes lie, each with its share of them."""
        offset = position % self.capacity
        first = min(length, self.capacity - offset)
        return [(offset, slice(0, first))] + [(0, slice(first, length))] * (first < length)

    def copy_out(self, position: int, length: int) -> bytearray:
        out = bytearray(length)
        for offset, share in self.parts(position, length):
            self.lease.read_into(offset, memoryview(out)[share])
        return out


class RingProducer:
    """It goes on after the last frame that was published, and opens a closed ring again.

    It needs `write` on the ring and `read` on the index. A `with` block closes it if it ends
    normally. `stalls` counts the frames that found the ring full.
    """

    def __init__(self, ring: Lease, index: Lease) -> None:
        self._ring = RingData(ring, for_writing=True)
        self._index = Place(index, 0, LINE, for_writing=False)
        self._ring.claim()
        self.max_length = self._ring.capacity - LINE
        self.stalls = 0
        self._head = self._ring.window.load_word(self._ring.capacity) & ~(LINE - 1)
        self._room = 0
        self._announce(self._head)
        # A kernel that is launched next must not find the ring still closed.
        self._ring.window.flush()

    def write(self, frame: Buffer, timeout: Seconds | None = None) -> None:
        """Waits for room, and publishes the frame. After TimeoutError it has not been written."""
        self._ring.check()
        data = _arguments.flat_bytes(frame)
        if len(data) > self.max_length:
            raise errors.InvalidArgumentError(
                f"the frame has {len(data)} bytes, and the ring's can have {self.max_length}; "
                "split it, or use a larger ring",
                "BAD_SIZE",
            )
        record = LINE + in_whole_lines(len(data))
        _arguments.timeout(timeout)
        if self._room < record and not self._look_for_room(record):
            self.stalls += 1
            wait(lambda: self._look_for_room(record), timeout, "the ring had no room")
        window = self._ring.window
        window.write(self._head % self._ring.capacity, _HEADER.pack(len(data), self._head))
        for offset, share in self._ring.parts(self._head + LINE, len(data)):
            window.write(offset, data[share])
        self._room -= record
        self._head = self._head + record & WORD
        self._announce(self._head)
        self._ring.check()

    def drain(self, timeout: Seconds | None = None) -> None:
        """Waits until the consumer has released every frame."""
        wait(lambda: self._look_for_room(self._ring.capacity), timeout, "the ring did not empty")

    def close(self) -> None:
        """Tells the consumer that no frame follows."""
        if not self._ring.replaced:
            self._announce(self._head | _CLOSED)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()

    def __repr__(self) -> str:
        return f"<RingProducer in {self._ring.lease.buffer}, at position {self._head}>"

    def _announce(self, word: int) -> None:
        self._ring.window.store_word(self._ring.capacity, word)

    def _look_for_room(self, needed: int) -> bool | None:
        used = self._head - self._index.window.load_word(0) & WORD
        self._ring.check()
        self._index.check()
        if used > self._ring.capacity:
            raise corrupt("index")
        self._room = self._ring.capacity - used
        return self._room >= needed or None


class RingConsumer:
    """It begins with the first frame that the last consumer did not release.

    It needs `read` on the ring and `write` on the index.
    """

    def __init__(self, ring: Lease, index: Lease) -> None:
        self._ring = RingData(ring, for_writing=False)
        self._index = Place(index, 0, LINE, for_writing=True)
        self._index.claim()
        self.max_length = self._ring.capacity - LINE
        # Of the next frame's header.
        self._position = self._index.window.load_word(0)
        # Frames that a stream may still be at work on, each with the position after it.
        self._busy: collections.deque[tuple[_cuda.Event, int]] = collections.deque()
        self._idle_events: list[_cuda.Event] = []
        self._joined: _cuda.Allocation | None = None
        self._lent = False

    def read(self, timeout: Seconds | None = None) -> bytes:
        """Copies the next frame out, and releases it. A timeout of zero only looks.

        Raises TimeoutError, or EOFError once the ring is closed and empty.
        """
        return bytes(self._take(self._await_frame(timeout)))

    @overload
    def frames(
        self,
        dtype: DTypeLike = ...,
        shape: Shape = ...,
        *,
        stream: None = None,
        timeout: Seconds | None = ...,
    ) -> Generator[NDArray[Any], None, None]: ...
    @overload
    def frames(
        self,
        dtype: DTypeLike = ...,
        shape: Shape = ...,
        *,
        stream: object,
        timeout: Seconds | None = ...,
    ) -> Generator[GpuArray, None, None]: ...

    def frames(
        self,
        dtype: DTypeLike = "uint8",
        shape: Shape = None,
        *,
        stream: object = None,
        timeout: Seconds | None = None,
    ) -> Generator[Any, None, None]:
        """Yields each frame as an array, until the ring is closed. The timeout is for each.

        With no `stream` they are NumPy copies. With a CUDA stream they are GpuArrays in the ring
        itself: queue all work on one on that stream before you ask for the next. Its slot is
        freed when that work is done, and leaving the loop waits for that.
        """
        handle = None if stream is None else _cuda.stream_handle(stream)
        whole = None if handle is None else self._ring.lease.gpu_array()
        try:
            while True:
                try:
                    length = self._await_frame(timeout)
                except EOFError:
                    return
                item, sizes = _layout_of_frame(dtype, shape, length)
                if whole is None or handle is None:
                    yield np.ndarray(sizes, item, self._take(length))
                    continue
                pointer = self._in_one_piece(whole, length)
                frame = GpuArray(pointer, whole.ordinal, item, sizes, (whole, self._joined))
                event = self._idle_events.pop() if self._idle_events else _cuda.Event(whole.ordinal)
                self._lent = True
                try:
                    yield frame
                finally:
                    self._lent = False
                    event.record(handle)
                    self._busy.append((event, self._pass(length)))
        finally:
            wait(self._release_finished, None, "")

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return self.frames()

    def __repr__(self) -> str:
        return f"<RingConsumer in {self._ring.lease.buffer}, at position {self._position}>"

    def _await_frame(self, timeout: Seconds | None) -> int:
        """Returns its length."""
        if self._lent:
            raise errors.ConflictError(
                "a loop over frames(stream=...) is under way; finish or close it first"
            )
        return wait(self._look, timeout, "no frame came")

    def _look(self) -> int | None:
        self._release_finished()
        ring = self._ring
        word = ring.window.load_word(ring.capacity)
        unread = (word & ~_CLOSED) - self._position & WORD
        header = (
            ring.window.load_words(self._position % ring.capacity & -LINE, LINE) if unread else None
        )
        ring.check()
        self._index.check()
        if unread > ring.capacity or (unread | self._position) % LINE:
            raise corrupt("head or index")
        if header is None:
            if word & _CLOSED:
                raise EOFError("the ring is closed")
            return None
        length, position = _HEADER.unpack(header)
        if position != self._position or length > unread - LINE:
            raise corrupt("next header")
        return int(length)

    def _pass(self, length: int) -> int:
        self._position = self._position + LINE + in_whole_lines(length) & WORD
        return self._position

    def _take(self, length: int) -> bytearray:
        frame = self._ring.copy_out(self._position + LINE, length)
        # Slots are freed in order.
        wait(self._release_finished, None, "")
        self._index.window.store_word(0, self._pass(length))
        return frame

    def _release_finished(self) -> bool | None:
        """True once no frame is busy."""
        while self._busy and self._busy[0][0].done():
            event, position = self._busy.popleft()
            if not self._index.replaced:
                self._index.window.store_word(0, position)
            self._idle_events.append(event)
        return not self._busy or None

    def _in_one_piece(self, whole: GpuArray, length: int) -> int:
        """The next frame's device pointer."""
        parts = self._ring.parts(self._position + LINE, length)
        if len(parts) == 1:
            return whole.pointer + parts[0][0]
        # One place does for all frames that pass the ring's end: the next of them cannot be written
        # until this one's slot is free.
        self._joined = self._joined or _cuda.Allocation(whole.ordinal, self.max_length)
        for offset, share in parts:
            to = self._joined.pointer + share.start
            _cuda.copy(whole.ordinal, to, whole.pointer + offset, share.stop - share.start)
        return self._joined.pointer
