"""Lease windows of GPU memory from a barlease broker.

with barlease.connect() as broker:
    broker.create_buffer("adc", "2MiB")
    with broker.lease("adc", length=4096, access="write") as lease:
        lease.write(0, b"hello")
"""

from barlease._enums import Reason
from barlease.channel import ChannelReader, ChannelWriter, channel_bytes
from barlease.errors import (
    AccessDeniedError,
    ConflictError,
    CorruptRingError,
    Error,
    InvalidArgumentError,
    LeaseLostError,
    NotFoundError,
    OverrunError,
    PerformanceWarning,
    QuotaError,
    UnavailableError,
    UnsupportedError,
)
from barlease.events import Events
from barlease.gpu_array import GpuArray
from barlease.lease import Lease
from barlease.meter import Meter
from barlease.raw_ring import RawRingPublisher, RawRingReader
from barlease.ring import RING_INDEX_BYTES, RingConsumer, RingProducer, ring_bytes
from barlease.session import Session, connect
from barlease.types import (
    Aperture,
    BufferInfo,
    BusExtent,
    DeviceInfo,
    DmaBuf,
    DmaLimits,
    Extent,
    LatencyBucket,
    LeaseInfo,
    LeaseSpec,
    MeterInfo,
    Quota,
    TenantInfo,
)

__version__ = "0.1.0"

__all__ = [
    "RING_INDEX_BYTES",
    "AccessDeniedError",
    "Aperture",
    "BufferInfo",
    "BusExtent",
    "ChannelReader",
    "ChannelWriter",
    "ConflictError",
    "CorruptRingError",
    "DeviceInfo",
    "DmaBuf",
    "DmaLimits",
    "Error",
    "Events",
    "Extent",
    "GpuArray",
    "InvalidArgumentError",
    "LatencyBucket",
    "Lease",
    "LeaseInfo",
    "LeaseLostError",
    "LeaseSpec",
    "Meter",
    "MeterInfo",
    "NotFoundError",
    "OverrunError",
    "PerformanceWarning",
    "Quota",
    "QuotaError",
    "RawRingPublisher",
    "RawRingReader",
    "Reason",
    "RingConsumer",
    "RingProducer",
    "Session",
    "TenantInfo",
    "UnavailableError",
    "UnsupportedError",
    "channel_bytes",
    "connect",
    "ring_bytes",
]
