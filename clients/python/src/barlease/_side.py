"""What the sides of channels and rings share: their place in a lease, and how they wait."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from barlease import _native, errors
from barlease.lease import Lease, holding_of

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

# A wait offers its core and the interpreter to other threads between looks, and later sleeps.
_SPIN = 2e-3
_NAP = 50e-6


class Place:
    """A lease's window, for as long as it is the one that a side was made on."""

    def __init__(self, lease: Lease, for_writing: bool, offset: int = 0) -> None:
        self.holding = holding_of(lease)
        self._status = self.holding.status
        self._offset = offset
        self.lease = lease
        self.window = self.holding.cpu_window(for_writing)
        self.replaced = False

    def claim(self) -> None:
        """Makes this the one side that writes here. Two would give two frames the same number."""
        if earlier := self.window.writers.get(self._offset):
            earlier.replaced = True
        self.window.writers[self._offset] = self

    def check(self) -> None:
        if self.replaced or not self._status.usable:
            self.holding.check_active()
            raise errors.ConflictError(
                "a newer writer or consumer has been made on the same bytes of this lease; use "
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()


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
