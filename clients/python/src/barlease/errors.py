"""One exception for each kind of error, and the warnings."""

from __future__ import annotations

from typing import Any

from barlease._enums import Reason


class Error(Exception):
    """What every call raises. Its text names the cause and the way out; nothing has changed.

    `reason` is a Reason, which equals its name, like "RANGE_CONFLICT". One that only a newer broker
    knows is a plain string. `code` is the canonical gRPC code.
    """

    _default = (Reason.SYSTEM_ERROR, 13)

    def __init__(self, message: str, reason: str | None = None, code: int | None = None) -> None:
        super().__init__(message)
        self.reason = Reason.__members__.get(reason, reason) if reason else self._default[0]
        self.code = code or self._default[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.reason, self.code)


class ConflictError(Error):
    """The range is leased or quarantined, the name is taken, or the thing is in use."""

    _default = (Reason.WRONG_STATE, 9)


class QuotaError(Error):
    """A quota, a device's memory, its aperture, or one of the broker's limits is used up."""

    _default = (Reason.LIMIT_EXCEEDED, 8)


class AccessDeniedError(Error):
    """The tenant, or the lease, lacks a right."""

    _default = (Reason.RIGHT_MISSING, 7)


class NotFoundError(Error):
    """There is no such thing, or the tenant has no grant on it."""

    _default = (Reason.DEVICE_NOT_FOUND, 5)


class InvalidArgumentError(Error, ValueError):
    """An argument makes no sense."""

    _default = (Reason.BAD_REQUEST, 3)


class UnsupportedError(Error):
    """It cannot be had on this device or host."""

    _default = (Reason.VIEW_UNSUPPORTED, 12)


class LeaseLostError(Error):
    """The lease, or the whole session, has ended or is being revoked."""

    _default = (Reason.LEASE_LOST, 9)


class UnavailableError(Error):
    """The broker or the device is not there. If the broker died, the call may have taken effect."""

    _default = (Reason.BROKER_UNAVAILABLE, 14)


class CorruptRingError(Error):
    """The other side of a ring or a stream has written what the layout rules out."""

    _default = (Reason.WRONG_STATE, 15)


class OverrunError(Error):
    """A raw ring's samples or a stream's frame were overwritten too soon. Reading can go on."""

    _default = (Reason.WRONG_STATE, 15)


class WriterLostError(Error):
    """A stream's writer has gone without closing it, and all of its frames have been read."""

    _default = (Reason.WRONG_STATE, 10)


class EvictedError(LeaseLostError):
    """A lossless reader has stalled past the writer's patience, and gets no more frames."""


class PerformanceWarning(UserWarning):
    """Something will work, but much more slowly than it could."""


_BY_CODE: dict[int, type[Error]] = {
    3: InvalidArgumentError,
    5: NotFoundError,
    6: ConflictError,
    7: AccessDeniedError,
    8: QuotaError,
    9: ConflictError,
    10: ConflictError,
    11: InvalidArgumentError,
    12: UnsupportedError,
    14: UnavailableError,
}


def from_refusal(code: int, reason: str, message: str) -> Error:
    lost = reason in (Reason.LEASE_LOST, Reason.SESSION_LOST)
    return (LeaseLostError if lost else _BY_CODE.get(code, Error))(message, reason, code)
