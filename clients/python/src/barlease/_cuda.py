"""The part of CUDA's driver API that the package calls, loaded at its first use."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import uuid
import weakref
from collections.abc import Iterator
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from barlease import _fork, errors

POSIX_DESCRIPTOR = 1
LOCATION_DEVICE = 1
ATTRIBUTE_MPS = 133
LIBRARY = "libcuda.so.1"
_NOT_READY = 600
_CAPTURE_RELAXED = 2
_STREAM_NON_BLOCKING = 1
_EVENT_NO_TIMING = 2


class Access(ctypes.Structure):
    """CUmemAccessDesc."""

    _fields_ = (("location_type", c_int), ("device", c_int), ("flags", c_int))


class Properties(ctypes.Structure):
    """CUmemAllocationProp."""

    _fields_ = (
        ("type", c_int),
        ("handle_types", c_int),
        ("location_type", c_int),
        ("device", c_int),
        ("rest", c_uint64 * 2),
    )


_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "cuInit": (c_uint,),
    "cuGetErrorString": (c_int, POINTER(c_char_p)),
    "cuDeviceGetCount": (POINTER(c_int),),
    "cuDeviceGetUuid_v2": (POINTER(ctypes.c_ubyte * 16), c_int),
    "cuDeviceGetAttribute": (POINTER(c_int), c_int, c_int),
    "cuDeviceTotalMem_v2": (POINTER(c_size_t), c_int),
    "cuDeviceCanAccessPeer": (POINTER(c_int), c_int, c_int),
    "cuDevicePrimaryCtxRetain": (POINTER(c_void_p), c_int),
    "cuCtxPushCurrent_v2": (c_void_p,),
    "cuCtxPopCurrent_v2": (POINTER(c_void_p),),
    "cuThreadExchangeStreamCaptureMode": (POINTER(c_int),),
    "cuPointerGetAttribute": (POINTER(c_uint64), c_int, c_uint64),
    "cuMemImportFromShareableHandle": (POINTER(c_uint64), c_void_p, c_int),
    "cuMemExportToShareableHandle": (POINTER(c_int), c_uint64, c_int, c_uint64),
    "cuMemRetainAllocationHandle": (POINTER(c_uint64), c_void_p),
    "cuMemGetAllocationPropertiesFromHandle": (POINTER(Properties), c_uint64),
    "cuMemGetAddressRange_v2": (POINTER(c_uint64), POINTER(c_size_t), c_uint64),
    "cuMemRelease": (c_uint64,),
    "cuMemAddressReserve": (POINTER(c_uint64), c_size_t, c_size_t, c_uint64, c_uint64),
    "cuMemAddressFree": (c_uint64, c_size_t),
    "cuMemMap": (c_uint64, c_size_t, c_size_t, c_uint64, c_uint64),
    "cuMemUnmap": (c_uint64, c_size_t),
    "cuMemSetAccess": (c_uint64, c_size_t, POINTER(Access), c_size_t),
    "cuMemHostRegister_v2": (c_void_p, c_size_t, c_uint),
    "cuMemHostUnregister": (c_void_p,),
    "cuMemHostGetDevicePointer_v2": (POINTER(c_uint64), c_void_p, c_uint),
    "cuMemAlloc_v2": (POINTER(c_uint64), c_size_t),
    "cuMemFree_v2": (c_uint64,),
    "cuMemAllocHost_v2": (POINTER(c_void_p), c_size_t),
    "cuMemFreeHost": (c_void_p,),
    "cuMemcpyAsync": (c_uint64, c_uint64, c_size_t, c_void_p),
    "cuStreamCreate": (POINTER(c_void_p), c_uint),
    "cuStreamSynchronize": (c_void_p,),
    "cuEventCreate": (POINTER(c_void_p), c_uint),
    "cuEventRecord": (c_void_p, c_void_p),
    "cuEventQuery": (c_void_p,),
    "cuEventDestroy_v2": (c_void_p,),
}


@functools.cache
def driver() -> ctypes.CDLL:
    """Its functions return CUDA's result."""
    try:
        library = ctypes.CDLL(LIBRARY)
        for name, signature in _SIGNATURES.items():
            getattr(library, name).argtypes = signature
    except (OSError, AttributeError) as error:
        raise errors.UnsupportedError(
            f"a GPU view needs CUDA in this process, but {error}; install or update the NVIDIA "
            "driver's libraries"
        ) from None
    if result := library.cuInit(0):
        raise errors.UnsupportedError(
            f"a GPU view needs CUDA in this process, but it does not start: "
            f"{_explain(library, result)}; see whether nvidia-smi works for this user"
        )
    return library


def _explain(library: ctypes.CDLL, result: int) -> str:
    text = c_char_p()
    library.cuGetErrorString(result, text)
    return f"{(text.value or b'unknown').decode()} (CUDA error {result})"


def _check(name: str, result: int) -> None:
    if result:
        raise errors.Error(f"{name} has failed: {_explain(driver(), result)}; see nvidia-smi")


def call(name: str, *arguments: object) -> None:
    _check(name, getattr(driver(), name)(*arguments))


def get(name: str, *arguments: object) -> Any:
    """Calls a function that gives its answer through its first argument."""
    answer = _SIGNATURES[name][0]._type_()
    call(name, answer, *arguments)
    return getattr(answer, "value", answer)


def uuid_of(ordinal: int) -> str:
    return f"GPU-{uuid.UUID(bytes=bytes(get('cuDeviceGetUuid_v2', ordinal)))}"


@functools.cache
def _primary_context(ordinal: int) -> int:
    # Kept for good, as PyTorch and CuPy keep it: starting it stalls the GPU's other loops.
    return int(get("cuDevicePrimaryCtxRetain", ordinal))


@contextlib.contextmanager
def beside_captures() -> Iterator[None]:
    """Lets this thread allocate, free and wait while the application captures a CUDA graph.

    In CUDA's default mode such a call fails, and spoils the capture, on whichever thread that is.
    """
    mode = c_int(_CAPTURE_RELAXED)
    call("cuThreadExchangeStreamCaptureMode", mode)
    try:
        yield
    finally:
        driver().cuThreadExchangeStreamCaptureMode(mode)


@contextlib.contextmanager
def on(ordinal: int) -> Iterator[None]:
    """Makes the GPU's primary context, which the frameworks use too, the thread's for a while."""
    with beside_captures():
        call("cuCtxPushCurrent_v2", _primary_context(ordinal))
        try:
            yield
        finally:
            driver().cuCtxPopCurrent_v2(c_void_p())


def wait_for_queued_work() -> None:
    """Of every stream in the thread's context.

    Freeing pinned memory waits for that. cuCtxSynchronize would spoil a capture, in any mode.
    """
    call("cuMemFreeHost", get("cuMemAllocHost_v2", 1))


@functools.cache
def _own_stream(ordinal: int) -> int:
    return int(get("cuStreamCreate", _STREAM_NON_BLOCKING))


def copy(ordinal: int, to: int, source: int, length: int) -> None:
    """Between any two addresses. It waits for the bytes, and for nobody's kernel."""
    with on(ordinal):
        call("cuMemcpyAsync", to, source, length, _own_stream(ordinal))
        call("cuStreamSynchronize", _own_stream(ordinal))


def stream_handle(stream: Any) -> int:
    """Of a stream of PyTorch, CuPy or cuda.core, or a CUstream as a number."""
    if protocol := getattr(stream, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not isinstance(handle, int) or not 0 <= handle < 1 << 64:
        raise errors.InvalidArgumentError(
            f"stream is {stream!r}; give a stream of PyTorch or CuPy, or its handle"
        )
    return handle


class Event:
    """Marks the work that a stream has been given so far."""

    def __init__(self, ordinal: int) -> None:
        self._ordinal = ordinal
        with on(ordinal):
            self._handle = get("cuEventCreate", _EVENT_NO_TIMING)
        weakref.finalize(
            self, _give_back, ordinal, "cuEventDestroy_v2", self._handle
        ).atexit = False

    def record(self, stream: int) -> None:
        with on(self._ordinal):
            call("cuEventRecord", self._handle, stream)

    def done(self) -> bool:
        with beside_captures():
            result = driver().cuEventQuery(self._handle)
        if result != _NOT_READY:
            _check("cuEventQuery", result)
        return bool(result == 0)


class Allocation:
    """GPU memory of the package's own."""

    def __init__(self, ordinal: int, length: int) -> None:
        with on(ordinal):
            self.pointer: int = get("cuMemAlloc_v2", length)
        weakref.finalize(self, _give_back, ordinal, "cuMemFree_v2", self.pointer).atexit = False


def _give_back(ordinal: int, name: str, handle: int) -> None:
    if not _fork.in_child:
        # A context that has failed takes nothing back.
        with contextlib.suppress(errors.Error), on(ordinal):
            call(name, handle)
