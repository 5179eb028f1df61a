from barlease.v1 import broker_pb2 as _broker_pb2
from barlease.v1 import errors_pb2 as _errors_pb2
from barlease.v1 import resources_pb2 as _resources_pb2
from barlease.v1 import streams_pb2 as _streams_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Anchor(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class CudaAllocation(_message.Message):
    __slots__ = ["gpu_uuid", "lease_offset", "size_bytes"]
    GPU_UUID_FIELD_NUMBER: _ClassVar[int]
    LEASE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    gpu_uuid: str
    lease_offset: int
    size_bytes: int
    def __init__(self, gpu_uuid: _Optional[str] = ..., size_bytes: _Optional[int] = ..., lease_offset: _Optional[int] = ...) -> None: ...

class DmaBuf(_message.Message):
    __slots__ = ["lease_offset"]
    LEASE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    lease_offset: int
    def __init__(self, lease_offset: _Optional[int] = ...) -> None: ...

class MeterPage(_message.Message):
    __slots__ = ["name", "session_id"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    name: str
    session_id: int
    def __init__(self, session_id: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...

class MeterRegistered(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class PeerMapping(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class RedeemError(_message.Message):
    __slots__ = ["code", "message", "reason"]
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    reason: _errors_pb2.ErrorReason
    def __init__(self, code: _Optional[int] = ..., reason: _Optional[_Union[_errors_pb2.ErrorReason, str]] = ..., message: _Optional[str] = ...) -> None: ...

class RedeemTicketRequest(_message.Message):
    __slots__ = ["private_window", "register_buffer", "register_meter", "stream_page", "ticket", "vfio_container"]
    PRIVATE_WINDOW_FIELD_NUMBER: _ClassVar[int]
    REGISTER_BUFFER_FIELD_NUMBER: _ClassVar[int]
    REGISTER_METER_FIELD_NUMBER: _ClassVar[int]
    STREAM_PAGE_FIELD_NUMBER: _ClassVar[int]
    TICKET_FIELD_NUMBER: _ClassVar[int]
    VFIO_CONTAINER_FIELD_NUMBER: _ClassVar[int]
    private_window: bool
    register_buffer: _broker_pb2.CreateBufferRequest
    register_meter: MeterPage
    stream_page: StreamPageRequest
    ticket: int
    vfio_container: VfioContainer
    def __init__(self, ticket: _Optional[int] = ..., vfio_container: _Optional[_Union[VfioContainer, _Mapping]] = ..., register_buffer: _Optional[_Union[_broker_pb2.CreateBufferRequest, _Mapping]] = ..., register_meter: _Optional[_Union[MeterPage, _Mapping]] = ..., private_window: bool = ..., stream_page: _Optional[_Union[StreamPageRequest, _Mapping]] = ...) -> None: ...

class RedeemTicketResponse(_message.Message):
    __slots__ = ["anchor", "buffer", "cuda_allocation", "dma_buf", "error", "meter", "peer", "window"]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    BUFFER_FIELD_NUMBER: _ClassVar[int]
    CUDA_ALLOCATION_FIELD_NUMBER: _ClassVar[int]
    DMA_BUF_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    METER_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    anchor: Anchor
    buffer: _resources_pb2.Buffer
    cuda_allocation: CudaAllocation
    dma_buf: DmaBuf
    error: RedeemError
    meter: MeterRegistered
    peer: PeerMapping
    window: WindowMapping
    def __init__(self, error: _Optional[_Union[RedeemError, _Mapping]] = ..., window: _Optional[_Union[WindowMapping, _Mapping]] = ..., cuda_allocation: _Optional[_Union[CudaAllocation, _Mapping]] = ..., anchor: _Optional[_Union[Anchor, _Mapping]] = ..., peer: _Optional[_Union[PeerMapping, _Mapping]] = ..., dma_buf: _Optional[_Union[DmaBuf, _Mapping]] = ..., buffer: _Optional[_Union[_resources_pb2.Buffer, _Mapping]] = ..., meter: _Optional[_Union[MeterRegistered, _Mapping]] = ...) -> None: ...

class StreamPageRequest(_message.Message):
    __slots__ = ["lease_id", "page", "session_id"]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    lease_id: int
    page: _streams_pb2.StreamPage
    session_id: int
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., page: _Optional[_Union[_streams_pb2.StreamPage, str]] = ...) -> None: ...

class VfioContainer(_message.Message):
    __slots__ = ["bus_range", "limits"]
    BUS_RANGE_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    bus_range: _resources_pb2.Extent
    limits: _resources_pb2.DmaLimits
    def __init__(self, limits: _Optional[_Union[_resources_pb2.DmaLimits, _Mapping]] = ..., bus_range: _Optional[_Union[_resources_pb2.Extent, _Mapping]] = ...) -> None: ...

class WindowMapping(_message.Message):
    __slots__ = ["enforcement", "lease_offset", "mmap_length", "mmap_offset", "writable", "write_combined"]
    ENFORCEMENT_FIELD_NUMBER: _ClassVar[int]
    LEASE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    MMAP_LENGTH_FIELD_NUMBER: _ClassVar[int]
    MMAP_OFFSET_FIELD_NUMBER: _ClassVar[int]
    WRITABLE_FIELD_NUMBER: _ClassVar[int]
    WRITE_COMBINED_FIELD_NUMBER: _ClassVar[int]
    enforcement: _resources_pb2.Enforcement
    lease_offset: int
    mmap_length: int
    mmap_offset: int
    writable: bool
    write_combined: bool
    def __init__(self, mmap_offset: _Optional[int] = ..., mmap_length: _Optional[int] = ..., lease_offset: _Optional[int] = ..., writable: bool = ..., write_combined: bool = ..., enforcement: _Optional[_Union[_resources_pb2.Enforcement, str]] = ...) -> None: ...
