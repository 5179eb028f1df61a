from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

ACCESS_EXCLUSIVE: Access
ACCESS_READ: Access
ACCESS_UNSPECIFIED: Access
ACCESS_WRITE: Access
DESCRIPTOR: _descriptor.FileDescriptor
DEVICE_KIND_CUDA: DeviceKind
DEVICE_KIND_DMA_BUF: DeviceKind
DEVICE_KIND_HOST: DeviceKind
DEVICE_KIND_PCI: DeviceKind
DEVICE_KIND_UNSPECIFIED: DeviceKind
DEVICE_STATE_DRAINED: DeviceState
DEVICE_STATE_DRAINING: DeviceState
DEVICE_STATE_FAILED: DeviceState
DEVICE_STATE_READY: DeviceState
DEVICE_STATE_UNSPECIFIED: DeviceState
END_CAUSE_ABANDONED: EndCause
END_CAUSE_BROKER_RESTARTED: EndCause
END_CAUSE_BUFFER_DELETED: EndCause
END_CAUSE_CLEARED: EndCause
END_CAUSE_DEVICE_DRAINED: EndCause
END_CAUSE_DEVICE_FAILED: EndCause
END_CAUSE_EXPIRED: EndCause
END_CAUSE_HOLDER_EXITED: EndCause
END_CAUSE_RELEASED: EndCause
END_CAUSE_REVOKED: EndCause
END_CAUSE_RIGHT_WITHDRAWN: EndCause
END_CAUSE_SESSION_CLOSED: EndCause
END_CAUSE_TAKEN_OVER: EndCause
END_CAUSE_UNSPECIFIED: EndCause
ENFORCEMENT_QUARANTINE: Enforcement
ENFORCEMENT_REVOCABLE: Enforcement
ENFORCEMENT_UNSPECIFIED: Enforcement
LEASE_STATE_ACTIVE: LeaseState
LEASE_STATE_ENDED: LeaseState
LEASE_STATE_QUARANTINED: LeaseState
LEASE_STATE_REVOKING: LeaseState
LEASE_STATE_UNSPECIFIED: LeaseState
PROOF_DEVICE_STOPPED: Proof
PROOF_GPU_VIEW_RELEASED: Proof
PROOF_UNSPECIFIED: Proof
PROOF_WINDOW_CLOSED: Proof
RESOURCE_APERTURE: Resource
RESOURCE_CONNECTIONS: Resource
RESOURCE_LEASES: Resource
RESOURCE_MEMORY: Resource
RESOURCE_UNSPECIFIED: Resource
VIEW_KIND_CPU: ViewKind
VIEW_KIND_DMA_BUF: ViewKind
VIEW_KIND_GPU: ViewKind
VIEW_KIND_PEER: ViewKind
VIEW_KIND_UNSPECIFIED: ViewKind

class Aperture(_message.Message):
    __slots__ = ["leased_bytes", "page_bytes", "physical_address", "size_bytes", "used_bytes"]
    LEASED_BYTES_FIELD_NUMBER: _ClassVar[int]
    PAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    PHYSICAL_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    leased_bytes: int
    page_bytes: int
    physical_address: int
    size_bytes: int
    used_bytes: int
    def __init__(self, physical_address: _Optional[int] = ..., size_bytes: _Optional[int] = ..., used_bytes: _Optional[int] = ..., leased_bytes: _Optional[int] = ..., page_bytes: _Optional[int] = ...) -> None: ...

class Buffer(_message.Message):
    __slots__ = ["deleted", "device", "footprint_bytes", "grants", "lease_count", "name", "size_bytes", "transient"]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    FOOTPRINT_BYTES_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_COUNT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRANSIENT_FIELD_NUMBER: _ClassVar[int]
    deleted: bool
    device: str
    footprint_bytes: int
    grants: _containers.RepeatedCompositeFieldContainer[Grant]
    lease_count: int
    name: str
    size_bytes: int
    transient: bool
    def __init__(self, name: _Optional[str] = ..., device: _Optional[str] = ..., size_bytes: _Optional[int] = ..., footprint_bytes: _Optional[int] = ..., transient: bool = ..., deleted: bool = ..., lease_count: _Optional[int] = ..., grants: _Optional[_Iterable[_Union[Grant, _Mapping]]] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ["aperture", "description", "granule_bytes", "kind", "memory_bytes", "memory_used_bytes", "mps_pipe_directory", "name", "pci_address", "problem", "state", "uuid"]
    APERTURE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    GRANULE_BYTES_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_USED_BYTES_FIELD_NUMBER: _ClassVar[int]
    MPS_PIPE_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PCI_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    UUID_FIELD_NUMBER: _ClassVar[int]
    aperture: Aperture
    description: str
    granule_bytes: int
    kind: DeviceKind
    memory_bytes: int
    memory_used_bytes: int
    mps_pipe_directory: str
    name: str
    pci_address: str
    problem: str
    state: DeviceState
    uuid: str
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[DeviceKind, str]] = ..., state: _Optional[_Union[DeviceState, str]] = ..., problem: _Optional[str] = ..., description: _Optional[str] = ..., uuid: _Optional[str] = ..., pci_address: _Optional[str] = ..., granule_bytes: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., memory_used_bytes: _Optional[int] = ..., aperture: _Optional[_Union[Aperture, _Mapping]] = ..., mps_pipe_directory: _Optional[str] = ...) -> None: ...

class DmaLimits(_message.Message):
    __slots__ = ["address_mask", "alignment_bytes", "max_extent_bytes", "max_extents"]
    ADDRESS_MASK_FIELD_NUMBER: _ClassVar[int]
    ALIGNMENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    MAX_EXTENT_BYTES_FIELD_NUMBER: _ClassVar[int]
    address_mask: int
    alignment_bytes: int
    max_extent_bytes: int
    max_extents: int
    def __init__(self, max_extents: _Optional[int] = ..., max_extent_bytes: _Optional[int] = ..., alignment_bytes: _Optional[int] = ..., address_mask: _Optional[int] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ["device", "lease"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    device: Device
    lease: Lease
    def __init__(self, lease: _Optional[_Union[Lease, _Mapping]] = ..., device: _Optional[_Union[Device, _Mapping]] = ...) -> None: ...

class Extent(_message.Message):
    __slots__ = ["address", "length"]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    address: int
    length: int
    def __init__(self, address: _Optional[int] = ..., length: _Optional[int] = ...) -> None: ...

class Grant(_message.Message):
    __slots__ = ["access", "lossless", "tenant"]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    LOSSLESS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    access: Access
    lossless: bool
    tenant: str
    def __init__(self, tenant: _Optional[str] = ..., access: _Optional[_Union[Access, str]] = ..., lossless: bool = ...) -> None: ...

class Holder(_message.Message):
    __slots__ = ["pid", "tenant", "uid"]
    PID_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    pid: int
    tenant: str
    uid: int
    def __init__(self, tenant: _Optional[str] = ..., pid: _Optional[int] = ..., uid: _Optional[int] = ...) -> None: ...

class LatencyBucket(_message.Message):
    __slots__ = ["count", "upper_bound"]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    UPPER_BOUND_FIELD_NUMBER: _ClassVar[int]
    count: int
    upper_bound: _duration_pb2.Duration
    def __init__(self, upper_bound: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., count: _Optional[int] = ...) -> None: ...

class Lease(_message.Message):
    __slots__ = ["access", "awaited_proofs", "buffer", "device", "end_cause", "fencing_number", "holder", "id", "length", "offset", "peer", "resident_loop", "session_id", "state", "state_age", "time_left", "time_to_live", "views"]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    AWAITED_PROOFS_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    END_CAUSE_FIELD_NUMBER: _ClassVar[int]
    FENCING_NUMBER_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    RESIDENT_LOOP_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_AGE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    TIME_LEFT_FIELD_NUMBER: _ClassVar[int]
    TIME_TO_LIVE_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    access: Access
    awaited_proofs: _containers.RepeatedScalarFieldContainer[Proof]
    buffer: str
    device: str
    end_cause: EndCause
    fencing_number: int
    holder: Holder
    id: int
    length: int
    offset: int
    peer: str
    resident_loop: bool
    session_id: int
    state: LeaseState
    state_age: _duration_pb2.Duration
    time_left: _duration_pb2.Duration
    time_to_live: _duration_pb2.Duration
    views: _containers.RepeatedCompositeFieldContainer[View]
    def __init__(self, id: _Optional[int] = ..., session_id: _Optional[int] = ..., fencing_number: _Optional[int] = ..., buffer: _Optional[str] = ..., device: _Optional[str] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ..., access: _Optional[_Union[Access, str]] = ..., state: _Optional[_Union[LeaseState, str]] = ..., end_cause: _Optional[_Union[EndCause, str]] = ..., holder: _Optional[_Union[Holder, _Mapping]] = ..., views: _Optional[_Iterable[_Union[View, _Mapping]]] = ..., awaited_proofs: _Optional[_Iterable[_Union[Proof, str]]] = ..., state_age: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., time_to_live: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., time_left: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., peer: _Optional[str] = ..., resident_loop: bool = ...) -> None: ...

class Meter(_message.Message):
    __slots__ = ["frames_dropped", "frames_read", "frames_written", "latency_buckets", "latency_sum", "missed_deadlines", "name", "open_count", "tenant"]
    FRAMES_DROPPED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_READ_FIELD_NUMBER: _ClassVar[int]
    FRAMES_WRITTEN_FIELD_NUMBER: _ClassVar[int]
    LATENCY_BUCKETS_FIELD_NUMBER: _ClassVar[int]
    LATENCY_SUM_FIELD_NUMBER: _ClassVar[int]
    MISSED_DEADLINES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    frames_dropped: int
    frames_read: int
    frames_written: int
    latency_buckets: _containers.RepeatedCompositeFieldContainer[LatencyBucket]
    latency_sum: _duration_pb2.Duration
    missed_deadlines: int
    name: str
    open_count: int
    tenant: str
    def __init__(self, tenant: _Optional[str] = ..., name: _Optional[str] = ..., open_count: _Optional[int] = ..., frames_written: _Optional[int] = ..., frames_read: _Optional[int] = ..., frames_dropped: _Optional[int] = ..., missed_deadlines: _Optional[int] = ..., latency_sum: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., latency_buckets: _Optional[_Iterable[_Union[LatencyBucket, _Mapping]]] = ...) -> None: ...

class Quota(_message.Message):
    __slots__ = ["device", "limit", "resource", "used"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    device: str
    limit: int
    resource: Resource
    used: int
    def __init__(self, resource: _Optional[_Union[Resource, str]] = ..., device: _Optional[str] = ..., used: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ["id", "tenant"]
    ID_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    id: int
    tenant: str
    def __init__(self, id: _Optional[int] = ..., tenant: _Optional[str] = ...) -> None: ...

class Share(_message.Message):
    __slots__ = ["limit", "pool", "tenant", "used"]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    USED_FIELD_NUMBER: _ClassVar[int]
    limit: int
    pool: str
    tenant: str
    used: int
    def __init__(self, tenant: _Optional[str] = ..., pool: _Optional[str] = ..., used: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class Tenant(_message.Message):
    __slots__ = ["admin", "devices", "gids", "name", "peers", "physical_addresses", "quotas", "uids"]
    ADMIN_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    GIDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PEERS_FIELD_NUMBER: _ClassVar[int]
    PHYSICAL_ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    QUOTAS_FIELD_NUMBER: _ClassVar[int]
    UIDS_FIELD_NUMBER: _ClassVar[int]
    admin: bool
    devices: _containers.RepeatedScalarFieldContainer[str]
    gids: _containers.RepeatedScalarFieldContainer[int]
    name: str
    peers: _containers.RepeatedScalarFieldContainer[str]
    physical_addresses: bool
    quotas: _containers.RepeatedCompositeFieldContainer[Quota]
    uids: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, name: _Optional[str] = ..., admin: bool = ..., physical_addresses: bool = ..., uids: _Optional[_Iterable[int]] = ..., gids: _Optional[_Iterable[int]] = ..., devices: _Optional[_Iterable[str]] = ..., quotas: _Optional[_Iterable[_Union[Quota, _Mapping]]] = ..., peers: _Optional[_Iterable[str]] = ...) -> None: ...

class View(_message.Message):
    __slots__ = ["enforcement", "kind", "why_quarantine"]
    ENFORCEMENT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    WHY_QUARANTINE_FIELD_NUMBER: _ClassVar[int]
    enforcement: Enforcement
    kind: ViewKind
    why_quarantine: str
    def __init__(self, kind: _Optional[_Union[ViewKind, str]] = ..., enforcement: _Optional[_Union[Enforcement, str]] = ..., why_quarantine: _Optional[str] = ...) -> None: ...

class DeviceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class DeviceState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Access(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class LeaseState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class EndCause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Proof(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ViewKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Enforcement(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Resource(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
