"""The nouns of barlease, as plain values. proto/barlease/v1/resources.proto describes each field.

Sizes are in bytes, and times in seconds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import timedelta
from typing import Any, Literal, NamedTuple, SupportsIndex, TypedDict

import numpy as np

from barlease._enums import Access as Access
from barlease._enums import DeviceKind, DeviceState, EndCause, Proof, Resource
from barlease._enums import Enforcement as Enforcement
from barlease._enums import LeaseState as LeaseState
from barlease._enums import ReaderPolicy as ReaderPolicy
from barlease._enums import StreamLayout as StreamLayout
from barlease._enums import View as View
from barlease._enums import WriterState as WriterState

Size = SupportsIndex | str
"""4096, or as people type it: "0x1000", "64K", "2 MiB"."""
Seconds = float | timedelta


class Extent(NamedTuple):
    """Where the CPU finds a run of bytes. A peer behind a translating IOMMU cannot use it."""

    address: int
    length: int

    def __repr__(self) -> str:
        return f"Extent(address={self.address:#x}, length={self.length})"


class BusExtent(NamedTuple):
    """What one peer must put on the bus to reach a run of bytes."""

    address: int
    length: int

    def __repr__(self) -> str:
        return f"BusExtent(address={self.address:#x}, length={self.length})"


class DmaBuf(NamedTuple):
    """For ibv_reg_dmabuf_mr. The descriptor stays the lease's."""

    fd: int
    offset: int
    length: int


@dataclass(frozen=True, kw_only=True)
class DmaLimits:
    """What a DMA engine can take. Zero means no limit."""

    max_extents: int = 0
    max_extent_bytes: Size = 0
    alignment_bytes: Size = 0
    address_mask: int = 0


@dataclass(frozen=True)
class Aperture:
    physical_address: int
    size_bytes: int
    used_bytes: int
    leased_bytes: int
    page_bytes: int


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    kind: DeviceKind
    state: DeviceState
    problem: str
    description: str
    uuid: str
    pci_address: str
    granule_bytes: int
    memory_bytes: int
    memory_used_bytes: int
    aperture: Aperture | None
    mps_pipe_directory: str

    def __repr__(self) -> str:
        problem = f": {self.problem}" if self.problem else ""
        return f"<device {self.name}, {self.description}, {self.state}{problem}>"


@dataclass(frozen=True)
class BufferInfo:
    name: str
    """With its tenant: "optics/adc"."""
    device: str
    size_bytes: int
    footprint_bytes: int
    transient: bool
    deleted: bool
    lease_count: int
    grants: dict[str, Access | Literal["lossless"]]

    def __repr__(self) -> str:
        deleted = ", deleted" if self.deleted else ""
        return f"<buffer {self.name}, {self.size_bytes} bytes on {self.device}{deleted}>"


@dataclass(frozen=True)
class StreamReaderInfo:
    number: int
    lease_id: int
    tenant: str
    pid: int
    policy: ReaderPolicy
    frames_read: int
    frames_missed: int
    lag: int
    evicted: bool


@dataclass(frozen=True)
class StreamInfo:
    """proto/barlease/v1/streams.proto describes each field."""

    name: str
    device: str
    transient: bool
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    variable_length: bool
    slots: int
    meta_bytes: int
    layout: StreamLayout
    attributes: dict[str, str]
    frame_bytes: int
    size_bytes: int
    writer: WriterState
    writer_pid: int
    frames_written: int
    stalls: int
    fill: int
    reader_count: int
    readers: tuple[StreamReaderInfo, ...]

    def __repr__(self) -> str:
        frames = f"{self.dtype} {self.shape} on {self.device}"
        return f"<stream {self.name}, {frames}, writer {self.writer}>"


@dataclass(frozen=True)
class LeaseInfo:
    id: int
    fencing_number: int
    buffer: str
    device: str
    offset: int
    length: int
    access: Access
    state: LeaseState
    end_cause: EndCause | None
    """Like "revoked", "expired" or "broker_restarted"."""
    tenant: str
    pid: int
    uid: int
    views: dict[View, Enforcement]
    awaited_proofs: tuple[Proof, ...]
    state_age: float
    time_to_live: float | None
    time_left: float | None
    peer: str
    why_quarantine: str
    resident_loop: bool

    def __repr__(self) -> str:
        cause = f" ({self.end_cause})" if self.end_cause else ""
        return (
            f"<lease {self.id}, {self.access} on bytes {self.offset}-"
            f"{self.offset + self.length - 1} of {self.buffer}, pid {self.pid}, "
            f"{self.state}{cause}>"
        )


@dataclass(frozen=True)
class Quota:
    resource: Resource
    device: str
    used: int
    limit: int | None


@dataclass(frozen=True)
class TenantInfo:
    name: str
    admin: bool
    physical_addresses: bool
    uids: tuple[int, ...]
    gids: tuple[int, ...]
    devices: tuple[str, ...]
    quotas: tuple[Quota, ...]
    peers: tuple[str, ...]


@dataclass(frozen=True)
class LatencyBucket:
    upper_bound: float | None
    """In seconds. None for the last."""
    count: int
    """Of this bucket alone."""


@dataclass(frozen=True)
class MeterInfo:
    """What a tenant's meters of one name have counted since the broker started."""

    tenant: str
    name: str
    open_count: int
    frames_written: int
    frames_read: int
    frames_dropped: int
    missed_deadlines: int
    latency_sum: float
    latency_buckets: tuple[LatencyBucket, ...] = field(repr=False)


@dataclass(frozen=True)
class LeaseSpec:
    """A range that a caller wants."""

    buffer: str
    """"adc" is the tenant's own; "optics/adc" is anyone's way to say it."""
    offset: Size = 0
    length: Size | None = None
    """None: up to the buffer's end."""
    access: Access = "read"
    _: KW_ONLY
    views: Sequence[View] | None = None
    """Mapped at once; others come at their first use. None: the CPU's, unless there is a peer."""
    gpu_ordinal: int | None = None
    """The GPU whose kernels are to use the GPU view, as CUDA counts. None: the buffer's, or 0."""
    resident_loop: bool = False
    """A kernel will stay on the buffer's GPU for it. That warns if it will stall others."""
    peer: str | None = None
    """The PCI address of the peer that is to reach the range. It must be the tenant's."""
    vfio_container: int | None = None
    """If the peer is driven through VFIO, its container's descriptor. It stays the caller's."""
    vfio_group: int | None = None
    """The group that was put into that container. With only one container, the library finds it."""
    bus_address: int | None = None
    """With a container: what the peer is to put on the bus for the lease's first byte."""
    bus_range: tuple[int, Size] | None = None
    """In place of that, an address and a length that are set aside. The broker picks within it."""
    window_alignment: Size = 0
    """The window's first page gets an address that is a multiple of this power of two."""
    dma_limits: DmaLimits | None = None
    """What the peer's DMA engine can take."""
    take_over: bool = False
    """Inherit the quarantine that this tenant's crashed driver left, at the same addresses."""
    require_revocable: bool = False
    """Refuse any view or address that cannot be cut off by force."""
    time_to_live: Seconds | None = None
    """The lease is revoked if this process stops for so long. The library renews it."""
    on_lost: Callable[[LeaseInfo], object] | None = None
    """Called once, on a thread of its own, when anything but its release begins to end it."""


class LeaseOptions(TypedDict, total=False):
    """The keywords of LeaseSpec."""

    views: Sequence[View] | None
    gpu_ordinal: int | None
    resident_loop: bool
    peer: str | None
    vfio_container: int | None
    vfio_group: int | None
    bus_address: int | None
    bus_range: tuple[int, Size] | None
    window_alignment: Size
    dma_limits: DmaLimits | None
    take_over: bool
    require_revocable: bool
    time_to_live: Seconds | None
    on_lost: Callable[[LeaseInfo], object] | None
