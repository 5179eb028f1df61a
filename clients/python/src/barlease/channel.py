"""The latest frame, from one writer to any number of readers. docs/channels.md has the layout.

Each object belongs to one thread. The other side may be Python, C, C++ or a kernel.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from barlease import _arguments, errors
from barlease._side import LINE, WORD, Place, in_whole_lines, wait
from barlease.lease import Lease
from barlease.meter import Meter
from barlease.types import Seconds, Size

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray
    from typing_extensions import Self

Format = Literal["tagged", "trailer"]
FrameShape = int | tuple[int, ...]

_LONGEST_TAGGED = 3072
_SLOTS = 4


class _Layout:
    def __init__(self, dtype: DTypeLike, shape: FrameShape, format: Format) -> None:
        item, sizes = _arguments.layout(dtype, shape, None)
        self.dtype, self.shape = item.base, sizes + item.shape
        self.frame_bytes = self.dtype.itemsize * math.prod(self.shape)
        self.tagged = _arguments.choice("format", format, ("tagged", "trailer")) == "tagged"
        if not self.frame_bytes or (self.tagged and self.frame_bytes > _LONGEST_TAGGED):
            raise errors.InvalidArgumentError(
                f"a frame cannot have {self.frame_bytes} bytes; give at least 1, and above "
                f"{_LONGEST_TAGGED} pass format='trailer'",
                "BAD_SIZE",
            )
        self.words = -(-self.frame_bytes // 6)
        self.slot_bytes = in_whole_lines(self.frame_bytes)
        self.sequence_offset = 8 * self.words if self.tagged else _SLOTS * self.slot_bytes
        self.bytes = (self.sequence_offset // LINE + 1) * LINE
        self.closed = 1 << (47 if self.tagged else 63)

    def sequence(self, word: int) -> int:
        low = word & (self.closed - 1)
        return low << 16 | word >> 48 if self.tagged else low


def channel_bytes(dtype: DTypeLike, shape: FrameShape = (), format: Format = "tagged") -> int:
    """The bytes that a channel of such frames needs."""
    return _Layout(dtype, shape, format).bytes


class _Side:
    def __init__(
        self, lease: Lease, layout: _Layout, offset: Size, meter: Meter | None, for_writing: bool
    ) -> None:
        if not isinstance(meter, Meter | None):
            raise errors.InvalidArgumentError(f"meter is {meter!r}; give one from Session.meter")
        self._layout = layout
        self._offset = _arguments.size("offset", offset)
        self._place = Place(lease, self._offset, layout.bytes, for_writing)
        self._window = self._place.window
        self._meter = meter
        self._word_at = self._offset + layout.sequence_offset
        # The sequence word, as last loaded or stored.
        self._word = self._window.load_word(self._word_at)
        self.sequence = layout.sequence(self._word)
        """The number of the last frame."""

    def _slot(self, sequence: int) -> int:
        return self._offset + sequence % _SLOTS * self._layout.slot_bytes

    def __repr__(self) -> str:
        layout = self._layout
        return (
            f"<{type(self).__name__} of {layout.dtype} {layout.shape} in "
            f"{self._place.lease.buffer}, at frame {self.sequence}>"
        )


class ChannelWriter(_Side):
    """It never waits. It goes on from the last writer's frames, and opens a closed channel again.

    A `with` block closes it if it ends normally.
    """

    def __init__(
        self,
        lease: Lease,
        dtype: DTypeLike,
        shape: FrameShape = (),
        format: Format = "tagged",
        *,
        offset: Size = 0,
        meter: Meter | None = None,
    ) -> None:
        super().__init__(lease, layout := _Layout(dtype, shape, format), offset, meter, True)
        self._place.claim()
        if layout.tagged:
            # A writer that died in mid-frame has left tags that must not be used again.
            words = self._window.load_words(self._offset, layout.sequence_offset)
            leads = np.frombuffer(words, "<u2")[3::4] - np.uint16(self._word >> 48)
            self.sequence += max(0, int(leads.view("<i2").max()))
        if self._word & layout.closed:
            self._announce(self._word & ~layout.closed)

    def write(self, frame: ArrayLike | bytes) -> int:
        """Takes an array of the channel's dtype, a list, or bytes. Returns the frame's number."""
        self._place.check()
        layout = self._layout
        data = self._bytes_of(frame)
        if self._meter:
            self._meter.begin()
        self.sequence = sequence = self.sequence + 1 & WORD >> 1
        if layout.tagged:
            words = bytearray(layout.bytes)
            end = layout.sequence_offset
            data = data.ljust(6 * layout.words, b"\0")
            for i in range(6):
                words[i:end:8] = data[i::6]
            words[6:end:8] = bytes([sequence & 0xFF]) * layout.words
            words[7:end:8] = bytes([sequence >> 8 & 0xFF]) * layout.words
            self._word = (sequence << 48 & WORD) | sequence >> 16
            struct.pack_into("<Q", words, end, self._word)
            self._window.store_words(self._offset, words)
        else:
            self._window.write(self._slot(sequence), data)
            self._announce(sequence)
        self._place.check()
        if self._meter:
            self._meter.count_written()
        return sequence

    def close(self) -> None:
        """Tells the readers that no frame follows. It also works in a grace period."""
        if not self._place.replaced:
            self._announce(self._word | self._layout.closed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()

    def _announce(self, word: int) -> None:
        self._word = word
        self._window.store_word(self._word_at, word)

    def _bytes_of(self, frame: Any) -> bytes:
        layout = self._layout
        if isinstance(frame, bytes | bytearray | memoryview):
            data = bytes(frame)
        elif isinstance(frame, np.ndarray | np.generic) and frame.dtype != layout.dtype:
            raise errors.InvalidArgumentError(
                f"the frame is of {frame.dtype}, and the channel of {layout.dtype}; convert it "
                "with astype"
            )
        else:
            try:
                array = np.asarray(frame, layout.dtype)
                if array is not frame and array.dtype.kind in "iu" and np.any(array != frame):
                    raise ValueError("a value would change")
            except (TypeError, ValueError, OverflowError) as error:
                raise errors.InvalidArgumentError(
                    f"the frame is no array of {layout.dtype} ({error}); give one, or bytes"
                ) from None
            if array.shape != layout.shape:
                raise errors.InvalidArgumentError(
                    f"the frame has the shape {array.shape}; give one of {layout.shape}", "BAD_SIZE"
                )
            data = array.tobytes()
        if len(data) != layout.frame_bytes:
            raise errors.InvalidArgumentError(
                f"the frame has {len(data)} bytes, and the channel's have {layout.frame_bytes}; "
                f"give one of shape {layout.shape}",
                "BAD_SIZE",
            )
        return data


class ChannelReader(_Side):
    """It never takes a torn frame for a whole one.

    It begins with the next frame written, or with start="latest" with the one that is there.
    `sequence` is the last frame's number, and `missed` counts those that were overwritten unread.
    """

    def __init__(
        self,
        lease: Lease,
        dtype: DTypeLike,
        shape: FrameShape = (),
        format: Format = "tagged",
        *,
        offset: Size = 0,
        start: Literal["next", "latest"] = "next",
        meter: Meter | None = None,
    ) -> None:
        super().__init__(lease, _Layout(dtype, shape, format), offset, meter, False)
        self.missed = 0
        # What an earlier run left behind, its closing too, until it changes.
        self._old_word = self._word
        if _arguments.choice("start", start, ("next", "latest")) == "latest":
            self._old_word = 0
            self.sequence = max(self.sequence - 1, 0)

    def read(self, timeout: Seconds | None = None) -> NDArray[Any]:
        """A copy of a frame that it has not returned yet. A timeout of zero only looks.

        Raises TimeoutError, or EOFError once the channel is closed and its last frame read.
        """
        missed = self.missed
        try:
            frame = wait(self._look, timeout, "no frame came")
        except TimeoutError:
            if self._meter and timeout:
                self._meter.count_missed_deadline()
            raise
        if self._meter:
            self._meter.end()
            self._meter.count_read()
            self._meter.count_dropped(self.missed - missed)
        return np.frombuffer(frame, self._layout.dtype).reshape(self._layout.shape)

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

    def _look(self) -> bytearray | None:
        self._place.check()
        layout = self._layout
        self._word = word = self._window.load_word(self._word_at)
        found = layout.sequence(word)
        if found in (self.sequence, 0):
            if word != self._old_word:
                self._old_word = 0
            if word & ~self._old_word & layout.closed:
                raise EOFError("the channel is closed")
            return None
        found, frame = self._copy_tagged(found) if layout.tagged else self._copy_slot(found)
        # Another thread's release may have retired the window meanwhile.
        self._place.check()
        if frame is not None:
            self.missed += max(found - self.sequence - 1, 0)
            self.sequence = found
        return frame

    def _copy_tagged(self, before: int) -> tuple[int, bytearray | None]:
        """The number in one pass over all words, and its frame if that is whole."""
        layout = self._layout
        words = self._window.load_words(self._offset, layout.bytes)
        found = layout.sequence(struct.unpack_from("<Q", words, layout.sequence_offset)[0])
        del words[layout.sequence_offset :]
        matches = words[6::8].count(found & 0xFF) + words[7::8].count(found >> 8 & 0xFF)
        # Tags repeat, so equal ones prove a whole frame only if the writer has not gone far.
        if matches < 2 * layout.words or not 0 <= found - before < 0x8000:
            return found, None
        del words[7::8]
        del words[6::7]
        return found, words[: layout.frame_bytes]

    def _copy_slot(self, found: int) -> tuple[int, bytearray | None]:
        frame = bytearray(self._layout.frame_bytes)
        self._window.read(self._slot(found), frame)
        later = self._layout.sequence(self._window.load_word(self._word_at))
        return found, frame if 0 <= later - found < 2 else None
