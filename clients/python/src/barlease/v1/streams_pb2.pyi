from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
READER_POLICY_LATEST: ReaderPolicy
READER_POLICY_LOSSLESS: ReaderPolicy
READER_POLICY_LOSSY: ReaderPolicy
READER_POLICY_UNSPECIFIED: ReaderPolicy
SIDE_KIND_RAW_RING: SideKind
SIDE_KIND_RING: SideKind
SIDE_KIND_RING_INDEX: SideKind
SIDE_KIND_TAGGED_CHANNEL: SideKind
SIDE_KIND_TRAILER_CHANNEL: SideKind
SIDE_KIND_UNSPECIFIED: SideKind
STREAM_LAYOUT_SLOTS: StreamLayout
STREAM_LAYOUT_TAGGED: StreamLayout
STREAM_LAYOUT_UNSPECIFIED: StreamLayout
STREAM_PAGE_BELL: StreamPage
STREAM_PAGE_BOARD: StreamPage
STREAM_PAGE_GATE: StreamPage
STREAM_PAGE_REPORT: StreamPage
STREAM_PAGE_UNSPECIFIED: StreamPage
WRITER_STATE_ABSENT: WriterState
WRITER_STATE_CLOSED: WriterState
WRITER_STATE_LIVE: WriterState
WRITER_STATE_LOST: WriterState
WRITER_STATE_UNSPECIFIED: WriterState

class AddSideRequest(_message.Message):
    __slots__ = ["element_type", "index_lease_id", "index_offset", "kind", "lease_id", "length", "offset", "session_id", "shape", "side_id", "size_bytes", "writes"]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    INDEX_LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    INDEX_OFFSET_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SIDE_ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    WRITES_FIELD_NUMBER: _ClassVar[int]
    element_type: str
    index_lease_id: int
    index_offset: int
    kind: SideKind
    lease_id: int
    length: int
    offset: int
    session_id: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    side_id: int
    size_bytes: int
    writes: bool
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., side_id: _Optional[int] = ..., kind: _Optional[_Union[SideKind, str]] = ..., writes: bool = ..., offset: _Optional[int] = ..., length: _Optional[int] = ..., size_bytes: _Optional[int] = ..., element_type: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., index_lease_id: _Optional[int] = ..., index_offset: _Optional[int] = ...) -> None: ...

class AddSideResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class CreateStreamRequest(_message.Message):
    __slots__ = ["description", "device", "name", "session_id", "transient"]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TRANSIENT_FIELD_NUMBER: _ClassVar[int]
    description: StreamDescription
    device: str
    name: str
    session_id: int
    transient: bool
    def __init__(self, name: _Optional[str] = ..., description: _Optional[_Union[StreamDescription, _Mapping]] = ..., device: _Optional[str] = ..., transient: bool = ..., session_id: _Optional[int] = ...) -> None: ...

class CreateStreamResponse(_message.Message):
    __slots__ = ["created", "stream"]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    created: bool
    stream: Stream
    def __init__(self, stream: _Optional[_Union[Stream, _Mapping]] = ..., created: bool = ...) -> None: ...

class DeleteStreamRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class DeleteStreamResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class GetStreamRequest(_message.Message):
    __slots__ = ["name"]
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class GetStreamResponse(_message.Message):
    __slots__ = ["stream"]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    stream: Stream
    def __init__(self, stream: _Optional[_Union[Stream, _Mapping]] = ...) -> None: ...

class JoinStreamRequest(_message.Message):
    __slots__ = ["element_type", "lease_id", "policy", "session_id", "shape"]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    element_type: str
    lease_id: int
    policy: ReaderPolicy
    session_id: int
    shape: Shape
    def __init__(self, session_id: _Optional[int] = ..., lease_id: _Optional[int] = ..., policy: _Optional[_Union[ReaderPolicy, str]] = ..., element_type: _Optional[str] = ..., shape: _Optional[_Union[Shape, _Mapping]] = ...) -> None: ...

class JoinStreamResponse(_message.Message):
    __slots__ = ["pages", "seat", "stream"]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    SEAT_FIELD_NUMBER: _ClassVar[int]
    STREAM_FIELD_NUMBER: _ClassVar[int]
    pages: _containers.RepeatedScalarFieldContainer[StreamPage]
    seat: int
    stream: Stream
    def __init__(self, stream: _Optional[_Union[Stream, _Mapping]] = ..., pages: _Optional[_Iterable[_Union[StreamPage, str]]] = ..., seat: _Optional[int] = ...) -> None: ...

class ListStreamsRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListStreamsResponse(_message.Message):
    __slots__ = ["next_page_token", "streams"]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    next_page_token: str
    streams: _containers.RepeatedCompositeFieldContainer[Stream]
    def __init__(self, streams: _Optional[_Iterable[_Union[Stream, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RemoveSideRequest(_message.Message):
    __slots__ = ["lease_ids", "session_id", "side_id"]
    LEASE_IDS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SIDE_ID_FIELD_NUMBER: _ClassVar[int]
    lease_ids: _containers.RepeatedScalarFieldContainer[int]
    session_id: int
    side_id: int
    def __init__(self, session_id: _Optional[int] = ..., lease_ids: _Optional[_Iterable[int]] = ..., side_id: _Optional[int] = ...) -> None: ...

class RemoveSideResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Shape(_message.Message):
    __slots__ = ["sizes"]
    SIZES_FIELD_NUMBER: _ClassVar[int]
    sizes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, sizes: _Optional[_Iterable[int]] = ...) -> None: ...

class Stream(_message.Message):
    __slots__ = ["description", "device", "fill", "frame_bytes", "frames_written", "name", "reader_count", "readers", "size_bytes", "stalls", "transient", "writer", "writer_pid"]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    FILL_FIELD_NUMBER: _ClassVar[int]
    FRAMES_WRITTEN_FIELD_NUMBER: _ClassVar[int]
    FRAME_BYTES_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    READERS_FIELD_NUMBER: _ClassVar[int]
    READER_COUNT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    STALLS_FIELD_NUMBER: _ClassVar[int]
    TRANSIENT_FIELD_NUMBER: _ClassVar[int]
    WRITER_FIELD_NUMBER: _ClassVar[int]
    WRITER_PID_FIELD_NUMBER: _ClassVar[int]
    description: StreamDescription
    device: str
    fill: int
    frame_bytes: int
    frames_written: int
    name: str
    reader_count: int
    readers: _containers.RepeatedCompositeFieldContainer[StreamReader]
    size_bytes: int
    stalls: int
    transient: bool
    writer: WriterState
    writer_pid: int
    def __init__(self, name: _Optional[str] = ..., device: _Optional[str] = ..., transient: bool = ..., description: _Optional[_Union[StreamDescription, _Mapping]] = ..., frame_bytes: _Optional[int] = ..., size_bytes: _Optional[int] = ..., writer: _Optional[_Union[WriterState, str]] = ..., writer_pid: _Optional[int] = ..., frames_written: _Optional[int] = ..., stalls: _Optional[int] = ..., fill: _Optional[int] = ..., reader_count: _Optional[int] = ..., readers: _Optional[_Iterable[_Union[StreamReader, _Mapping]]] = ...) -> None: ...

class StreamDescription(_message.Message):
    __slots__ = ["attributes", "element_type", "layout", "meta_bytes", "shape", "slots", "variable_length"]
    class AttributesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    ELEMENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    META_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    VARIABLE_LENGTH_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.ScalarMap[str, str]
    element_type: str
    layout: StreamLayout
    meta_bytes: int
    shape: _containers.RepeatedScalarFieldContainer[int]
    slots: int
    variable_length: bool
    def __init__(self, element_type: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., variable_length: bool = ..., slots: _Optional[int] = ..., meta_bytes: _Optional[int] = ..., layout: _Optional[_Union[StreamLayout, str]] = ..., attributes: _Optional[_Mapping[str, str]] = ...) -> None: ...

class StreamReader(_message.Message):
    __slots__ = ["evicted", "frames_missed", "frames_read", "lag", "lease_id", "number", "pid", "policy", "tenant"]
    EVICTED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_MISSED_FIELD_NUMBER: _ClassVar[int]
    FRAMES_READ_FIELD_NUMBER: _ClassVar[int]
    LAG_FIELD_NUMBER: _ClassVar[int]
    LEASE_ID_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    evicted: bool
    frames_missed: int
    frames_read: int
    lag: int
    lease_id: int
    number: int
    pid: int
    policy: ReaderPolicy
    tenant: str
    def __init__(self, number: _Optional[int] = ..., lease_id: _Optional[int] = ..., tenant: _Optional[str] = ..., pid: _Optional[int] = ..., policy: _Optional[_Union[ReaderPolicy, str]] = ..., frames_read: _Optional[int] = ..., frames_missed: _Optional[int] = ..., lag: _Optional[int] = ..., evicted: bool = ...) -> None: ...

class StreamLayout(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class WriterState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class ReaderPolicy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class StreamPage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class SideKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
