"""Calls that must reach the broker some time, and the one thread that makes them.

A finalizer can run in any thread, also inside gRPC or under our locks, so it leaves a chore.
"""

from __future__ import annotations

import collections
import contextlib
import logging
import queue
import threading
from collections.abc import Callable

from barlease import _fork, errors
from barlease._enums import Reason
from barlease._shield import raise_if_interrupted
from barlease._transport import Transport

Chore = Callable[[], object]
"""It is done again if it finds the broker away, or at one of its limits."""

log = logging.getLogger("barlease")

# How often a chore is tried that fails in a way that nobody expected.
_ATTEMPTS = 3


class Chores:
    """A queue of one session's chores, which are done in order."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._left: collections.deque[Chore] = collections.deque()
        self._failures = 0
        self._doing = threading.RLock()
        _janitor.start()

    def add(self, chore: Chore) -> None:
        """It takes no lock, so a finalizer may call it."""
        if not _fork.in_child:
            self._left.append(chore)
            _janitor.wanted.put(self)

    def do(self) -> bool:
        """Returns whether none is left. It also waits for those that another thread is doing."""
        while not self._doing.acquire(timeout=0.05):
            raise_if_interrupted()
        try:
            while self._left:
                # A chore may call the session, which comes back here and must not find it again.
                chore, done = self._left.popleft(), False
                try:
                    done = self._attempt(chore)
                finally:
                    if not done:
                        self._left.appendleft(chore)
                if not done:
                    return False
                self._failures = 0
            if self._transport.closed:
                self._transport.disconnect()
            return True
        finally:
            self._doing.release()

    def do_hastily(self) -> None:
        """Leaves them to the janitor if the broker is slow to answer."""
        if not self._transport.silent and self._doing.acquire(timeout=self._transport.haste()):
            try:
                self.do()
            finally:
                self._doing.release()

    def _attempt(self, chore: Chore) -> bool:
        """Does the chore. Returns false if it must be done again."""
        try:
            chore()
        except errors.Error as error:
            # Any other refusal shows that there is nothing left to do.
            return error.reason not in (Reason.BROKER_UNAVAILABLE, Reason.LIMIT_EXCEEDED)
        except Exception:
            self._failures += 1
            if self._failures < _ATTEMPTS:
                return False
            log.exception("barlease: a clean-up has failed; what it left ends with this process")
        return True


class _Janitor:
    def __init__(self) -> None:
        self.wanted: queue.SimpleQueue[Chores] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._started = False

    def start(self) -> None:
        with self._starting:
            if not self._started:
                threading.Thread(target=self._work, name="barlease-chores", daemon=True).start()
                self._started = True

    def _work(self) -> None:
        waiting: set[Chores] = set()
        while True:
            with contextlib.suppress(queue.Empty):
                waiting.add(self.wanted.get(timeout=0.1 if waiting else None))
                # Each chore asks for a round, and one round serves them all.
                while True:
                    waiting.add(self.wanted.get_nowait())
            try:
                waiting = {chores for chores in waiting if not chores.do()}
            except Exception:
                log.exception("barlease: a clean-up has failed, and is tried again")


_janitor = _Janitor()
