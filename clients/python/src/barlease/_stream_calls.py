"""The steps behind `Session.create_stream` and `Session.open_stream`."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from barlease import _arguments, _convert, errors
from barlease._enums import Reason
from barlease._frames import Frames
from barlease._stream_side import T, join, whole_stream
from barlease.lease import Lease
from barlease.stream_reader import StreamReader
from barlease.stream_writer import StreamWriter
from barlease.types import LeaseOptions, Seconds, StreamInfo
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from barlease.session import Session

_PAUSE = 0.02


def description(
    dtype: Any,
    shape: Any,
    variable_length: bool,
    slots: Any,
    meta_bytes: Any,
    layout: Any,
    attributes: Any,
) -> streams.StreamDescription:
    if dtype is None and shape != ():
        raise errors.InvalidArgumentError('a shape needs a dtype; give one like "uint16"')
    if slots is not None and _arguments.whole("slots", slots, bits=32) == 0:
        raise errors.InvalidArgumentError("slots is 0; give at least 1")
    if not isinstance(attributes, Mapping | None) or not all(
        isinstance(text, str) for pair in (attributes or {}).items() for text in pair
    ):
        raise errors.InvalidArgumentError(f"attributes is {attributes!r}; give a dict of strings")
    element_type, sizes = ("", ()) if dtype is None else _spelt(dtype, shape)
    return streams.StreamDescription(
        element_type=element_type,
        shape=sizes,
        variable_length=bool(variable_length),
        slots=slots,
        meta_bytes=None
        if meta_bytes is None
        else _arguments.whole("meta_bytes", _arguments.size("meta_bytes", meta_bytes), bits=32),
        layout=None if layout is None else _convert.LAYOUT.number("layout", layout),
        attributes={_sendable(key): _sendable(value) for key, value in (attributes or {}).items()},
    )


def _sendable(text: str) -> str:
    """The broker refuses a longer one by its own words, and gRPC a much longer one by gRPC's."""
    try:
        text.encode()
    except UnicodeError:
        raise errors.InvalidArgumentError(f"{text[:40]!r} cannot be written as UTF-8") from None
    return text[:2049]


def _spelt(dtype: Any, shape: Any) -> tuple[str, tuple[int, ...]]:
    frames = Frames("stream", dtype, shape)
    try:
        return _sendable(frames.element_type), tuple(
            _arguments.whole("a size", n) for n in frames.shape
        )
    except errors.Error:
        raise
    except ValueError:
        raise errors.InvalidArgumentError(
            f"the fields of {frames.dtype} overlap or are out of order; list them by their offsets"
        ) from None


def create(
    session: Session,
    request: streams.CreateStreamRequest,
    patience: Seconds | None,
    dma: bool | None,
    wait: Seconds,
    options: LeaseOptions,
) -> StreamWriter:
    spec = whole_stream(request.name, writes=True, dma=bool(dma), options=options)
    patience_ns = (
        None
        if patience is None
        else round(min(_arguments.seconds("patience", patience), _arguments.YEAR) * 1e9)
    )
    _arguments.seconds("wait", wait)
    session._catch_up()

    def become_writer(created: bool) -> StreamWriter:
        def make() -> StreamWriter:
            if not created:
                # Now that this process has the lease, the stream takes the request's attributes.
                session._call(request, streams.CreateStreamResponse)
            return StreamWriter(lease, options.get("dma_limits"), patience_ns, dma)

        (lease,) = session.lease_all([spec], wait=wait)
        return join(lease, make, spec.take_over)

    for last_try in (False, True):
        if session._call(request, streams.CreateStreamResponse).created:
            break
        try:
            return become_writer(created=False)
        except errors.Error as error:
            # A transient stream has ended with its last writer, so this one creates it anew.
            if last_try or error.reason not in (Reason.BUFFER_NOT_FOUND, Reason.LEASE_LOST):
                raise
    try:
        return become_writer(created=True)
    except errors.Error:
        # Another side may have joined it.
        with contextlib.suppress(errors.Error):
            session.delete_stream(request.name)
        raise


def await_stream(session: Session, name: str, wait: Seconds) -> StreamInfo:
    return _once_it_exists(lambda: session.stream(name), _deadline(wait))


def _deadline(wait: Seconds) -> float:
    return time.monotonic() + _arguments.seconds("wait", wait)


def _once_it_exists(attempt: Callable[[], T], end: float) -> T:
    while True:
        try:
            return attempt()
        except errors.NotFoundError as error:
            if error.reason != Reason.BUFFER_NOT_FOUND or time.monotonic() >= end:
                raise
        time.sleep(_PAUSE)


def open(
    session: Session,
    name: str,
    dtype: Any,
    shape: Any,
    policy: object,
    wait: Seconds,
    spin: Seconds,
    dma: bool,
    options: LeaseOptions,
) -> StreamReader:
    spec = whole_stream(name, writes=False, dma=dma, options=options)
    if isinstance(dtype, str) and dtype in ("lossy", "lossless", "latest"):
        raise errors.InvalidArgumentError(f"{dtype!r} is no dtype; write policy={dtype!r}")
    request = streams.JoinStreamRequest(policy=_convert.POLICY.number("policy", policy))
    element_type, sizes = _spelt(
        "uint8" if dtype is None else dtype, () if shape is None else shape
    )
    if dtype is not None:
        request.element_type = element_type
    if shape is not None:
        request.shape.CopyFrom(streams.Shape(sizes=sizes))
    spinning = _arguments.seconds("spin", spin)
    end = _deadline(wait)

    def lease_stream() -> Lease:
        session.stream(name)
        return session.lease_all([spec])[0]

    lease = _once_it_exists(lease_stream, end)
    reader = join(
        lease,
        lambda: StreamReader(lease, request, options.get("dma_limits"), spinning),
        spec.take_over,
    )
    if reader.info.writer != "live":
        with contextlib.suppress(TimeoutError, errors.NotFoundError):
            reader.wait_for_writer(max(end - time.monotonic(), 0))
            # The new writer may have brought attributes of its own.
            reader.info = session.stream(name)
            reader.attributes = reader.info.attributes
    return reader
