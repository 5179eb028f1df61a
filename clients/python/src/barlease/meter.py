"""Counts a loop's frames and latencies in a page that the broker reads when it is scraped.

docs/meters.md gives the page's layout.
"""

from __future__ import annotations

import contextlib
import functools
import math
import os
import weakref

from barlease import _arguments, _fork, _native, errors
from barlease._monitor import Monitor
from barlease.types import Seconds
from barlease.v1 import descriptors_pb2 as descriptors


class Meter(contextlib.AbstractContextManager["Meter"]):
    """From `Session.meter`, for a channel's `meter=` or for a loop's own counts.

    Recording takes no system call and no lock, so a meter belongs to one thread. Meters of one
    name in one tenant add up.
    """

    def __init__(
        self, monitor: Monitor, session: object, name: str, deadline: Seconds | None
    ) -> None:
        self.name = _arguments.text("name", name)
        deadline_ns = None if deadline is None else math.ceil(_nanoseconds("deadline", deadline))
        self._session = session
        monitor.transport.check_open()
        request = descriptors.RedeemTicketRequest(
            register_meter=descriptors.MeterPage(session_id=monitor.session_id, name=self.name)
        )
        with _fork.lock:
            self._counts = _native.Meter(deadline_ns)
            _fork.inheritables[self] = Meter.close
        file = os.dup(self._counts.file)
        self._register = functools.partial(monitor.transport.register, request, file, 0)
        # A registration may be under way when the meter ends, so it owns the file.
        weakref.finalize(self._register, os.close, file)
        monitor.transport.register(request, file)
        monitor.repeat_on_reconnection(self._register)

    def begin(self) -> None:
        """Starts the clock, as a channel's writer does with each frame."""
        self._counts.begin()

    def end(self) -> None:
        """Records the time since `begin`, once, as a channel's reader does with each frame."""
        self._counts.end()

    def record_latency(self, latency: Seconds) -> None:
        """For a latency that the caller has measured, as from a time stamp in the frame."""
        self._counts.record_latency(round(_nanoseconds("latency", latency)))

    def count_written(self, frames: int = 1) -> None:
        self._counts.count_written(_arguments.whole("frames", frames))

    def count_read(self, frames: int = 1) -> None:
        self._counts.count_read(_arguments.whole("frames", frames))

    def count_dropped(self, frames: int = 1) -> None:
        self._counts.count_dropped(_arguments.whole("frames", frames))

    def count_missed_deadline(self) -> None:
        """If the clock runs, its `end` does not count a second one."""
        self._counts.count_missed_deadline()

    def close(self) -> None:
        """The broker keeps the totals, and takes no more."""
        self._counts.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Meter {self.name}, {self._counts.written} written, {self._counts.read} read>"


def counts_of(meter: Meter | None) -> _native.Meter | None:
    """The native meter, for a side that records by itself."""
    if not isinstance(meter, Meter | None):
        raise errors.InvalidArgumentError(f"meter is {meter!r}; give one from Session.meter")
    return meter._counts if meter else None


def _nanoseconds(name: str, time: Seconds) -> float:
    return min(_arguments.seconds(name, time), _arguments.YEAR) * 1e9
