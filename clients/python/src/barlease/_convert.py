"""Between the API's messages and the package's values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from google.protobuf.duration_pb2 import Duration

from barlease import _arguments, types
from barlease.errors import InvalidArgumentError
from barlease.v1 import broker_pb2 as api
from barlease.v1 import resources_pb2 as nouns


class _Words:
    """An enum's values as lower-case words: ACCESS_READ is "read"."""

    def __init__(self, enum: Any) -> None:
        prefix = enum.Name(0).removesuffix("UNSPECIFIED")
        self._numbers = {name.removeprefix(prefix).lower(): n for name, n in enum.items() if n}
        self._words = {number: word for word, number in self._numbers.items()}

    def word(self, number: int) -> Any:
        # A later broker may know more.
        return self._words.get(number, f"unknown_{number}") if number else None

    def number(self, name: str, word: object) -> Any:
        return self._numbers[_arguments.choice(name, word, self._numbers)]


ACCESS = _Words(nouns.Access)
VIEW = _Words(nouns.ViewKind)
STATE = _Words(nouns.LeaseState)
ENFORCEMENT = _Words(nouns.Enforcement)
CAUSE = _Words(nouns.EndCause)
_PROOF = _Words(nouns.Proof)
_KIND = _Words(nouns.DeviceKind)
_DEVICE_STATE = _Words(nouns.DeviceState)
_RESOURCE = _Words(nouns.Resource)


def _seconds(message: Any, field: str) -> float | None:
    return getattr(message, field).ToNanoseconds() / 1e9 if message.HasField(field) else None


def duration(name: str, value: types.Seconds | None) -> Duration | None:
    if value is None:
        return None
    message = Duration()
    message.FromNanoseconds(round(min(_arguments.seconds(name, value), _arguments.YEAR) * 1e9))
    return message


def device(d: nouns.Device) -> types.DeviceInfo:
    a = d.aperture
    aperture = types.Aperture(
        a.physical_address, a.size_bytes, a.used_bytes, a.leased_bytes, a.page_bytes
    )
    return types.DeviceInfo(
        name=d.name,
        kind=_KIND.word(d.kind),
        state=_DEVICE_STATE.word(d.state),
        problem=d.problem,
        description=d.description,
        uuid=d.uuid,
        pci_address=d.pci_address,
        granule_bytes=d.granule_bytes,
        memory_bytes=d.memory_bytes,
        memory_used_bytes=d.memory_used_bytes,
        aperture=aperture if d.HasField("aperture") else None,
        mps_pipe_directory=d.mps_pipe_directory,
    )


def buffer(b: nouns.Buffer) -> types.BufferInfo:
    return types.BufferInfo(
        name=b.name,
        device=b.device,
        size_bytes=b.size_bytes,
        footprint_bytes=b.footprint_bytes,
        transient=b.transient,
        deleted=b.deleted,
        lease_count=b.lease_count,
        grants={grant.tenant: ACCESS.word(grant.access) for grant in b.grants},
    )


def lease(m: nouns.Lease) -> types.LeaseInfo:
    return types.LeaseInfo(
        id=m.id,
        fencing_number=m.fencing_number,
        buffer=m.buffer,
        device=m.device,
        offset=m.offset,
        length=m.length,
        access=ACCESS.word(m.access),
        state=STATE.word(m.state),
        end_cause=CAUSE.word(m.end_cause),
        tenant=m.holder.tenant,
        pid=m.holder.pid,
        uid=m.holder.uid,
        views={VIEW.word(view.kind): ENFORCEMENT.word(view.enforcement) for view in m.views},
        awaited_proofs=tuple(map(_PROOF.word, m.awaited_proofs)),
        state_age=_seconds(m, "state_age") or 0.0,
        time_to_live=_seconds(m, "time_to_live"),
        time_left=_seconds(m, "time_left"),
        peer=m.peer,
        why_quarantine="".join(view.why_quarantine for view in m.views),
        resident_loop=m.resident_loop,
    )


def tenant(t: nouns.Tenant) -> types.TenantInfo:
    quotas = (
        types.Quota(
            _RESOURCE.word(q.resource), q.device, q.used, q.limit if q.HasField("limit") else None
        )
        for q in t.quotas
    )
    return types.TenantInfo(
        name=t.name,
        admin=t.admin,
        physical_addresses=t.physical_addresses,
        uids=tuple(t.uids),
        gids=tuple(t.gids),
        devices=tuple(t.devices),
        quotas=tuple(quotas),
        peers=tuple(t.peers),
    )


def meter(m: nouns.Meter) -> types.MeterInfo:
    buckets = (types.LatencyBucket(_seconds(b, "upper_bound"), b.count) for b in m.latency_buckets)
    return types.MeterInfo(
        tenant=m.tenant,
        name=m.name,
        open_count=m.open_count,
        frames_written=m.frames_written,
        frames_read=m.frames_read,
        frames_dropped=m.frames_dropped,
        missed_deadlines=m.missed_deadlines,
        latency_sum=_seconds(m, "latency_sum") or 0.0,
        latency_buckets=tuple(buckets),
    )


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
    if given.on_lost is not None and not callable(given.on_lost):
        raise InvalidArgumentError(f"on_lost is {given.on_lost!r}; give a function")
    for name in ("gpu_ordinal", "vfio_container"):
        if getattr(given, name) is not None:
            _arguments.whole(name, getattr(given, name), bits=31)
    limits(given.dma_limits)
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
