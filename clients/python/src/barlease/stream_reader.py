"""A reader of a stream. docs/streams.md describes streams."""

from __future__ import annotations

import functools
import os
import time
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from barlease import _arguments, _convert, _fork, _native, errors
from barlease._stream_side import StreamSide, T
from barlease.gpu_array import DLPACK_CPU, DLPACK_CUDA, GpuArray, export
from barlease.lease import Lease
from barlease.types import BusExtent, DmaLimits, Seconds, WriterState
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from numpy.typing import NDArray

# From this length on, the CPU's loads from a GPU are worth a warning.
_SLOW_TO_LOAD = 64 << 10


def _export_from_cpu(array: NDArray[Any], options: dict[str, Any]) -> Any:
    return export(array.ctypes.data, None, array.dtype, array.shape, array, **options)


class Frame:
    """A frame that is the caller's own, for good. `torch.from_dlpack` takes it with no copy."""

    __slots__ = ("array", "meta", "number", "time_ns")

    def __init__(self, array: NDArray[Any], number: int, time_ns: int, meta: bytes) -> None:
        self.array = array
        self.number = number
        self.time_ns = time_ns
        self.meta = meta

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU, 0

    def __dlpack__(self, **options: Any) -> Any:
        return _export_from_cpu(self.array, options)

    def __repr__(self) -> str:
        return f"<Frame {self.number}, {self.array.dtype} {self.array.shape}>"


class BorrowedFrame(_native.Loan):
    """A frame where it lies, until its `with` block ends. Do not change it: other readers share it.

    `torch.from_dlpack` takes it with no copy, on the GPU if the stream is there. The block's end
    then waits for the GPU's work. It raises OverrunError if the frame was overwritten meanwhile.
    """

    __slots__ = ()
    _reader: StreamReader | None

    def _array(self) -> NDArray[Any]:
        reader = self._lender()
        array = reader._array(self.slot)
        if reader._frames.variable_length:
            array = array[: self._length // reader._frames.row_bytes]
        if not reader._slow_to_load:
            return array
        if (gpu := reader._holding.gpu) is None:
            reader._warn_of_slow_loads()
            return array
        copy: Any = np.empty_like(array)
        reader._window.read_into(reader._geometry.slot_offset(self.slot), copy, gpu)
        return cast("NDArray[Any]", copy)

    @property
    def gpu_array(self) -> GpuArray:
        """For PyTorch and CuPy. It needs CUDA, and ownership of the stream or a write grant."""
        reader = self._lender()
        shape, row = reader.shape, reader._frames.row_bytes
        array = reader._gpu_array(self.slot, (self._length // row, *shape[1:]) if row else shape)
        self._on_gpu = True
        return array

    @property
    def extents(self) -> list[BusExtent]:
        """What to program the reader's `peer` with. They cover the whole slot."""
        return self._lender().slot_extents(self.slot)

    def release(self) -> None:
        """Ends the borrow, as the end of a `with` block does. A second call does nothing."""
        if (reader := self._reader) is None:
            return
        if not reader._status.usable:
            reader._check()
        # If Ctrl-C ends this wait, the frame stays borrowed.
        if self._on_gpu and (gpu := reader._holding.gpu):
            gpu.await_work(self._stream)
        self._give_back()

    def _end(self, kind: object) -> None:
        try:
            self.release()
        except errors.Error:
            if kind is None:
                raise

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        in_gpu = self._lender().device.startswith("cuda:")
        return (DLPACK_CUDA, self.gpu_array.ordinal) if in_gpu else (DLPACK_CPU, 0)

    def __dlpack__(self, **options: Any) -> Any:
        if self._lender().device.startswith("cuda:"):
            return self.gpu_array.__dlpack__(**options)
        return _export_from_cpu(self.array, options)

    def __repr__(self) -> str:
        return f"<BorrowedFrame {self.number}{'' if self._reader else ', given back'}>"

    def _lender(self) -> StreamReader:
        if (reader := self._reader) is None:
            raise errors.ConflictError(
                f"frame {self.number} has been given back; use it inside the `with` block, or take "
                "a frame of your own with read()"
            )
        if not reader._status.usable:
            reader._check()
        return reader


class StreamReader(StreamSide):
    """From `Session.open_stream`. It belongs to one thread.

    A call that waits for a frame raises TimeoutError if none comes. Once all frames are read, it
    raises EOFError if the writer has closed the stream, and WriterLostError if the writer has died.
    """

    def __init__(
        self, lease: Lease, join: streams.JoinStreamRequest, limits: DmaLimits | None, spin: float
    ) -> None:
        super().__init__(lease, join, limits)
        self.policy = _convert.POLICY.word(join.policy)
        self._side = _native.StreamReader(self._window, self._geometry, self._pages, join.policy)
        self._spin = spin
        self._slow_to_load = self._window.write_combined and self._frames.bytes >= _SLOW_TO_LOAD
        self._warned = False
        # These are the slots' arrays, if a borrowed frame's array is just its slot's.
        self._ready_made = {} if self._slow_to_load or self.info.variable_length else self._arrays

    @property
    def missed(self) -> int:
        """How many frames this reader did not get."""
        return self._side.missed

    @property
    def writer(self) -> WriterState:
        """ "live", "closed", "lost", or "absent" if the stream has never had one."""
        _fork.check_not_in_child()
        return self._pages.writer

    def read(self, timeout: Seconds | None = None) -> Frame:
        """Waits for the next frame, and copies it. A timeout of zero only looks."""
        array = np.empty(self.shape, self.dtype)
        gpu = self._holding.gpu
        if self._slow_to_load and gpu is None:
            self._warn_of_slow_loads()
        number, time_ns, length, meta = self._next(
            lambda: self._side.copy_into(array, gpu), timeout
        )
        if length != self._frames.bytes:
            array = array[: length // self._frames.row_bytes].copy()
        frame = Frame(array, number, time_ns, meta)
        # Ctrl-C can fall after a call, but not after an assignment, so it loses no frame.
        self._side.taken = number
        return frame

    def borrow(self, timeout: Seconds | None = None, stream: object = None) -> BorrowedFrame:
        """Waits for the next frame, and leaves it in its slot. Use it in a `with` block.

        With a CUDA `stream`, the block's end waits only for that stream, which must then have all
        the work that uses the frame.
        """
        status, arrays = self._status, self._ready_made
        # The usual borrow calls no Python function, since each would add a tenth to its time.
        plain = timeout is None or (
            (type(timeout) is int or type(timeout) is float) and timeout >= 0
        )
        if (
            plain
            and stream is None
            and status.usable
            and (frame := self._side.lend(BorrowedFrame, self, status, arrays)) is not None
        ):
            return frame
        handle = None if stream is None else _arguments.stream(stream)
        frame = self._next(
            functools.partial(self._side.lend, BorrowedFrame, self, status, arrays), timeout
        )
        frame._stream = handle
        return frame

    def wait_for_writer(self, timeout: Seconds | None = None) -> None:
        """Waits for a live writer, as after EOFError or WriterLostError."""

        def sleep(seconds: float) -> None:
            StreamSide._check(self)
            self._side.sleep_for_writer(seconds)

        self._check()
        if not self._side.has_writer_or_frames:
            self._wait(lambda: self._side.has_writer_or_frames, sleep, timeout, "no writer came to")

    def fileno(self) -> int:
        """A descriptor for select and epoll. It is readable while `read(0)` would not time out."""
        self._check()
        return self._side.fileno()

    async def read_async(self, timeout: Seconds | None = None) -> Frame:
        """As `read`, for asyncio. A wait that is cancelled loses no frame."""
        # Most programs never need it, and it is slow to import.
        import asyncio

        loop, limit = asyncio.get_running_loop(), _arguments.timeout(timeout)
        end = time.monotonic() + limit
        while True:
            # Other tasks run between two frames, and a cancellation comes before a frame is taken.
            await asyncio.sleep(0)
            try:
                return self.read(0)
            except TimeoutError:
                left = end - time.monotonic()
            if left <= 0:
                raise TimeoutError(f'no frame came from "{self.name}" in {limit:g} s')
            # The loop gets a descriptor of its own, as another task may close this reader.
            woken, fd = asyncio.Event(), os.dup(self.fileno())
            loop.add_reader(fd, woken.set)
            # It looks now and then, in case its lease has ended while no broker could say so.
            timer = loop.call_later(min(left, 1), woken.set)
            try:
                await woken.wait()
            finally:
                timer.cancel()
                loop.remove_reader(fd)
                os.close(fd)

    def __iter__(self) -> Iterator[Frame]:
        """Reads until the writer closes the stream."""
        while True:
            try:
                frame = self.read()
            except EOFError:
                return
            yield frame

    def __aiter__(self) -> AsyncIterator[Frame]:
        return self

    async def __anext__(self) -> Frame:
        try:
            return await self.read_async()
        except EOFError:
            raise StopAsyncIteration from None

    def _next(self, look: Callable[[], T | None], timeout: Seconds | None) -> T:
        if not self._status.usable:
            self._check()
        limit = _arguments.timeout(timeout)
        return look() or self._wait(look, self._sleep, limit, "no frame came from", self._spin)

    def _sleep(self, seconds: float) -> None:
        if self._status.info.state not in ("active", "revoking"):
            self._holding.check_active()
        self._side.sleep_for_frame(seconds)

    def _check(self) -> None:
        """A deleted stream can still be read, so a transient one's last frames are not lost."""
        if self._status.lost_to != "buffer_deleted" or self._window.retired:
            super()._check()

    def _end(self, give_up: Callable[[], object]) -> None:
        _fork.check_not_in_child()
        self._side.close()
        super()._end(give_up)

    def _warn_of_slow_loads(self) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(
                f'the frames of "{self.name}" are in GPU memory, which the CPU loads from at under '
                "1 GB/s; open the stream with dma=True, or borrow its frames for torch.from_dlpack",
                errors.PerformanceWarning,
                stacklevel=3,
            )
