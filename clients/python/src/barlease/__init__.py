"""Streams of frames and windows of GPU memory, from a barlease broker.

with barlease.connect() as broker, broker.create_stream("cam", "uint16", (512, 512)) as camera:
    camera.write(image)

with barlease.connect() as broker, broker.open_stream("cam", wait=5) as frames:
    for frame in frames:
        process(frame.array)
"""

from barlease._dtypes import bfloat16, complex_int8, complex_int16
from barlease._enums import Reason
from barlease.channel import ChannelReader, ChannelWriter, channel_bytes
from barlease.dense import Dense
from barlease.errors import (
    AccessDeniedError,
    ConflictError,
    CorruptRingError,
    Error,
    EvictedError,
    InvalidArgumentError,
    LeaseLostError,
    NotFoundError,
    OverrunError,
    PerformanceWarning,
    QuotaError,
    UnavailableError,
    UnsupportedError,
    WriterLostError,
)
from barlease.events import Events
from barlease.gpu_array import GpuArray
from barlease.lease import Lease
from barlease.loop import Loop
from barlease.meter import Meter
from barlease.raw_ring import RawRingPublisher, RawRingReader
from barlease.ring import RING_INDEX_BYTES, RingConsumer, RingProducer, ring_bytes
from barlease.session import Session, connect
from barlease.stream_reader import BorrowedFrame, Frame, StreamReader
from barlease.stream_writer import Slot, StreamWriter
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
    StreamInfo,
    StreamReaderInfo,
    TenantInfo,
)

__version__ = "0.1.0"

__all__ = [
    "RING_INDEX_BYTES",
    "AccessDeniedError",
    "Aperture",
    "BorrowedFrame",
    "BufferInfo",
    "BusExtent",
    "ChannelReader",
    "ChannelWriter",
    "ConflictError",
    "CorruptRingError",
    "Dense",
    "DeviceInfo",
    "DmaBuf",
    "DmaLimits",
    "Error",
    "Events",
    "EvictedError",
    "Extent",
    "Frame",
    "GpuArray",
    "InvalidArgumentError",
    "LatencyBucket",
    "Lease",
    "LeaseInfo",
    "LeaseLostError",
    "LeaseSpec",
    "Loop",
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
    "Slot",
    "StreamInfo",
    "StreamReader",
    "StreamReaderInfo",
    "StreamWriter",
    "TenantInfo",
    "UnavailableError",
    "UnsupportedError",
    "WriterLostError",
    "bfloat16",
    "channel_bytes",
    "complex_int8",
    "complex_int16",
    "connect",
    "ring_bytes",
]
