"""Takes back a request for leases that got no answer."""

import contextlib

from barlease import errors
from barlease._transport import Transport
from barlease.v1 import broker_pb2 as api


class UndoAcquire:
    """A chore. The request may have been granted: sent again, it returns those leases."""

    def __init__(self, transport: Transport, request: api.BatchAcquireLeasesRequest) -> None:
        self._transport = transport
        self._request = request
        request.ClearField("wait")
        for spec in request.specs:
            spec.take_over = False
        # Once one is released the request no longer finds the others, so the answer is kept.
        self._left: list[int] | None = None

    def __call__(self) -> None:
        if self._left is None:
            answer = self._transport.call_hastily(self._request, api.BatchAcquireLeasesResponse)
            self._left = [acquired.lease.id for acquired in answer.acquired]
        while self._left:
            release = api.ReleaseLeaseRequest(
                session_id=self._request.session_id, lease_id=self._left[-1], abandon=True
            )
            with contextlib.suppress(errors.LeaseLostError):
                self._transport.call_hastily(release, api.ReleaseLeaseResponse)
            self._left.pop()
