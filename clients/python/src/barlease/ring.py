"""Lossless streams of frames, with back-pressure. docs/rings.md has the layout.

Each object belongs to one thread, and trusts no word that the other side wrote.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from barlease import _arguments, _native, errors
from barlease._enums import Reason, SideKind
from barlease._side import Place, Writing, wait
from barlease.gpu_array import GpuArray
from barlease.lease import Lease, Shape
from barlease.types import Seconds, Size

if TYPE_CHECKING:
    from collections.abc import Generator

    from numpy.typing import NDArray
    from typing_extensions import Buffer

    from barlease._dtypes import DType, Tensor

LINE = 64
RING_INDEX_BYTES = LINE
"""The least that the consumer's index needs. Give it a page of its own."""


def ring_bytes(capacity: Size) -> int:
    """The length of a ring's lease. The capacity is a power of two, from 128 up."""
    size = _arguments.size("capacity", capacity)
    if size < 2 * LINE or size.bit_count() != 1:
        raise errors.InvalidArgumentError(f"capacity is {size}; give a power of two from 128 up")
    return size + LINE


def register_ring(place: Place, kind: SideKind, writes: bool, index: Place | None = None) -> None:
    capacity = _native.ring_capacity(place.window, None if index is None else index.window)
    place.register(kind, writes, index, length=capacity + LINE, size_bytes=capacity)


def _layout_of_frame(
    dtype: DType, shape: Shape, length: int
) -> tuple[np.dtype[Any], tuple[int, ...]]:
    item, sizes = _arguments.layout(dtype, shape, length, fit=False)
    if (wanted := item.itemsize * math.prod(sizes)) != length:
        raise errors.InvalidArgumentError(
            f"the next frame has {length} bytes, and {item} {sizes} takes {wanted}; it stays in "
            "the ring, for a call with another shape",
            Reason.BAD_SIZE,
        )
    return item, sizes


class RingProducer(Writing):
    """It goes on after the last frame that was published, and opens a closed ring again.

    It needs `write` on the ring and `read` on the index. A `with` block closes it if it ends
    normally. `stalls` counts the frames that found the ring full.
    """

    _side: _native.RingProducer

    def __init__(self, ring: Lease, index: Lease) -> None:
        self._place = Place(ring, for_writing=True)
        self._index = Place(index, for_writing=False)
        register_ring(self._place, "ring", writes=True, index=self._index)
        self._side = self._place.made(
            lambda: _native.RingProducer(self._place.window, self._index.window)
        )
        self.max_length = self._side.max_length
        self.stalls = 0

    def write(self, frame: Buffer | Tensor, timeout: Seconds | None = None) -> None:
        """Waits for room, and publishes the frame. After TimeoutError it has not been written."""
        self._place.check()
        self._index.check()
        limit = _arguments.timeout(timeout)
        data = _arguments.flat_bytes(frame)
        self._place.closed = False
        if not self._side.write(data):
            self.stalls += 1
            places = self._place, self._index
            wait(lambda: self._side.write(data) or None, limit, "the ring had no room", *places)

    def drain(self, timeout: Seconds | None = None) -> None:
        """Waits until the consumer has released every frame."""
        limit, places = _arguments.timeout(timeout), (self._place, self._index)
        wait(lambda: self._side.is_empty() or None, limit, "the ring did not empty", *places)

    def __repr__(self) -> str:
        return f"<RingProducer in {self._place.lease.buffer}>"


class RingConsumer:
    """It begins with the first frame that the last consumer did not release.

    It needs `read` on the ring and `write` on the index.
    """

    def __init__(self, ring: Lease, index: Lease) -> None:
        self._ring = Place(ring, for_writing=False)
        self._index = Place(index, for_writing=True)
        register_ring(self._ring, "ring", writes=False, index=self._index)
        self._side = _native.RingConsumer(self._ring.window, self._index.window)
        self.max_length = self._side.max_length
        # The lender knows the frames that a stream may still be at work on.
        self._lender: _native.FrameLender | None = None
        self._lent = False

    def read(self, timeout: Seconds | None = None) -> bytes:
        """Copies the next frame out, and releases it. A timeout of zero only looks.

        Raises TimeoutError, or EOFError once the ring is closed and empty.
        """
        length = self._await_frame(timeout)
        self._await_lent_frames()
        frame = self._side.copy(length, self._ring.holding.gpu)
        # Ctrl-C can fall after a call, but not after an assignment, so it loses no frame.
        self._side.taken = length
        return frame

    @overload
    def frames(
        self,
        dtype: DType = ...,
        shape: Shape = ...,
        *,
        stream: None = None,
        timeout: Seconds | None = ...,
    ) -> Generator[NDArray[Any], None, None]: ...
    @overload
    def frames(
        self,
        dtype: DType = ...,
        shape: Shape = ...,
        *,
        stream: object,
        timeout: Seconds | None = ...,
    ) -> Generator[GpuArray, None, None]: ...

    def frames(
        self,
        dtype: DType = "uint8",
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
        handle = None if stream is None else _arguments.stream(stream)
        whole = None if handle is None else self._ring.lease.gpu_array()
        try:
            while True:
                try:
                    length = self._await_frame(timeout)
                except EOFError:
                    return
                item, sizes = _layout_of_frame(dtype, shape, length)
                if whole is None or handle is None:
                    self._await_lent_frames()
                    self._side.copy_into(array := np.empty(sizes, item), self._ring.holding.gpu)
                    self._side.taken = length
                    yield array
                    continue
                lender = self._lender or _native.FrameLender.on_gpu(whole.ordinal, self.max_length)
                self._lender = lender
                capacity = self.max_length + LINE
                start = (self._side.position + LINE) % capacity
                pointer = lender.in_one_piece(whole.pointer, capacity, start, length)
                frame = GpuArray(pointer, whole.ordinal, item, sizes, (whole, lender))
                self._lent = True
                try:
                    yield frame
                finally:
                    self._lent = False
                    self._side.skip(length)
                    lender.mark(handle, self._side.position)
        finally:
            self._await_lent_frames()

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return self.frames()

    def __repr__(self) -> str:
        return f"<RingConsumer in {self._ring.lease.buffer}, at position {self._side.position}>"

    def _await_frame(self, timeout: Seconds | None) -> int:
        """Returns the next frame's length."""
        if self._lent:
            raise errors.ConflictError(
                "a loop over frames(stream=...) is under way; finish or close it first"
            )
        limit = _arguments.timeout(timeout)
        return wait(self._look, limit, "no frame came", self._ring, self._index)

    def _look(self) -> int | None:
        self._release_finished()
        return self._side.peek()

    def _await_lent_frames(self) -> None:
        """Slots are freed in order, so a copied frame is released only after these."""
        if self._lender and self._lender.busy:
            wait(self._release_finished, math.inf, "")

    def _release_finished(self) -> bool | None:
        """True once no stream is at work on a frame."""
        if not self._lender:
            return True
        if (end := self._lender.finished()) is not None:
            self._side.release(end)
        return not self._lender.busy or None
