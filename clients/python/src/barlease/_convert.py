"""Between the API's messages and the package's values."""

from __future__ import annotations

import dataclasses
from collections.abc import MutableSequence, Sequence
from typing import Any, TypeVar

from google.protobuf.duration_pb2 import Duration

from barlease import _arguments, _native, types
from barlease._frames import Frames
from barlease.errors import InvalidArgumentError
from barlease.v1 import broker_pb2 as api
from barlease.v1 import resources_pb2 as nouns
from barlease.v1 import streams_pb2 as streams

T = TypeVar("T")


class _Words:
    """An enum's values as lower-case words: ACCESS_READ is "read"."""

    def __init__(self, enum: Any) -> None:
        unspecified, *values = enum.values
        prefix = unspecified.name.removesuffix("UNSPECIFIED")
        self._numbers = {value.name.removeprefix(prefix).lower(): value.number for value in values}
        self._words = {number: word for word, number in self._numbers.items()}

    def word(self, number: int) -> Any:
        # A later broker may know more.
        return self._words.get(number, f"unknown_{number}") if number else None

    def number(self, name: str, word: object) -> Any:
        return self._numbers[_arguments.choice(name, word, self._numbers)]


_ENUMS = {
    name: _Words(enum)
    for file in (nouns, streams)
    for name, enum in file.DESCRIPTOR.enum_types_by_name.items()
}
ACCESS = _ENUMS["Access"]
VIEW = _ENUMS["ViewKind"]
STATE = _ENUMS["LeaseState"]
ENFORCEMENT = _ENUMS["Enforcement"]
CAUSE = _ENUMS["EndCause"]
POLICY = _ENUMS["ReaderPolicy"]
LAYOUT = _ENUMS["StreamLayout"]
SIDE = _ENUMS["SideKind"]


def read(kind: type[T], message: Any, **others: Any) -> T:
    """Makes a dataclass from the message's fields of the same names, and from `others`."""
    fields = message.DESCRIPTOR.fields_by_name
    for wanted in dataclasses.fields(kind):  # type: ignore[arg-type]
        if (name := wanted.name) in others:
            continue
        field, value = fields[name], getattr(message, name)
        if isinstance(value, MutableSequence):
            others[name] = tuple(_plain(field, item) for item in value)
        elif (field.message_type or field.containing_oneof) and not message.HasField(name):
            others[name] = None
        else:
            others[name] = _plain(field, value)
    return kind(**others)


def _plain(field: Any, value: Any) -> Any:
    """An enum becomes a word, a duration seconds, and a message the dataclass of its name."""
    if field.enum_type:
        return _ENUMS[field.enum_type.name].word(value)
    if isinstance(value, Duration):
        return _seconds(value)
    return read(getattr(types, field.message_type.name), value) if field.message_type else value


def _seconds(message: Duration) -> float:
    return message.ToNanoseconds() / 1e9


def duration(name: str, value: types.Seconds | None) -> Duration | None:
    if value is None:
        return None
    message = Duration()
    message.FromNanoseconds(round(min(_arguments.seconds(name, value), _arguments.YEAR) * 1e9))
    return message


def device(message: nouns.Device) -> types.DeviceInfo:
    return read(types.DeviceInfo, message)


def buffer(message: nouns.Buffer) -> types.BufferInfo:
    grants = {
        grant.tenant: "lossless" if grant.lossless else ACCESS.word(grant.access)
        for grant in message.grants
    }
    return read(types.BufferInfo, message, grants=grants)


def stream(message: streams.Stream) -> types.StreamInfo:
    about = message.description
    frames = Frames.of_stream(about.element_type, tuple(about.shape), about.variable_length)
    return read(
        types.StreamInfo,
        message,
        dtype=frames.dtype,
        shape=frames.shape,
        variable_length=about.variable_length,
        slots=about.slots,
        meta_bytes=about.meta_bytes,
        layout=LAYOUT.word(about.layout),
        attributes=dict(sorted(about.attributes.items())),
        readers=tuple(read(types.StreamReaderInfo, reader) for reader in message.readers),
    )


def lease(message: nouns.Lease) -> types.LeaseInfo:
    return read(
        types.LeaseInfo,
        message,
        tenant=message.holder.tenant,
        pid=message.holder.pid,
        uid=message.holder.uid,
        views={VIEW.word(view.kind): ENFORCEMENT.word(view.enforcement) for view in message.views},
        why_quarantine="".join(view.why_quarantine for view in message.views),
        state_age=_seconds(message.state_age),
    )


def meter(message: nouns.Meter) -> types.MeterInfo:
    return read(types.MeterInfo, message, latency_sum=_seconds(message.latency_sum))


def limits(given: types.DmaLimits | None) -> nouns.DmaLimits:
    if given is None:
        return nouns.DmaLimits()
    if not isinstance(given, types.DmaLimits):
        raise InvalidArgumentError(f"the limits are {given!r}; give a barlease.DmaLimits")
    return nouns.DmaLimits(
        max_extents=_arguments.whole("max_extents", given.max_extents, bits=32),
        max_extent_bytes=_arguments.size("max_extent_bytes", given.max_extent_bytes),
        alignment_bytes=_arguments.size("alignment_bytes", given.alignment_bytes),
        address_mask=_arguments.whole("address_mask", given.address_mask),
    )


def addressing(given: types.LeaseSpec) -> tuple[int | None, tuple[int, int] | None, int]:
    """The spec's bus_address, bus_range and window_alignment, as numbers."""
    address, within = given.bus_address, given.bus_range
    if within is not None and not (isinstance(within, tuple | list) and len(within) == 2):
        raise InvalidArgumentError(f"bus_range is {within!r}; give (address, length)")
    return (
        None if address is None else _arguments.whole("bus_address", address),
        None
        if within is None
        else (_arguments.whole("bus_range", within[0]), _arguments.size("bus_range", within[1])),
        _arguments.size("window_alignment", given.window_alignment),
    )


def views_of(given: types.LeaseSpec) -> Sequence[types.View]:
    if given.views is not None:
        return given.views
    return [] if given.peer else ["cpu"]


def spec(given: types.LeaseSpec) -> api.LeaseSpec:
    """It also checks the fields that are used only once the lease is granted."""
    if not isinstance(given, types.LeaseSpec):
        raise InvalidArgumentError(f"a spec is {given!r}; give a barlease.LeaseSpec")
    if not isinstance(given.views, list | tuple | None):
        raise InvalidArgumentError(f"views is {given.views!r}; give a list, like ['cpu', 'gpu']")
    if given.on_lost is not None:
        _arguments.callback("on_lost", given.on_lost)
    for name in ("gpu_ordinal", "vfio_container", "vfio_group"):
        if getattr(given, name) is not None:
            _arguments.whole(name, getattr(given, name), bits=31)
    limits(given.dma_limits)
    address, within, alignment = addressing(given)
    _native.check_addressing(address, within, given.vfio_group, alignment, given.vfio_container)
    return api.LeaseSpec(
        buffer=_arguments.text("buffer", given.buffer),
        offset=_arguments.size("offset", given.offset),
        length=None if given.length is None else _arguments.size("length", given.length),
        access=ACCESS.number("access", given.access),
        views=[VIEW.number("a view", view) for view in views_of(given)],
        take_over=bool(given.take_over),
        require_revocable=bool(given.require_revocable),
        time_to_live=duration("time_to_live", given.time_to_live),
        peer=_arguments.text("peer", given.peer or ""),
        resident_loop=bool(given.resident_loop),
    )
