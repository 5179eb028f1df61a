"""Brings a buffer into this process's CUDA."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from barlease import _cuda, errors
from barlease._pages import Pages
from barlease.v1 import descriptors_pb2 as descriptors

_READ_WRITE = 3
_REGISTER_PORTABLE_AND_MAPPED = 3


def _checked(ordinal: int) -> int:
    if ordinal >= (count := _cuda.get("cuDeviceGetCount")):
        raise errors.InvalidArgumentError(
            f"gpu_ordinal is {ordinal}, and this process sees {count} GPUs; give one from 0 up, "
            "or none"
        )
    return ordinal


def _user_of(uuid: str, wanted: int | None) -> int:
    """The GPU whose kernels are to use memory of the GPU `uuid`."""
    uuids = [_cuda.uuid_of(ordinal) for ordinal in range(_cuda.get("cuDeviceGetCount"))]
    if uuid not in uuids:
        raise errors.UnsupportedError(
            f"the buffer is on {uuid}, which is not among the {len(uuids)} GPUs that this process "
            "sees; add it to CUDA_VISIBLE_DEVICES, or, as a process under MPS sees only its "
            "service's GPU, call join_mps for this one first"
        )
    owner = uuids.index(uuid)
    user = owner if wanted is None else _checked(wanted)
    if user != owner and not _cuda.get("cuDeviceCanAccessPeer", user, owner):
        raise errors.UnsupportedError(
            f"CUDA reports no peer access from GPU {user} to GPU {owner}, which has the buffer; "
            "see `nvidia-smi topo -p2p r`, or put the buffer on host, which every GPU reaches"
        )
    return user


class GpuMapping:
    """A GPU view. `pointer` is the lease's first byte, for the kernels of the GPU `ordinal`."""

    def __init__(
        self, answer: descriptors.RedeemTicketResponse, fd: int, wanted: int | None
    ) -> None:
        # Whether anyone but this package may have queued work on it.
        self.shared = False
        # What takes it apart, the first step last.
        self._undo: list[Callable[[], object]] = []
        if answer.HasField("cuda_allocation"):
            self.ordinal = _user_of(answer.cuda_allocation.gpu_uuid, wanted)
        else:
            self.ordinal = _checked(wanted or 0)
        with contextlib.ExitStack() as on_failure, _cuda.on(self.ordinal):
            on_failure.callback(self.unmap)
            if answer.HasField("cuda_allocation"):
                self.pointer = self._import(answer.cuda_allocation, fd)
            else:
                self.pointer = self._register(answer.window, fd)
            on_failure.pop_all()

    def unmap(self) -> bool:
        """False if CUDA refused, and so kernels may still reach the memory."""
        try:
            with _cuda.on(self.ordinal):
                if self.shared:
                    # A framework drops an array while its kernels are still queued.
                    _cuda.wait_for_queued_work()
                while self._undo:
                    self._undo[-1]()
                    self._undo.pop()
        except errors.Error:
            _stuck.append(self)
            return False
        return True

    def under_mps(self) -> bool | None:
        """None for a driver that is too old to say."""
        try:
            return bool(_cuda.get("cuDeviceGetAttribute", _cuda.ATTRIBUTE_MPS, self.ordinal))
        except errors.Error:
            return None

    def _undo_with(self, name: str, *arguments: object) -> None:
        self._undo.append(lambda: _cuda.call(name, *arguments))

    def _import(self, allocation: descriptors.CudaAllocation, fd: int) -> int:
        size = allocation.size_bytes
        handle = _cuda.get("cuMemImportFromShareableHandle", fd, _cuda.POSIX_DESCRIPTOR)
        self._undo_with("cuMemRelease", handle)
        start: int = _cuda.get("cuMemAddressReserve", size, 0, 0, 0)
        self._undo_with("cuMemAddressFree", start, size)
        _cuda.call("cuMemMap", start, size, 0, handle, 0)
        self._undo_with("cuMemUnmap", start, size)
        access = _cuda.Access(_cuda.LOCATION_DEVICE, self.ordinal, _READ_WRITE)
        _cuda.call("cuMemSetAccess", start, size, access, 1)
        return start + allocation.lease_offset

    def _register(self, window: descriptors.WindowMapping, fd: int) -> int:
        pages = Pages(fd, window.mmap_offset, window.mmap_length, window.writable)
        self._undo.append(pages.replace_with_zeros)
        _cuda.call(
            "cuMemHostRegister_v2", pages.address, pages.length, _REGISTER_PORTABLE_AND_MAPPED
        )
        self._undo_with("cuMemHostUnregister", pages.address)
        start: int = _cuda.get("cuMemHostGetDevicePointer_v2", pages.address, 0)
        return start + window.lease_offset


# Their memory stays mapped, and so their ranges quarantined, until the process exits.
_stuck: list[GpuMapping] = []
