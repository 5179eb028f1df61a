"""A session's work in the background: it hears of lost leases, renews, and catches up on chores."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import queue
import threading
import time
import weakref
from collections.abc import Callable, Iterator

from barlease import _convert, _fork, errors
from barlease._transport import RETRY_PAUSE, Transport
from barlease.types import LeaseInfo, LeaseState
from barlease.v1 import broker_pb2 as api

Chore = Callable[[], object]
"""A call that must reach the broker some time. It raises UnavailableError to be done again."""

_STATES = ("active", "revoking", "quarantined", "ended")


def ended(lease: LeaseInfo, cause: str) -> LeaseInfo:
    return dataclasses.replace(lease, state="ended", end_cause=cause, time_left=None)


class Status:
    """How one lease stands, as last heard."""

    def __init__(self, granted: LeaseInfo) -> None:
        self.info = granted
        # Also after a restart that lost the lease: the data path outlives the broker.
        self.usable = True
        # Told of each step of a loss, and whether it is the first, under the monitor's lock.
        self.on_news: Callable[[LeaseInfo, bool], object] | None = None

    def move_on(self, state: LeaseState, cause: str) -> None:
        self.usable = False
        self.info = dataclasses.replace(
            self.info, state=state, end_cause=self.info.end_cause or cause, time_left=None
        )

    def lose(self, now: LeaseInfo) -> None:
        before = self.info
        # A grace period can be cut short, so "revoking" may come again.
        if now.state == "active" or _STATES.index(now.state) < _STATES.index(before.state):
            return
        self.info = dataclasses.replace(now, end_cause=before.end_cause or now.end_cause)
        self.usable = self.usable and now.end_cause == "broker_restarted"
        if self.on_news:
            self.on_news(now, before.state == "active")

    def error(self) -> errors.Error:
        info = self.info
        return errors.LeaseLostError(
            f'lease {info.id} on "{info.buffer}" is {info.state} ({info.end_cause}); stop using '
            "the range, release it, and acquire it again"
        )


class Monitor:
    def __init__(self, transport: Transport, session_id: int) -> None:
        self.transport = transport
        self.session_id = session_id
        # What a restarted broker has forgotten: each is done whenever the watch begins.
        self._repeated: list[weakref.ref[Chore]] = []
        self._chores: collections.deque[Chore] = collections.deque()
        self._doing_chores = threading.RLock()
        # Guards all below, and each Status that is tracked.
        self.changed = threading.Condition()
        self._leases: dict[int, Status] = {}
        self._acquiring = 0
        # News of a lease can overtake the reply that grants it.
        self._early_news: dict[int, LeaseInfo | None] = {}
        # An untracked lease with an id up to this has ended, unless there is early news of it.
        self._ended_through = 0
        self._threads: set[str] = set()
        _janitor.start()

    @contextlib.contextmanager
    def acquiring(self) -> Iterator[None]:
        with self.changed:
            self._start(self._watch)
            self._acquiring += 1
        try:
            yield
        finally:
            with self.changed:
                self._acquiring -= 1
                if not self._acquiring:
                    self._early_news.clear()

    def track(self, status: Status) -> None:
        lease = status.info
        with self.changed:
            self._leases[lease.id] = status
            if news := self._early_news.get(lease.id):
                status.lose(news)
            elif lease.id <= self._ended_through and lease.id not in self._early_news:
                status.lose(ended(lease, "broker_restarted"))
            if lease.time_to_live:
                self._start(self._renew)
                self.changed.notify_all()

    def forget(self, status: Status) -> None:
        with self.changed:
            self._leases.pop(status.info.id, None)
            status.on_news = None

    def later(self, chore: Chore) -> None:
        """It takes no lock, so a finalizer may call it."""
        if not _fork.in_child:
            self._chores.append(chore)
            _janitor.wanted.put(self)

    def repeat_on_reconnection(self, chore: Chore) -> None:
        """For as long as the caller keeps `chore`."""
        with self.changed:
            self._repeated = [ref for ref in self._repeated if ref()] + [weakref.ref(chore)]
            self._start(self._watch)

    def do_chores(self) -> bool:
        """Returns whether none is left. It also waits for those that another thread is doing."""
        with self._doing_chores:
            while self._chores:
                try:
                    self._chores[0]()
                except errors.Error as error:
                    # Any other refusal shows that there is nothing left to do.
                    if error.reason == "BROKER_UNAVAILABLE":
                        return False
                self._chores.popleft()
            if self.transport.closed:
                self.transport.disconnect()
            return True

    def stop(self) -> None:
        """The threads end once the transport has been disconnected too."""
        with self.changed:
            self.transport.closed = True
            self.changed.notify_all()

    def _start(self, loop: Callable[[], None]) -> None:
        if loop.__name__ not in self._threads:
            self._threads.add(loop.__name__)
            threading.Thread(target=loop, name=f"barlease{loop.__name__}", daemon=True).start()

    def _hear(self, lease: LeaseInfo) -> None:
        if status := self._leases.get(lease.id):
            status.lose(lease)
        elif self._acquiring:
            self._early_news[lease.id] = lease

    def _catch_up(self, start: api.WatchStart) -> None:
        news: dict[int, LeaseInfo | None] = dict.fromkeys(start.active_lease_ids)
        news.update((lease.id, _convert.lease(lease)) for lease in start.ending_leases)
        self._ended_through = start.last_lease_id
        for lease_id, status in self._leases.items():
            if lease_id <= self._ended_through and (
                lost := news.get(lease_id, ended(status.info, "broker_restarted"))
            ):
                status.lose(lost)
        if self._acquiring:
            self._early_news = news
        for ref in self._repeated:
            if chore := ref():
                self.later(chore)

    def _watch(self) -> None:
        cause = self._watch_to_the_end()
        with self.changed:
            self._ended_through = 1 << 64
            self._early_news = {key: news for key, news in self._early_news.items() if news}
            for status in self._leases.values():
                if status.info.state == "active":
                    status.lose(ended(status.info, cause))
        # This thread may have opened the connection again.
        if self.transport.closed:
            _janitor.wanted.put(self)

    def _watch_to_the_end(self) -> str:
        """Returns what ended the session."""
        while not self.transport.closed:
            try:
                watch = self.transport.watch(self.session_id)
                for message in watch:
                    with self.changed:
                        if message.HasField("start"):
                            self._catch_up(message.start)
                        if message.event.HasField("lease"):
                            self._hear(_convert.lease(message.event.lease))
                if not watch.cut_off:
                    break
            except errors.Error as error:
                if error.reason == "NOT_A_TENANT":
                    return "right_withdrawn"
                if error.reason == "SESSION_LOST" and not self.transport.closed:
                    return "broker_restarted"
            time.sleep(2 * RETRY_PAUSE)
        return "session_closed"

    def _renew(self) -> None:
        request = api.RenewLeasesRequest(session_id=self.session_id)
        renewed = time.monotonic()
        while True:
            with self.changed:
                if self.transport.closed:
                    return
                lives = [s.info.time_to_live for s in self._leases.values() if s.usable]
                shortest = min(filter(None, lives), default=None)
                left = renewed + shortest / 4 - time.monotonic() if shortest else None
                if left is None or left > 0:
                    self.changed.wait(left)
                    continue
            sent = time.monotonic()
            try:
                self.transport.call(request, api.RenewLeasesResponse, patience=0, timeout=2)
                renewed = sent
            except errors.LeaseLostError:
                return
            except errors.Error:
                # A broker that is away gets its renewal as soon as it is back.
                time.sleep(RETRY_PAUSE / 4)


class _Janitor:
    """The one thread that does chores.

    A finalizer can run in any thread, also inside gRPC or under our locks, so it makes no call.
    """

    def __init__(self) -> None:
        self.wanted: queue.SimpleQueue[Monitor] = queue.SimpleQueue()
        self._unstarted = threading.Lock()

    def start(self) -> None:
        if self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, name="barlease-chores", daemon=True).start()

    def _work(self) -> None:
        waiting: set[Monitor] = set()
        while True:
            with contextlib.suppress(queue.Empty):
                waiting.add(self.wanted.get(timeout=0.1 if waiting else None))
            waiting = {monitor for monitor in waiting if not monitor.do_chores()}


_janitor = _Janitor()
