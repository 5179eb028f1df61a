"""Arrays in GPU memory, for PyTorch, CuPy and whatever else takes DLPack."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from barlease import _dtypes, _native, errors

if TYPE_CHECKING:
    from barlease._holding import Holding

DLPACK_CPU = 1
DLPACK_CUDA = 2
# DLPack's type code for each of NumPy's kinds, and for bfloat16.
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DLPACK_BFLOAT = 4
# The CPU's own stores are faster than a copy by the GPU up to this length.
LONGEST_BY_CPU = 128 << 10


def _as_numbers(
    dtype: np.dtype[Any], shape: tuple[int, ...]
) -> tuple[int, np.dtype[Any], tuple[int, ...]]:
    """DLPack's code, the type and the shape with which a framework sees such an array."""
    if _dtypes.stored(dtype) == _dtypes.bfloat16:
        return _DLPACK_BFLOAT, _dtypes.bfloat16, shape
    if (half := _dtypes.half_of_pair(dtype)) is not None:
        dtype, shape = half, (*shape, 2)
    foreign = not dtype.isnative or dtype.type.__module__ != "numpy"
    if dtype.kind not in _DLPACK_CODES or dtype.char in "gG" or foreign:
        raise errors.InvalidArgumentError(
            f"a GPU array or a tensor cannot have the dtype {dtype}; give a plain number type, or "
            "a pair of integers"
        )
    return _DLPACK_CODES[dtype.kind], dtype, shape


def export(
    pointer: int,
    ordinal: int | None,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    owner: object,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Serves `__dlpack__` for an array on that GPU, or with no ordinal in host memory.

    No work of ours is ever queued on the array, so `stream` has nothing to wait for.
    """
    device = (DLPACK_CPU, 0) if ordinal is None else (DLPACK_CUDA, ordinal)
    if copy or (dl_device is not None and tuple(dl_device) != device):
        raise BufferError("the array is shared as it is, where it lies; copy it afterwards")
    code, dtype, shape = _as_numbers(dtype, shape)
    exporter = _native.dlpack_exporter(pointer, ordinal, code, 8 * dtype.itemsize, shape, owner)
    return exporter.__dlpack__(max_version=max_version)


class GpuArray:
    """Leased bytes as a C-ordered array for kernels. It computes nothing itself.

    `torch.from_dlpack`, `cupy.from_dlpack` and `cupy.asarray` take it with no copy. It and each
    array made from it keep the lease alive. It is always writable, whatever the lease's access.
    An array of integer pairs has the integers' type, and a last dimension of 2.
    """

    def __init__(
        self,
        pointer: int,
        ordinal: int,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        owner: object,
    ) -> None:
        _, dtype, shape = _as_numbers(dtype, shape)
        if pointer % dtype.itemsize:
            raise errors.InvalidArgumentError(
                f"a kernel would fault on {_dtypes.name(dtype)} at an address that is no "
                f"multiple of {dtype.itemsize}; move the lease or the array"
            )
        self.pointer = pointer
        self.ordinal = ordinal
        self.dtype = dtype
        self.shape = shape
        self._owner = owner

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.pointer if self.nbytes else 0, False),
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.ordinal

    def __dlpack__(self, **options: Any) -> Any:
        return export(self.pointer, self.ordinal, self.dtype, self.shape, self, **options)

    def __array__(self, *_: object, **__: object) -> Any:
        raise TypeError("a GpuArray is for kernels; for NumPy use the lease's array or read")

    def __repr__(self) -> str:
        name = _dtypes.name(self.dtype)
        return f"<GpuArray {name} {self.shape} at {self.pointer:#x} on GPU {self.ordinal}>"


def is_for_gpu_copy(data: Any, gpu: _native.GpuView | None) -> bool:
    """Whether `data` is a long tensor on the GPU of that view."""
    if gpu is None or not _dtypes.is_tensor(data) or not data.is_cuda:
        return False
    length = _dtypes.of_tensor(data).itemsize * data.numel()
    return bool(length > LONGEST_BY_CPU and data.device.index == gpu.ordinal)


def copy_on_gpu(holding: Holding, offset: int, tensor: Any) -> None:
    """Copies such a tensor into a checked range on PyTorch's current stream, and waits for that."""
    torch = sys.modules["torch"]
    source = _dtypes.resolved(tensor).view(-1).view(torch.uint8)
    stream = torch.cuda.current_stream(tensor.device)
    # The lock keeps the view mapped. The caller's work may take long, so it is awaited first.
    stream.synchronize()
    with holding.lock:
        holding.check_active()
        if (gpu := holding.gpu) is None:
            raise errors.ConflictError("the lease's GPU view was unmapped meanwhile; start again")
        target = GpuArray(gpu.pointer + offset, gpu.ordinal, np.dtype("u1"), (len(source),), gpu)
        # Only if Ctrl-C leaves the copy queued must the unmapping wait for the whole GPU.
        shared, holding.gpu_shared = holding.gpu_shared, True
        try:
            torch.from_dlpack(target).copy_(source)
        finally:
            stream.synchronize()
            holding.gpu_shared = shared
