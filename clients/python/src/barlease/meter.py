"""Counts a loop's frames and latencies in a page that the broker reads when it is scraped.

docs/meters.md gives the page's layout.
"""

from __future__ import annotations

import bisect
import fcntl
import functools
import math
import os
import time
import weakref
from typing import TYPE_CHECKING

from barlease import _arguments, errors
from barlease._monitor import Monitor
from barlease._pages import Pages
from barlease.types import Seconds
from barlease.v1 import descriptors_pb2 as descriptors

if TYPE_CHECKING:
    from typing_extensions import Self

_PAGE_BYTES = 4096
_WRITTEN, _READ, _DROPPED, _MISSED_DEADLINES, _LATENCY_SUM_NS, _CLOSED = range(6)
_FIRST_BUCKET = 8
_BOUNDS_NS = [(750 if bucket % 2 else 500) << bucket // 2 for bucket in range(37)]
_WORD = (1 << 64) - 1


class Meter:
    """From `Session.meter`, for a channel's `meter=` or for a loop's own counts.

    Recording takes no system call and no lock, so a meter belongs to one thread. Meters of one
    name in one tenant add up.
    """

    def __init__(
        self, monitor: Monitor, session: object, name: str, deadline: Seconds | None
    ) -> None:
        self.name = _arguments.text("name", name)
        self._deadline_ns = (
            math.inf if deadline is None else _arguments.seconds("deadline", deadline) * 1e9
        )
        if not self._deadline_ns:
            raise errors.InvalidArgumentError("the deadline is 0; give more than zero, or None")
        self._session = session
        self._begun = 0
        self._timed_out = False
        monitor.transport.check_open()

        file = os.memfd_create("barlease-meter", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        request = descriptors.RedeemTicketRequest(
            register_meter=descriptors.MeterPage(session_id=monitor.session_id, name=self.name)
        )
        self._register = functools.partial(monitor.transport.register, request, file, 0)
        # A registration may be under way when the meter ends, so it owns the file.
        weakref.finalize(self._register, os.close, file)
        os.ftruncate(file, _PAGE_BYTES)
        fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW)
        self._page = Pages(file, 0, _PAGE_BYTES, writable=True)
        self._words = self._page.bytes.cast("Q")
        self._close = weakref.finalize(self, self._words.__setitem__, _CLOSED, 1)
        monitor.transport.register(request, file)
        monitor.repeat_on_reconnection(self._register)

    def begin(self) -> None:
        """Starts the clock, as a channel's writer does with each frame."""
        self._begun = time.perf_counter_ns()
        self._timed_out = False

    def end(self) -> None:
        """Records the time since `begin`, once, as a channel's reader does with each frame."""
        if self._begun:
            self._record(time.perf_counter_ns() - self._begun, self._timed_out)
            self._begun = 0

    def record_latency(self, latency: Seconds) -> None:
        """For a latency that the caller has measured, as from a time stamp in the frame."""
        seconds = min(_arguments.seconds("latency", latency), _arguments.YEAR)
        self._record(round(seconds * 1e9), counted_as_missed=False)

    def count_written(self, frames: int = 1) -> None:
        self._add(_WRITTEN, frames)

    def count_read(self, frames: int = 1) -> None:
        self._add(_READ, frames)

    def count_dropped(self, frames: int = 1) -> None:
        self._add(_DROPPED, frames)

    def count_missed_deadline(self) -> None:
        """If the clock runs, its `end` does not count a second one."""
        self._add(_MISSED_DEADLINES, 1)
        self._timed_out = True

    def close(self) -> None:
        """The broker keeps the totals, and takes no more."""
        self._close()
        self._words = memoryview(bytearray(_PAGE_BYTES)).cast("Q")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Meter {self.name}, {self._words[_WRITTEN]} written, {self._words[_READ]} read>"

    def _record(self, latency_ns: int, counted_as_missed: bool) -> None:
        self._add(_FIRST_BUCKET + bisect.bisect_left(_BOUNDS_NS, latency_ns), 1)
        self._add(_LATENCY_SUM_NS, latency_ns)
        if latency_ns > self._deadline_ns and not counted_as_missed:
            self._add(_MISSED_DEADLINES, 1)

    def _add(self, word: int, amount: int) -> None:
        if type(amount) is not int or amount < 0:
            amount = _arguments.whole("frames", amount)
        self._words[word] = (self._words[word] + amount) & _WORD
