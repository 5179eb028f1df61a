from barlease.v1 import resources_pb2 as _resources_pb2
from barlease.v1 import streams_pb2 as _streams_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AcquireLeaseRequest(_message.Message):
    __slots__ = ["request_id", "session_id", "spec", "wait"]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    session_id: int
    spec: LeaseSpec
    wait: _duration_pb2.Duration
    def __init__(self, session_id: _Optional[int] = ..., spec: _Optional[_Union[LeaseSpec, _Mapping]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AcquireLeaseResponse(_message.Message):
    __slots__ = ["acquired"]
    ACQUIRED_FIELD_NUMBER: _ClassVar[int]
    acquired: AcquiredLease
    def __init__(self, acquired: _Optional[_Union[AcquiredLease, _Mapping]] = ...) -> None: ...

class AcquiredLease(_message.Message):
    __slots__ = ["lease", "other_resident_loops", "tickets"]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    OTHER_RESIDENT_LOOPS_FIELD_NUMBER: _ClassVar[int]
    TICKETS_FIELD_NUMBER: _ClassVar[int]
    lease: _resources_pb2.Lease
    other_resident_loops: int
    tickets: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, lease: _Optional[_Union[_resources_pb2.Lease, _Mapping]] = ..., tickets: _Optional[_Iterable[int]] = ..., other_resident_loops: _Optional[int] = ...) -> None: ...

class BatchAcquireLeasesRequest(_message.Message):
    __slots__ = ["request_id", "session_id", "specs", "wait"]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SPECS_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    session_id: int
    specs: _containers.RepeatedCompositeFieldContainer[LeaseSpec]
    wait: _duration_pb2.Duration
    def __init__(self, session_id: _Optional[int] = ..., specs: _Optional[_Iterable[_Union[LeaseSpec, _Mapping]]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class BatchAcquireLeasesResponse(_message.Message):
    __slots__ = ["acquired"]
    ACQUIRED_FIELD_NUMBER: _ClassVar[int]
    acquired: _containers.RepeatedCompositeFieldContainer[AcquiredLease]
    def __init__(self, acquired: _Optional[_Iterable[_Union[AcquiredLease, _Mapping]]] = ...) -> None: ...

class ClearQuarantineRequest(_message.Message):
    __slots__ = ["lease_id"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    def __init__(self, lease_id: _Optional[int] = ...) -> None: ...

class ClearQuarantineResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class CloseSessionRequest(_message.Message):
    __slots__ = ["session_id"]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: int
    def __init__(self, session_id: _Optional[int] = ...) -> None: ...

class CloseSessionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class CreateBufferRequest(_message.Message):
    __slots__ = ["device", "exist_ok", "name", "request_id", "session_id", "size_bytes", "transient"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    EXIST_OK_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TRANSIENT_FIELD_NUMBER: _ClassVar[int]
    device: str
    exist_ok: bool
    name: str
    request_id: str
    session_id: int
    size_bytes: int
    transient: bool
    def __init__(self, name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., device: _Optional[str] = ..., transient: bool = ..., session_id: _Optional[int] = ..., request_id: _Optional[str] = ..., exist_ok: bool = ...) -> None: ...

class CreateBufferResponse(_message.Message):
    __slots__ = ["buffer"]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _resources_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_resources_pb2.Buffer, _Mapping]] = ...) -> None: ...

class DeleteBufferRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class DeleteBufferResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class DrainDeviceRequest(_message.Message):
    __slots__ = ["device", "grace_period"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    GRACE_PERIOD_FIELD_NUMBER: _ClassVar[int]
    device: str
    grace_period: _duration_pb2.Duration
    def __init__(self, device: _Optional[str] = ..., grace_period: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class DrainDeviceResponse(_message.Message):
    __slots__ = ["device"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: _resources_pb2.Device
    def __init__(self, device: _Optional[_Union[_resources_pb2.Device, _Mapping]] = ...) -> None: ...

class GetBufferRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetBufferResponse(_message.Message):
    __slots__ = ["buffer"]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _resources_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_resources_pb2.Buffer, _Mapping]] = ...) -> None: ...

class GetBusAddressRequest(_message.Message):
    __slots__ = ["lease_id", "limits", "session_id"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    limits: _resources_pb2.DmaLimits
    session_id: int
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., limits: _Optional[_Union[_resources_pb2.DmaLimits, _Mapping]] = ...) -> None: ...

class GetBusAddressResponse(_message.Message):
    __slots__ = ["anchor_ticket", "extents", "lease"]
    ANCHOR_TICKET_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    anchor_ticket: int
    extents: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Extent]
    lease: _resources_pb2.Lease
    def __init__(self, extents: _Optional[_Iterable[_Union[_resources_pb2.Extent, _Mapping]]] = ..., lease: _Optional[_Union[_resources_pb2.Lease, _Mapping]] = ..., anchor_ticket: _Optional[int] = ...) -> None: ...

class GetPhysicalAddressRequest(_message.Message):
    __slots__ = ["lease_id", "limits", "session_id"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    limits: _resources_pb2.DmaLimits
    session_id: int
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., limits: _Optional[_Union[_resources_pb2.DmaLimits, _Mapping]] = ...) -> None: ...

class GetPhysicalAddressResponse(_message.Message):
    __slots__ = ["anchor_ticket", "extents"]
    ANCHOR_TICKET_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    anchor_ticket: int
    extents: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Extent]
    def __init__(self, extents: _Optional[_Iterable[_Union[_resources_pb2.Extent, _Mapping]]] = ..., anchor_ticket: _Optional[int] = ...) -> None: ...

class GetStatusRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetStatusResponse(_message.Message):
    __slots__ = ["config_problem", "keeper_problem", "shares"]
    CONFIG_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    KEEPER_PROBLEM_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    config_problem: str
    keeper_problem: str
    shares: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Share]
    def __init__(self, config_problem: _Optional[str] = ..., keeper_problem: _Optional[str] = ..., shares: _Optional[_Iterable[_Union[_resources_pb2.Share, _Mapping]]] = ...) -> None: ...

class HoldLeaseRequest(_message.Message):
    __slots__ = ["limits", "physical_address", "spec", "wait"]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    PHYSICAL_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    limits: _resources_pb2.DmaLimits
    physical_address: bool
    spec: LeaseSpec
    wait: _duration_pb2.Duration
    def __init__(self, spec: _Optional[_Union[LeaseSpec, _Mapping]] = ..., wait: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., physical_address: bool = ..., limits: _Optional[_Union[_resources_pb2.DmaLimits, _Mapping]] = ...) -> None: ...

class HoldLeaseResponse(_message.Message):
    __slots__ = ["acquired", "bus_extents", "event", "extents"]
    ACQUIRED_FIELD_NUMBER: _ClassVar[int]
    BUS_EXTENTS_FIELD_NUMBER: _ClassVar[int]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    acquired: AcquiredLease
    bus_extents: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Extent]
    event: _resources_pb2.Event
    extents: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Extent]
    def __init__(self, acquired: _Optional[_Union[AcquiredLease, _Mapping]] = ..., extents: _Optional[_Iterable[_Union[_resources_pb2.Extent, _Mapping]]] = ..., event: _Optional[_Union[_resources_pb2.Event, _Mapping]] = ..., bus_extents: _Optional[_Iterable[_Union[_resources_pb2.Extent, _Mapping]]] = ...) -> None: ...

class LeaseSpec(_message.Message):
    __slots__ = ["access", "buffer", "length", "offset", "peer", "require_revocable", "resident_loop", "take_over", "time_to_live", "views"]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_REVOCABLE_FIELD_NUMBER: _ClassVar[int]
    RESIDENT_LOOP_FIELD_NUMBER: _ClassVar[int]
    TAKE_OVER_FIELD_NUMBER: _ClassVar[int]
    TIME_TO_LIVE_FIELD_NUMBER: _ClassVar[int]
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    access: _resources_pb2.Access
    buffer: str
    length: int
    offset: int
    peer: str
    require_revocable: bool
    resident_loop: bool
    take_over: bool
    time_to_live: _duration_pb2.Duration
    views: _containers.RepeatedScalarFieldContainer[_resources_pb2.ViewKind]
    def __init__(self, buffer: _Optional[str] = ..., offset: _Optional[int] = ..., length: _Optional[int] = ..., access: _Optional[_Union[_resources_pb2.Access, str]] = ..., views: _Optional[_Iterable[_Union[_resources_pb2.ViewKind, str]]] = ..., take_over: bool = ..., require_revocable: bool = ..., time_to_live: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ..., peer: _Optional[str] = ..., resident_loop: bool = ...) -> None: ...

class ListBuffersRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListBuffersResponse(_message.Message):
    __slots__ = ["buffers", "next_page_token"]
    BUFFERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    buffers: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Buffer]
    next_page_token: str
    def __init__(self, buffers: _Optional[_Iterable[_Union[_resources_pb2.Buffer, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListDevicesResponse(_message.Message):
    __slots__ = ["devices"]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Device]
    def __init__(self, devices: _Optional[_Iterable[_Union[_resources_pb2.Device, _Mapping]]] = ...) -> None: ...

class ListLeasesRequest(_message.Message):
    __slots__ = ["buffer", "page_size", "page_token", "state"]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    buffer: str
    page_size: int
    page_token: str
    state: _resources_pb2.LeaseState
    def __init__(self, buffer: _Optional[str] = ..., state: _Optional[_Union[_resources_pb2.LeaseState, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListLeasesResponse(_message.Message):
    __slots__ = ["leases", "next_page_token"]
    LEASES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    leases: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Lease]
    next_page_token: str
    def __init__(self, leases: _Optional[_Iterable[_Union[_resources_pb2.Lease, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListMetersRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListMetersResponse(_message.Message):
    __slots__ = ["meters"]
    METERS_FIELD_NUMBER: _ClassVar[int]
    meters: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Meter]
    def __init__(self, meters: _Optional[_Iterable[_Union[_resources_pb2.Meter, _Mapping]]] = ...) -> None: ...

class ListTenantsRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ListTenantsResponse(_message.Message):
    __slots__ = ["tenants"]
    TENANTS_FIELD_NUMBER: _ClassVar[int]
    tenants: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Tenant]
    def __init__(self, tenants: _Optional[_Iterable[_Union[_resources_pb2.Tenant, _Mapping]]] = ...) -> None: ...

class MapLeaseRequest(_message.Message):
    __slots__ = ["lease_id", "session_id", "view"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    session_id: int
    view: _resources_pb2.ViewKind
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., view: _Optional[_Union[_resources_pb2.ViewKind, str]] = ...) -> None: ...

class MapLeaseResponse(_message.Message):
    __slots__ = ["ticket"]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    ticket: int
    def __init__(self, ticket: _Optional[int] = ...) -> None: ...

class OpenSessionRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class OpenSessionResponse(_message.Message):
    __slots__ = ["session"]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: _resources_pb2.Session
    def __init__(self, session: _Optional[_Union[_resources_pb2.Session, _Mapping]] = ...) -> None: ...

class PingRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class PingResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ReleaseLeaseRequest(_message.Message):
    __slots__ = ["abandon", "keep_gpu_view", "keep_window", "lease_id", "session_id"]
    ABANDON_FIELD_NUMBER: _ClassVar[int]
    KEEP_GPU_VIEW_FIELD_NUMBER: _ClassVar[int]
    KEEP_WINDOW_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    abandon: bool
    keep_gpu_view: bool
    keep_window: bool
    lease_id: int
    session_id: int
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., abandon: bool = ..., keep_gpu_view: bool = ..., keep_window: bool = ...) -> None: ...

class ReleaseLeaseResponse(_message.Message):
    __slots__ = ["lease"]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    lease: _resources_pb2.Lease
    def __init__(self, lease: _Optional[_Union[_resources_pb2.Lease, _Mapping]] = ...) -> None: ...

class ReloadConfigRequest(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ReloadConfigResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class RenewLeasesRequest(_message.Message):
    __slots__ = ["session_id"]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: int
    def __init__(self, session_id: _Optional[int] = ...) -> None: ...

class RenewLeasesResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class ResumeDeviceRequest(_message.Message):
    __slots__ = ["device"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: str
    def __init__(self, device: _Optional[str] = ...) -> None: ...

class ResumeDeviceResponse(_message.Message):
    __slots__ = ["device"]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    device: _resources_pb2.Device
    def __init__(self, device: _Optional[_Union[_resources_pb2.Device, _Mapping]] = ...) -> None: ...

class RevokeLeaseRequest(_message.Message):
    __slots__ = ["grace_period", "lease_id"]
    GRACE_PERIOD_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    grace_period: _duration_pb2.Duration
    lease_id: int
    def __init__(self, lease_id: _Optional[int] = ..., grace_period: _Optional[_Union[_duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class RevokeLeaseResponse(_message.Message):
    __slots__ = ["lease"]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    lease: _resources_pb2.Lease
    def __init__(self, lease: _Optional[_Union[_resources_pb2.Lease, _Mapping]] = ...) -> None: ...

class SetGrantRequest(_message.Message):
    __slots__ = ["access", "buffer", "lossless", "tenant"]
    ACCESS_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    LOSSLESS_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    access: _resources_pb2.Access
    buffer: str
    lossless: bool
    tenant: str
    def __init__(self, buffer: _Optional[str] = ..., tenant: _Optional[str] = ..., access: _Optional[_Union[_resources_pb2.Access, str]] = ..., lossless: bool = ...) -> None: ...

class SetGrantResponse(_message.Message):
    __slots__ = ["buffer"]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    buffer: _resources_pb2.Buffer
    def __init__(self, buffer: _Optional[_Union[_resources_pb2.Buffer, _Mapping]] = ...) -> None: ...

class UnmapLeaseRequest(_message.Message):
    __slots__ = ["lease_id", "session_id", "view"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    session_id: int
    view: _resources_pb2.ViewKind
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., view: _Optional[_Union[_resources_pb2.ViewKind, str]] = ...) -> None: ...

class UnmapLeaseResponse(_message.Message):
    __slots__ = ["lease"]
    LEASE_FIELD_NUMBER: _ClassVar[int]
    lease: _resources_pb2.Lease
    def __init__(self, lease: _Optional[_Union[_resources_pb2.Lease, _Mapping]] = ...) -> None: ...

class WatchEventsRequest(_message.Message):
    __slots__ = ["session_id"]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: int
    def __init__(self, session_id: _Optional[int] = ...) -> None: ...

class WatchEventsResponse(_message.Message):
    __slots__ = ["event", "start"]
    EVENT_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    event: _resources_pb2.Event
    start: WatchStart
    def __init__(self, start: _Optional[_Union[WatchStart, _Mapping]] = ..., event: _Optional[_Union[_resources_pb2.Event, _Mapping]] = ...) -> None: ...

class WatchStart(_message.Message):
    __slots__ = ["active_lease_ids", "end_causes", "ending_leases", "last_lease_id"]
    class EndCausesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: _resources_pb2.EndCause
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[_resources_pb2.EndCause, str]] = ...) -> None: ...
    ACTIVE_LEASE_IDS_FIELD_NUMBER: _ClassVar[int]
    ENDING_LEASES_FIELD_NUMBER: _ClassVar[int]
    END_CAUSES_FIELD_NUMBER: _ClassVar[int]
    LAST_LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    active_lease_ids: _containers.RepeatedScalarFieldContainer[int]
    end_causes: _containers.ScalarMap[int, _resources_pb2.EndCause]
    ending_leases: _containers.RepeatedCompositeFieldContainer[_resources_pb2.Lease]
    last_lease_id: int
    def __init__(self, last_lease_id: _Optional[int] = ..., active_lease_ids: _Optional[_Iterable[int]] = ..., ending_leases: _Optional[_Iterable[_Union[_resources_pb2.Lease, _Mapping]]] = ..., end_causes: _Optional[_Mapping[int, _resources_pb2.EndCause]] = ...) -> None: ...
