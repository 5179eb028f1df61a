"""The writer of a stream. docs/streams.md describes streams."""

from __future__ import annotations

import contextlib
import functools
import operator
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from barlease import _arguments, _dtypes, _fork, _native, errors
from barlease._stream_side import StreamSide
from barlease.gpu_array import LONGEST_BY_CPU, copy_on_gpu, is_for_gpu_copy
from barlease.lease import Lease
from barlease.types import BusExtent, DmaLimits, Seconds
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Buffer

_NO_META = b""


class StreamWriter(StreamSide):
    """From `Session.create_stream`. It belongs to one thread.

    A `with` block that ends normally closes the stream. After an exception, or the process's death,
    its readers get WriterLostError.
    """

    def __init__(
        self, lease: Lease, limits: DmaLimits | None, patience_ns: int | None, dma: bool | None
    ) -> None:
        super().__init__(lease, streams.JoinStreamRequest(), limits)
        self._side = _native.StreamWriter(self._window, self._geometry, self._pages, patience_ns)
        # Whether the first frame should look again if this process has started CUDA.
        self._may_get_dma = (
            dma is None and self.device.startswith("cuda:") and self._frames.bytes > LONGEST_BY_CPU
        )
        self._dma = dma is not False and self._window.write_combined
        self._slots: weakref.WeakValueDictionary[int, Slot] = weakref.WeakValueDictionary()
        self._take_dma()
        if self._frames.bytes <= LONGEST_BY_CPU:
            self._side.expect(ndarray, self.dtype, self.shape)

    @property
    def written(self) -> int:
        """The number of the last frame."""
        return self._side.written

    @property
    def readers(self) -> int:
        """How many readers the stream has."""
        self._check()
        return self._pages.readers

    def wait_for_readers(self, count: int = 1, timeout: Seconds | None = None) -> None:
        """Waits until there are that many. Each gets the frames that are written afterwards."""
        wanted = _arguments.whole("count", count)

        def sleep(seconds: float) -> None:
            if (readers := self.readers) < wanted:
                self._side.sleep_for_news(seconds, readers)

        self._check()
        self._wait(lambda: self.readers >= wanted, sleep, timeout, "too few readers opened")

    def write(
        self,
        frame: ArrayLike | Buffer,
        meta: Buffer = _NO_META,
        time_ns: int | None = None,
        timeout: Seconds | None = None,
    ) -> int:
        """Waits for the lossless readers, publishes the frame, and returns its number.

        It takes an array or a tensor of the stream's type, a list, or bytes. With no `time_ns`,
        the frame gets that of time.time_ns(). After TimeoutError it has not been written. A tensor
        on a GPU is copied after the work on PyTorch's current stream.
        """
        if not self._status.usable:
            self._check()
        if meta is _NO_META and time_ns is None and timeout is None:
            if frame is not None and (number := self._side.write_usual(frame)):
                return number
        else:
            meta, time_ns = _notes(meta, time_ns)
            _arguments.timeout(timeout)
        if self._may_get_dma:
            self._take_dma()
            self._may_get_dma = False
        gpu = self._holding.gpu if self._dma else None
        # While a slot is reserved, the ordinary way below refuses the frame.
        if type(frame) is not ndarray and is_for_gpu_copy(frame, gpu) and not self._side.reserved:
            return self._write_on_gpu(frame, meta, time_ns, timeout)
        frame = self._frames.convert(frame)
        return self._side.write(frame, meta, time_ns, gpu) or self._await_room(
            functools.partial(self._side.write, frame, meta, time_ns, gpu), timeout
        )

    def reserve(
        self,
        *,
        length: int | None = None,
        meta: Buffer = b"",
        time_ns: int | None = None,
        timeout: Seconds | None = None,
        gpu: bool = False,
        stream: object = None,
    ) -> Slot:
        """Waits as `write` does, and gives the next slot to fill in place.

        `with writer.reserve() as array` publishes the frame at the block's end, unless that is an
        exception. With `gpu`, the array is a GpuArray, and the end first waits for all work on the
        GPU, or only for that on a CUDA `stream`.
        """
        self._check()
        notes = _notes(meta, time_ns)
        self._side.check_frame(self._frames.bytes, notes[0])
        handle = None if stream is None else _arguments.stream(stream)
        if on_gpu := bool(gpu) or handle is not None:
            self._gpu_array(0, self.shape)
        _arguments.timeout(timeout)
        number = self._side.reserve() or self._await_room(self._side.reserve, timeout)
        slot = self._slots[number] = Slot(self, number, *notes, on_gpu, handle)
        slot.length = length
        return slot

    def withdraw(self) -> None:
        """As `Slot.withdraw`, for the newest reserved slot, also if you no longer have it."""
        self._check()
        slot = self._slots.get(self.written + self._side.reserved) if self._side.reserved else None
        (slot or self._side).withdraw()

    def close(self) -> None:
        """Tells the readers that no frame follows, and releases the lease. Stop any peer first."""
        _fork.check_not_in_child()
        if self._status.info.state in ("active", "revoking"):
            self._side.close()
        super().close()

    def _write_on_gpu(
        self, tensor: Any, meta: Buffer, time_ns: int | None, timeout: Seconds | None
    ) -> int:
        shape = self._frames.check(_dtypes.of_tensor(tensor), tuple(tensor.shape))
        length = shape[0] if self._frames.variable_length else None
        slot = self.reserve(length=length, meta=meta, time_ns=time_ns, timeout=timeout)
        try:
            copy_on_gpu(self._holding, self._geometry.slot_offset(slot.index), tensor)
            slot.publish()
        finally:
            slot._withdraw_if_open()
        return slot.number

    def _await_room(self, attempt: Callable[[], int], timeout: Seconds | None) -> int:
        return self._wait(
            attempt, self._side.sleep_for_room, timeout, "a lossless reader left no room in"
        )

    def _take_dma(self) -> None:
        if self._may_get_dma and _native.cuda_has_started():
            # This process may not see the stream's GPU, and the broker may be away.
            with contextlib.suppress(errors.UnsupportedError, errors.UnavailableError):
                self.lease.map("gpu")
            self._may_get_dma = False


class Slot:
    """A slot that is reserved for the next frame. Several can be, as for a peer's queue.

    Until it is published, `meta` and `time_ns` can be set. If the stream's frames vary, `length`
    must be: it is the frame's first dimension.
    """

    def __init__(
        self,
        writer: StreamWriter,
        number: int,
        meta: Buffer,
        time_ns: int | None,
        on_gpu: bool,
        stream: int | None,
    ) -> None:
        self.number = number
        self.index = writer._geometry.slot_of(number)
        self.meta = meta
        self.time_ns = time_ns
        self.length: int | None = None
        self._writer = writer
        self._on_gpu = on_gpu
        self._stream = stream
        self._array: Any = None
        self._open = True

    @property
    def array(self) -> Any:
        """The whole slot, with whatever an earlier frame has left in it."""
        self._check_open()
        if self._array is None:
            writer = self._writer
            self._array = (
                writer._gpu_array(self.index, writer.shape)
                if self._on_gpu
                else writer._array(self.index)
            )
        return self._array

    @property
    def extents(self) -> list[BusExtent]:
        """What to program the writer's `peer` with."""
        return self._writer.slot_extents(self.index)

    def publish(self) -> None:
        """Call it once all of the frame has been written, and in the order of reserving."""
        self._check_open()
        writer = self._writer
        if self.number != writer.written + 1:
            raise errors.ConflictError(
                f"frame {writer.written + 1} is still reserved; publish it first"
            )
        frames, length = writer._frames, writer._frames.bytes
        if self.length is not None:
            if not frames.variable_length:
                raise errors.InvalidArgumentError(
                    "the stream's frames have one length; create it with variable_length=True"
                )
            length = _arguments.whole("length", self.length, bits=40) * frames.row_bytes
        elif frames.variable_length:
            raise errors.InvalidArgumentError(
                "the stream's frames vary, and this one has no length; give `length` to reserve, "
                "or set it on the slot that reserve returns"
            )
        self._await_gpu()
        writer._side.publish(min(length, 1 << 63), *_notes(self.meta, self.time_ns))
        self._close()

    def withdraw(self) -> None:
        """Gives the newest reserved slot back. The frame that it held before is lost."""
        self._check_open()
        writer = self._writer
        if self.number != (newest := writer.written + writer._side.reserved):
            raise errors.ConflictError(f"frame {newest} was reserved later; withdraw it first")
        self._await_gpu()
        writer._side.withdraw()
        self._close()

    def __enter__(self) -> Any:
        return self.array

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None and self._open:
                self.publish()
        finally:
            self._withdraw_if_open()

    def _withdraw_if_open(self) -> None:
        if self._open:
            with contextlib.suppress(errors.Error):
                self.withdraw()

    def _check_open(self) -> None:
        self._writer._check()
        if not self._open:
            raise errors.ConflictError(f"the slot of frame {self.number} is no longer reserved")

    def _await_gpu(self) -> None:
        if self._on_gpu and (gpu := self._writer._holding.gpu):
            gpu.await_work(self._stream)

    def _close(self) -> None:
        self._open = False
        # A store through it would change a frame that readers take for whole.
        if isinstance(self._array, ndarray):
            self._array.flags.writeable = False
        self._array = None


def _notes(meta: Any, time_ns: Any) -> tuple[Buffer, int | None]:
    if isinstance(meta, str):
        raise errors.InvalidArgumentError(
            f"meta is the text {meta[:40]!r}; give bytes, as from .encode()"
        )
    if isinstance(meta, int | float):
        raise errors.InvalidArgumentError(
            f"meta is {meta!r}; give bytes, or write timeout={meta!r}"
        )
    try:
        time = None if time_ns is None else operator.index(time_ns)
    except TypeError:
        time = 1 << 63
    if time is not None and abs(time) >= 1 << 63:
        raise errors.InvalidArgumentError(
            f"time_ns is {time_ns!r}; give whole nanoseconds, as time.time_ns() does"
        )
    return meta if type(meta) is bytes else _arguments.flat_bytes(meta), time
