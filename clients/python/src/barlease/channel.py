"""The latest frame, from one writer to any number of readers. docs/channels.md has the layout.

Each object belongs to one thread. The other side may be Python, C, C++ or a kernel.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from barlease import _arguments, _native, errors
from barlease._enums import Reason, SideKind
from barlease._frames import Frames, FrameShape
from barlease._side import Place, Writing, wait
from barlease.lease import Lease
from barlease.meter import Meter, counts_of
from barlease.types import Seconds, Size

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from barlease._dtypes import DType

Format = Literal["tagged", "trailer"]

_LONGEST_TAGGED = 3072


class _Frames(Frames):
    """The type, shape and format of a channel's frames."""

    def __init__(self, dtype: DType, shape: FrameShape, format: Format) -> None:
        super().__init__("channel", dtype, shape)
        self.tagged = _arguments.choice("format", format, ("tagged", "trailer")) == "tagged"
        if not 0 < self.bytes <= (_LONGEST_TAGGED if self.tagged else 1 << 60):
            raise errors.InvalidArgumentError(
                f"a frame cannot have {self.bytes} bytes; give at least 1, and above "
                f"{_LONGEST_TAGGED} pass format='trailer'",
                Reason.BAD_SIZE,
            )

    def register(self, place: Place, writes: bool) -> None:
        length = _native.channel_bytes(self.bytes, self.tagged)
        if place.start + length > place.lease.length:
            raise _arguments.past_end(place.start, length, place.lease.length)
        # Fields that overlap have no spelling. The size is compared all the same.
        stated: dict[str, Any] = {}
        with contextlib.suppress(ValueError):
            stated = {"element_type": self.element_type[:8192], "shape": self.shape}
        kind: SideKind = "tagged_channel" if self.tagged else "trailer_channel"
        place.register(kind, writes, length=length, size_bytes=self.bytes, **stated)


def channel_bytes(dtype: DType, shape: FrameShape = (), format: Format = "tagged") -> int:
    """The bytes that a channel of such frames needs."""
    frames = _Frames(dtype, shape, format)
    return _native.channel_bytes(frames.bytes, frames.tagged)


class _ChannelSide:
    _frames: _Frames
    _place: Place
    _side: _native.ChannelWriter | _native.ChannelReader

    @property
    def sequence(self) -> int:
        """The number of the last frame."""
        return self._side.sequence

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self._frames.dtype} {self._frames.shape} in "
            f"{self._place.lease.buffer}, at frame {self.sequence}>"
        )


class ChannelWriter(_ChannelSide, Writing):
    """It never waits. It goes on from the last writer's frames, and opens a closed channel again.

    A `with` block closes it if it ends normally.
    """

    _side: _native.ChannelWriter

    def __init__(
        self,
        lease: Lease,
        dtype: DType,
        shape: FrameShape = (),
        format: Format = "tagged",
        *,
        offset: Size = 0,
        meter: Meter | None = None,
    ) -> None:
        self._frames = frames = _Frames(dtype, shape, format)
        start = _arguments.size("offset", offset)
        self._place = Place(lease, for_writing=True, start=start)
        frames.register(self._place, writes=True)
        self._meter = meter
        self._side = self._place.made(
            lambda: _native.ChannelWriter(
                self._place.window, start, frames.bytes, frames.tagged, counts_of(meter)
            )
        )

    def write(self, frame: ArrayLike | bytes) -> int:
        """Takes an array or tensor of the channel's type, a list, or bytes. Returns its number."""
        self._place.check()
        self._place.closed = False
        return self._side.write(frame if type(frame) is bytes else self._frames.convert(frame))


class ChannelReader(_ChannelSide):
    """It never takes a torn frame for a whole one.

    It begins with the next frame written, or with start="latest" with the one that is there.
    """

    _side: _native.ChannelReader

    def __init__(
        self,
        lease: Lease,
        dtype: DType,
        shape: FrameShape = (),
        format: Format = "tagged",
        *,
        offset: Size = 0,
        start: Literal["next", "latest"] = "next",
        meter: Meter | None = None,
    ) -> None:
        self._frames = frames = _Frames(dtype, shape, format)
        first = _native.Start[_arguments.choice("start", start, ("next", "latest"))]
        place = _arguments.size("offset", offset)
        self._place = Place(lease, for_writing=False, start=place)
        self._meter = meter
        self._side = _native.ChannelReader(
            self._place.window, place, frames.bytes, frames.tagged, counts_of(meter), first
        )
        frames.register(self._place, writes=False)

    @property
    def missed(self) -> int:
        """How many frames were overwritten before they were read."""
        return self._side.missed

    def read(self, timeout: Seconds | None = None) -> NDArray[Any]:
        """A copy of a frame that it has not returned yet. A timeout of zero only looks.

        Raises TimeoutError, or EOFError once the channel is closed and its last frame read.
        """
        limit = _arguments.timeout(timeout)
        frame = np.empty(self._frames.shape, self._frames.dtype)
        self._place.check()
        if not self._side.read_into(frame):
            self._await(frame, limit)
        return frame

    def frames(self, timeout: Seconds | None = None) -> Iterator[NDArray[Any]]:
        """Reads until the channel is closed. The timeout is for each frame."""
        while True:
            try:
                frame = self.read(timeout)
            except EOFError:
                return
            yield frame

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return self.frames()

    def _await(self, frame: NDArray[Any], limit: float) -> None:
        try:
            wait(lambda: self._side.read_into(frame) or None, limit, "no frame came", self._place)
        except TimeoutError:
            if self._meter and limit:
                self._meter.count_missed_deadline()
            raise
