"""A session's work in the background: it hears of lost leases, and renews those that expire."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
import time
import weakref
from collections.abc import Callable, Iterator

from barlease import _convert, errors
from barlease._chores import Chore, Chores, log
from barlease._enums import EndCause, Reason
from barlease._transport import RETRY_PAUSE, Transport
from barlease.types import LeaseInfo, LeaseState
from barlease.v1 import broker_pb2 as api

# The news that a lease in each state can still get. A grace period can be cut short, so "revoking"
# may come again.
_MAY_FOLLOW: dict[LeaseState, set[LeaseState]] = {
    "active": {"revoking", "quarantined", "ended"},
    "revoking": {"revoking", "quarantined", "ended"},
    "quarantined": {"quarantined", "ended"},
    "ended": {"ended"},
}
_PAUSE_AFTER_FAILURE = 0.25


def ended(lease: LeaseInfo, cause: EndCause, state: LeaseState = "ended") -> LeaseInfo:
    return dataclasses.replace(lease, state=state, end_cause=cause, time_left=None)


class Status:
    """How one lease stands, as last heard."""

    __slots__ = ("info", "lost_to", "on_news", "on_range_lost", "usable")

    def __init__(self, granted: LeaseInfo) -> None:
        self.info = granted
        self.usable = True
        # Why the broker has ended it. It is set before `usable` says so.
        self.lost_to: EndCause | None = None
        # Told of each step of a loss, and whether it is the first, under the monitor's lock.
        self.on_news: Callable[[LeaseInfo, bool], object] | None = None
        # Called with the cause once the range may be another's, before `info` says so.
        self.on_range_lost: Callable[[str], object] | None = None

    def move_on(self, state: LeaseState, cause: EndCause) -> None:
        self.usable = False
        self.info = ended(self.info, self.info.end_cause or cause, state)

    def lose(self, now: LeaseInfo, reserved: bool = False) -> None:
        """`reserved` says that the broker still keeps the range, although the lease has ended."""
        before = self.info
        if now.state not in _MAY_FOLLOW[before.state]:
            return
        self.lost_to = cause = before.end_cause or now.end_cause
        self.usable = False
        try:
            if now.state == "ended" and not reserved and self.on_range_lost:
                self.on_range_lost(str(cause))
        except Exception:
            log.exception("barlease: lease %d has ended, and could not be unmapped", now.id)
        self.info = dataclasses.replace(now, end_cause=cause)
        try:
            if self.on_news:
                self.on_news(now, before.state == "active")
        except Exception:
            log.exception("barlease: lease %d is lost, and its holder could not be told", now.id)

    def error(self) -> errors.Error:
        info = self.info
        how = "ending" if info.state == "active" else f"{info.state} ({info.end_cause})"
        return errors.LeaseLostError(
            f'lease {info.id} on "{info.buffer}" is {how}; stop using the range, release it, and '
            "acquire it again"
        )


class Monitor:
    def __init__(self, transport: Transport, session_id: int) -> None:
        self.transport = transport
        self.session_id = session_id
        # What a restarted broker has forgotten: each is done whenever the watch begins.
        self._repeated: list[weakref.ref[Chore]] = []
        self.chores = Chores(transport)
        self.later = self.chores.add
        # Chores that ask for something have a queue of their own, since a limit may refuse them
        # until another chore has given something back.
        self.asking_chores = Chores(transport)
        # A restarted broker may have lost any lease with an id up to this.
        self.lost_by_restart_through = 0
        # Guards all below, and each Status that is tracked.
        self.changed = threading.Condition()
        self._leases: dict[int, Status] = {}
        self._acquiring = 0
        # News of a lease can overtake the reply that grants it.
        self._early_news: dict[int, LeaseInfo | None] = {}
        # An untracked lease with an id up to this has ended, unless there is early news of it.
        self._ended_through = 0
        # What ended such a lease, where the broker has said so, and what is assumed otherwise.
        self._end_causes: dict[int, EndCause] = {}
        self._likely_cause: EndCause = "revoked"
        self._threads: set[str] = set()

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
                status.lose(self._found_ended(lease))
            if lease.time_to_live:
                self._start(self._renew)
                self.changed.notify_all()

    def forget(self, status: Status) -> None:
        with self.changed:
            self._leases.pop(status.info.id, None)
            status.on_news = status.on_range_lost = None

    def repeat_on_reconnection(self, chore: Chore) -> None:
        """For as long as the caller keeps `chore`."""
        with self.changed:
            self._repeated = [ref for ref in self._repeated if ref()] + [weakref.ref(chore)]
            self._start(self._watch)

    def stop(self) -> None:
        """The threads end once the transport has been disconnected too."""
        with self.changed:
            self.transport.closed = True
            self.changed.notify_all()

    def _start(self, loop: Callable[[], None]) -> None:
        if loop.__name__ not in self._threads:
            threading.Thread(target=loop, name=f"barlease{loop.__name__}", daemon=True).start()
            self._threads.add(loop.__name__)

    def _found_ended(self, lease: LeaseInfo) -> LeaseInfo:
        return ended(lease, self._end_causes.get(lease.id, self._likely_cause))

    def _hear(self, lease: LeaseInfo) -> None:
        if status := self._leases.get(lease.id):
            status.lose(lease)
        elif self._acquiring:
            self._early_news[lease.id] = lease

    def _catch_up(self, start: api.WatchStart) -> None:
        news: dict[int, LeaseInfo | None] = dict.fromkeys(start.active_lease_ids)
        news.update((lease.id, _convert.lease(lease)) for lease in start.ending_leases)
        self._ended_through = start.last_lease_id
        self._end_causes = {key: _convert.CAUSE.word(c) for key, c in start.end_causes.items()}
        if any(
            status.info.state != "ended" and self._end_causes.get(lease_id) == "broker_restarted"
            for lease_id, status in self._leases.items()
        ):
            self._report_restart(start.last_lease_id, "create the buffers and lease them again")
        for lease_id, status in self._leases.items():
            if lease_id <= self._ended_through and (
                lost := news.get(lease_id, self._found_ended(status.info))
            ):
                status.lose(lost)
        if self._acquiring:
            self._early_news = news
        for ref in self._repeated:
            if chore := ref():
                self.asking_chores.add(chore)

    def _report_restart(self, through: int, way_out: str) -> None:
        self.lost_by_restart_through = through
        # Not a Python warning, which a filter could hide, or turn into an error on this thread.
        log.warning(
            "barlease: the broker at %s has restarted and lost this process's leases, as when its "
            "keeper dies with it; stop your devices, and %s",
            self.transport.path,
            way_out,
        )

    def _watch(self) -> None:
        cause = self._watch_to_the_end()
        forgotten = self.transport.forgotten = cause == "broker_restarted"
        if forgotten:
            self._report_restart(1 << 64, "connect again")
        with self.changed:
            self._ended_through = 1 << 64
            self._likely_cause = cause
            self._early_news = {key: news for key, news in self._early_news.items() if news}
            # A session that this process closes abandons its leases by itself.
            for status in () if self.transport.closed else self._leases.values():
                if forgotten or status.info.state == "active":
                    status.lose(ended(status.info, cause), reserved=not forgotten)
        # This thread may have opened the connection again, which the janitor then closes.
        if self.transport.closed:
            self.later(lambda: None)

    def _watch_to_the_end(self) -> EndCause:
        """Returns what ended the session."""
        while not self.transport.closed:
            try:
                with contextlib.closing(self.transport.watch(self.session_id)) as watch:
                    for message in watch:
                        with self.changed:
                            if message.HasField("start"):
                                self._catch_up(message.start)
                            if message.event.HasField("lease"):
                                self._hear(_convert.lease(message.event.lease))
                if not watch.cut_off:
                    break
            except errors.Error as error:
                if error.reason == Reason.NOT_A_TENANT:
                    return "right_withdrawn"
                if error.reason == Reason.SESSION_LOST and not self.transport.closed:
                    return "broker_restarted"
            except Exception:
                log.exception("barlease: the watch for lost leases has failed, and begins again")
                time.sleep(_PAUSE_AFTER_FAILURE)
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
            except Exception:
                log.exception("barlease: a renewal has failed, and is sent again")
                time.sleep(min(_PAUSE_AFTER_FAILURE, (shortest or 0) / 8))
