"""What the sides of channels and rings share: their place in a lease, and how they wait."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TypeVar

from barlease import _arguments, errors
from barlease._window import Window
from barlease.lease import Lease
from barlease.types import Seconds

T = TypeVar("T")

LINE = 64
WORD = (1 << 64) - 1

# A wait offers its core and the interpreter to other threads between looks, and later sleeps.
_SPIN = 2e-3
_NAP = 50e-6


def in_whole_lines(length: int) -> int:
    return -(-length // LINE) * LINE


class Place:
    """A lease's window, for as long as it is the one that a side was made on."""

    def __init__(self, lease: Lease, offset: int, length: int, for_writing: bool) -> None:
        if not isinstance(lease, Lease):
            raise errors.InvalidArgumentError(
                f"the lease is {lease!r}; give one from Session.lease"
            )
        self.lease = lease
        self.replaced = False
        self._offset = offset
        self.window: Window = lease._window(for_writing)
        lease._checked(offset, length)
        if (self.window.address + offset) % LINE:
            raise errors.InvalidArgumentError(
                "a channel, a ring and its index must each begin at a multiple of 64 bytes; move "
                "the lease"
            )

    def claim(self) -> None:
        """Makes this the one side that writes here. Two would give two frames the same number."""
        if earlier := self.window.writers.get(self._offset):
            earlier.replaced = True
        self.window.writers[self._offset] = self

    def check(self) -> None:
        self.lease._check_still(self.window)
        if self.replaced:
            raise errors.ConflictError(
                "a newer writer or consumer has been made on the same bytes of this lease; use "
                "that one"
            )


def wait(look: Callable[[], T | None], timeout: Seconds | None, what: str) -> T:
    """Calls `look` until it finds something, the last time after the deadline."""
    limit = _arguments.timeout(timeout)
    waited = 0.0
    start = time.monotonic()
    while (found := look()) is None:
        if waited >= limit:
            raise TimeoutError(f"{what} in {limit:g} s")
        if waited < _SPIN:
            os.sched_yield()
        else:
            time.sleep(_NAP)
        waited = time.monotonic() - start
    return found
