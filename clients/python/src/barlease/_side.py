"""What the sides of channels and rings share: their place in a lease, and how they wait."""

from __future__ import annotations

import functools
import itertools
import os
import time
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from barlease import _convert, _native, errors
from barlease._enums import SideKind
from barlease._shield import shielded
from barlease.lease import Lease, holding_of
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

# A wait offers its core and the interpreter to other threads between looks, and later sleeps.
_SPIN = 2e-3
_NAP = 50e-6

_side_ids = itertools.count(1)


class Place:
    """A lease's window, for as long as it is the one that a side was made on."""

    def __init__(self, lease: Lease, for_writing: bool, start: int = 0) -> None:
        self.start = start
        self.holding = holding_of(lease)
        self._status = self.holding.status
        self.lease = lease
        self.window = self.holding.cpu_window(for_writing)
        # A writer that has closed makes way for the next one, and is then replaced.
        self.closed = False
        self.replaced = False
        self.remove: Callable[[], object] = lambda: None

    @shielded
    def register(
        self, kind: SideKind, writes: bool, index: Place | None = None, **fields: Any
    ) -> None:
        """Has the broker compare this side with the others on its bytes. `fields` are AddSide's."""
        monitor, ids = self.holding.monitor, self.holding.ids
        for earlier in list(self.window.places):
            if writes and earlier.closed and earlier.start == self.start:
                earlier.replaced = True
                earlier.remove()
        side_id, leases = next(_side_ids), [ids["lease_id"]]
        if index and index.holding.monitor is monitor:
            leases.append(index.lease.id)
            fields["index_lease_id"] = index.lease.id
        removal = streams.RemoveSideRequest(
            session_id=monitor.session_id, lease_ids=leases, side_id=side_id
        )
        chore = functools.partial(
            monitor.transport.call_hastily, removal, streams.RemoveSideResponse
        )
        # If the call fails with no answer, this takes back what it may have done.
        self.remove = finalizer = weakref.finalize(self, monitor.later, chore)
        finalizer.atexit = False
        self.window.places.add(self)
        request = streams.AddSideRequest(
            side_id=side_id,
            kind=_convert.SIDE.number("kind", kind),
            writes=writes,
            offset=self.start,
            **ids,
            **fields,
        )

        def catch_up() -> None:
            monitor.chores.do()

        catch_up()
        monitor.transport.call(request, streams.AddSideResponse, on_retry=catch_up)

    def made(self, make: Callable[[], T]) -> T:
        """Returns the native side. If that fails, a traceback must not keep this one registered."""
        try:
            return make()
        except BaseException:
            self.remove()
            raise

    def check(self) -> None:
        if self.replaced or not self._status.usable:
            self.holding.check_active()
            raise errors.ConflictError(
                "this side has been closed, and a newer one has been made on the same bytes; use "
                "that one"
            )


class Writing:
    """A side that tells its readers of the end. A `with` block closes it if it ends normally."""

    _place: Place
    _side: _native.ChannelWriter | _native.RingProducer | _native.RawRingPublisher

    def close(self) -> None:
        """Tells the readers that nothing follows. It also works in a grace period."""
        if not self._place.replaced:
            self._side.close()
        self._place.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        self._place.closed = True


def wait(look: Callable[[], T | None], limit: float, what: str, *places: Place) -> T:
    """Calls `look` until it finds something, the last time after `limit` seconds."""
    waited = 0.0
    start = time.monotonic()
    while True:
        for place in places:
            place.check()
        if (found := look()) is not None:
            return found
        if waited >= limit:
            raise TimeoutError(f"{what} in {limit:g} s")
        if waited < _SPIN:
            os.sched_yield()
        else:
            time.sleep(_NAP)
        waited = time.monotonic() - start
