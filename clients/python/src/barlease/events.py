"""The stream of changes to leases and devices."""

from __future__ import annotations

import contextlib
import queue
import threading
import weakref
from collections.abc import Iterator

from barlease import _convert, _fork, errors
from barlease._monitor import Monitor
from barlease._shield import shielded
from barlease._transport import Transport
from barlease.types import DeviceInfo, LeaseInfo
from barlease.v1 import broker_pb2 as api

# As many as the broker keeps for a reader that is behind.
_MOST_UNREAD = 4096


class _Reader:
    """Reads the stream, on a thread of its own, into a queue that ends with None."""

    def __init__(self, transport: Transport) -> None:
        self.news: queue.SimpleQueue[LeaseInfo | DeviceInfo | Exception | None] = (
            queue.SimpleQueue()
        )
        self.reconnections = 0
        self.closed = False
        self._transport = transport
        self._begin()
        threading.Thread(target=self._run, name="barlease-events", daemon=True).start()

    def close(self) -> None:
        self.closed = True
        self._watch.close()

    def _begin(self) -> None:
        """Returns once the broker is sending."""
        while not self.closed:
            self._transport.call(api.PingRequest(), api.PingResponse)
            self._watch = self._transport.watch(0)
            self._messages = iter(self._watch)
            if next(self._messages, None):
                return

    def _run(self) -> None:
        try:
            while not self.closed:
                for message in self._messages:
                    self._keep(message)
                self._begin()
                self.reconnections += not self.closed
        except Exception as error:
            if not self.closed and not self._transport.closed:
                self.news.put(error)
        finally:
            self._watch.close()
            self.news.put(None)

    def _keep(self, message: api.WatchEventsResponse) -> None:
        if self.news.qsize() >= _MOST_UNREAD:
            raise errors.QuotaError(f"{_MOST_UNREAD} events were left unread; watch again")
        if message.event.HasField("lease"):
            self.news.put(_convert.lease(message.event.lease))
        elif message.event.HasField("device"):
            self.news.put(_convert.device(message.event.device))


class Events(Iterator[LeaseInfo | DeviceInfo], contextlib.AbstractContextManager["Events"]):
    """From `Session.watch`: yields each lease or device as it is after a change.

    It ends with `close`, which any thread may call, or with its session.
    """

    def __init__(self, monitor: Monitor, session: object) -> None:
        self._session = session
        self._reader = _Reader(monitor.transport)
        weakref.finalize(self, monitor.later, self._reader.close).atexit = False

    @property
    def reconnections(self) -> int:
        """How often the watch has begun again, as after a restart. Each may have hidden events."""
        return self._reader.reconnections

    @shielded
    def close(self) -> None:
        if not _fork.in_child:
            self._reader.close()
            self._reader.news.put(None)

    def __next__(self) -> LeaseInfo | DeviceInfo:
        _fork.check_not_in_child()
        news = self._reader.news.get()
        if isinstance(news, Exception):
            raise news
        if news is None:
            # The next call must find the end too.
            self._reader.news.put(None)
            raise StopIteration
        return news

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Events of {self._session!r}{', closed' if self._reader.closed else ''}>"
