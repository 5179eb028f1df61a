"""The stream of changes to leases and devices."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from barlease import _convert, errors
from barlease._transport import Transport
from barlease.types import DeviceInfo, LeaseInfo
from barlease.v1 import broker_pb2 as api

if TYPE_CHECKING:
    from typing_extensions import Self


class Events:
    """From `Session.watch`: yields each lease or device as it is after a change.

    It ends with `close`, which any thread may call, or with its session. It rides out a restart of
    the broker, which may hide events; `reconnections` counts those.
    """

    def __init__(self, transport: Transport, session: object) -> None:
        self.reconnections = 0
        self._transport = transport
        self._session = session
        self._closed = False
        self._begin()

    def close(self) -> None:
        self._closed = True
        self._watch.cancel()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> LeaseInfo | DeviceInfo:
        while not self._closed and not self._transport.closed:
            self._transport.check_open()
            message = next(self._messages, None)
            if message is None and not self._closed:
                with contextlib.suppress(errors.LeaseLostError):
                    self._begin()
                    self.reconnections += 1
            elif message and message.event.HasField("lease"):
                return _convert.lease(message.event.lease)
            elif message and message.event.HasField("device"):
                return _convert.device(message.event.device)
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Events from {self._transport.path}{', closed' if self._closed else ''}>"

    def _begin(self) -> None:
        """Returns once the broker is sending."""
        while True:
            self._transport.call(api.PingRequest(), api.PingResponse)
            self._watch = self._transport.watch(0)
            self._messages = iter(self._watch)
            if self._closed:
                self._watch.cancel()
            if next(self._messages, None) or self._closed:
                return
