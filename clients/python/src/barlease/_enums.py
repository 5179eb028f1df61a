# Generated from proto/barlease/v1 by proto/enums.py. Do not edit.

import enum
from typing import Literal

DeviceKind = Literal["host", "cuda", "pci", "dma_buf"]
DeviceState = Literal["ready", "failed", "draining", "drained"]
Access = Literal["read", "write", "exclusive"]
LeaseState = Literal["active", "revoking", "quarantined", "ended"]
EndCause = Literal[
    "released",
    "abandoned",
    "session_closed",
    "holder_exited",
    "expired",
    "revoked",
    "right_withdrawn",
    "buffer_deleted",
    "device_drained",
    "device_failed",
    "taken_over",
    "cleared",
    "broker_restarted",
]
Proof = Literal["window_closed", "gpu_view_released", "device_stopped"]
View = Literal["cpu", "gpu", "peer", "dma_buf"]
Enforcement = Literal["revocable", "quarantine"]
Resource = Literal["memory", "aperture", "leases", "connections"]
StreamLayout = Literal["slots", "tagged"]
WriterState = Literal["absent", "live", "closed", "lost"]
ReaderPolicy = Literal["lossy", "lossless", "latest"]
StreamPage = Literal["board", "bell", "gate", "report"]
SideKind = Literal["tagged_channel", "trailer_channel", "ring", "raw_ring", "ring_index"]


class Reason(str, enum.Enum):
    """Why a call failed. Each is also its own name as a string."""

    BAD_REQUEST = "BAD_REQUEST"
    BAD_NAME = "BAD_NAME"
    BAD_SIZE = "BAD_SIZE"
    RANGE_PAST_END = "RANGE_PAST_END"
    DEVICE_NOT_FOUND = "DEVICE_NOT_FOUND"
    BUFFER_NOT_FOUND = "BUFFER_NOT_FOUND"
    LEASE_NOT_FOUND = "LEASE_NOT_FOUND"
    TENANT_NOT_FOUND = "TENANT_NOT_FOUND"
    TICKET_NOT_FOUND = "TICKET_NOT_FOUND"
    BUFFER_EXISTS = "BUFFER_EXISTS"
    RANGE_CONFLICT = "RANGE_CONFLICT"
    RANGE_QUARANTINED = "RANGE_QUARANTINED"
    BUFFER_IN_USE = "BUFFER_IN_USE"
    VIEW_IN_USE = "VIEW_IN_USE"
    WRONG_STATE = "WRONG_STATE"
    LEASE_LOST = "LEASE_LOST"
    SESSION_LOST = "SESSION_LOST"
    DEVICE_FULL = "DEVICE_FULL"
    APERTURE_FULL = "APERTURE_FULL"
    QUOTA_EXCEEDED = "QUOTA_EXCEEDED"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    NOT_A_TENANT = "NOT_A_TENANT"
    RIGHT_MISSING = "RIGHT_MISSING"
    TICKET_FOREIGN = "TICKET_FOREIGN"
    NO_PHYSICAL_ADDRESS = "NO_PHYSICAL_ADDRESS"
    DMA_LIMITS_UNMET = "DMA_LIMITS_UNMET"
    VIEW_UNSUPPORTED = "VIEW_UNSUPPORTED"
    DEVICE_UNAVAILABLE = "DEVICE_UNAVAILABLE"
    BROKER_UNAVAILABLE = "BROKER_UNAVAILABLE"
    SYSTEM_ERROR = "SYSTEM_ERROR"
    PEER_NOT_FOUND = "PEER_NOT_FOUND"
    FRAMES_DIFFER = "FRAMES_DIFFER"

    __str__ = str.__str__
    __repr__ = str.__repr__
