"""Arrays in GPU memory, for PyTorch, CuPy and whatever else takes DLPack."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from barlease import _native, errors
from barlease._frames import bfloat16

DLPACK_CPU = 1
DLPACK_CUDA = 2
# DLPack's type code for each of NumPy's kinds, and for bfloat16.
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DLPACK_BFLOAT = 4


def _dlpack_code(dtype: np.dtype[Any]) -> int:
    if dtype == bfloat16:
        return _DLPACK_BFLOAT
    if dtype.kind not in _DLPACK_CODES or not dtype.isnative or dtype.char in "gG":
        raise errors.InvalidArgumentError(
            f"a GPU array or a tensor cannot have the dtype {dtype}; give a plain number type"
        )
    return _DLPACK_CODES[dtype.kind]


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
    exporter = _native.dlpack_exporter(
        pointer, ordinal, _dlpack_code(dtype), 8 * dtype.itemsize, shape, owner
    )
    return exporter.__dlpack__(max_version=max_version)


class GpuArray:
    """Leased bytes as a C-ordered array for kernels. It computes nothing itself.

    `torch.from_dlpack`, `cupy.from_dlpack` and `cupy.asarray` take it with no copy. It and each
    array made from it keep the lease alive. It is always writable, whatever the lease's access.
    """

    def __init__(
        self,
        pointer: int,
        ordinal: int,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
        owner: object,
    ) -> None:
        _dlpack_code(dtype)
        if pointer % dtype.itemsize:
            raise errors.InvalidArgumentError(
                f"a kernel would fault on {dtype} at an address that is no multiple of "
                f"{dtype.itemsize}; move the lease or the array"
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
        return f"<GpuArray {self.dtype} {self.shape} at {self.pointer:#x} on GPU {self.ordinal}>"
