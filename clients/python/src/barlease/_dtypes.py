"""The types of elements as callers spell them, and PyTorch's tensors as NumPy's arrays.

PyTorch is never imported here. Whoever passes one of its objects has imported it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from barlease.errors import InvalidArgumentError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    class Tensor(Protocol):
        def data_ptr(self) -> int: ...

    class TorchDType(Protocol):
        @property
        def is_floating_point(self) -> bool: ...

    DType = DTypeLike | TorchDType

bfloat16: np.dtype[Any] = np.dtype([("bfloat16", "<u2")])
"""NumPy has no bfloat16, so its arrays hold the bits in a field of that name."""
complex_int8: np.dtype[Any] = np.dtype([("i", "i1"), ("q", "i1")])
complex_int16: np.dtype[Any] = np.dtype([("i", "<i2"), ("q", "<i2")])

_NAMED = {"bfloat16": bfloat16, "complex_int8": complex_int8, "complex_int16": complex_int16}
_OF_TORCH = {"torch.bfloat16": bfloat16} | {
    f"torch.{dtype}": dtype for dtype in map(np.dtype, "?bhilBHILefdFD")
}


def parse(dtype: Any) -> np.dtype[Any]:
    """Raises as `np.dtype` does for a spelling that nobody knows."""
    if isinstance(dtype, str) and dtype in _NAMED:
        return _NAMED[dtype]
    if type(dtype).__module__ != "torch":
        return np.dtype(dtype)  # type: ignore[no-any-return, unused-ignore]
    if str(dtype) not in _OF_TORCH:
        raise InvalidArgumentError(
            f"{dtype} is not supported; convert to a type that NumPy has or to bfloat16, or pass "
            "the bits as torch.uint8"
        )
    return _OF_TORCH[str(dtype)]


def stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same type, but with the bfloat16 of ml_dtypes replaced, since a reader may lack that."""
    return bfloat16 if dtype.type.__name__ == "bfloat16" else dtype


def name(dtype: np.dtype[Any]) -> str:
    return next((word for word, named in _NAMED.items() if named == dtype), str(dtype))


def half_of_pair(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The integer type, if `dtype` is two fields of it with no gap, whatever their names are."""
    if dtype.names and len(dtype.names) == 2 and (half := dtype[0]).kind in "iu":
        return half if dtype == np.dtype([(field, half) for field in dtype.names]) else None
    return None


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def of_tensor(tensor: Any) -> np.dtype[Any]:
    """The tensor's type. Raises unless the tensor is an array of plain data."""
    if tensor.is_meta or tensor.is_nested or str(tensor.layout) != "torch.strided":
        raise InvalidArgumentError("the tensor is sparse, nested or has no data; give a dense one")
    return parse(tensor.dtype)


def resolved(tensor: Any) -> Any:
    """A tensor on the same device whose bytes are the values in C order. It may be a copy."""
    return tensor.detach().resolve_conj().resolve_neg().contiguous()


def to_array(tensor: Any) -> Any:
    """The values in C order, which are copied only if they do not lie so in host memory.

    PyTorch copies from a GPU on its current stream, and waits for that stream alone.
    """
    dtype = of_tensor(tensor)
    values = resolved(tensor.detach().cpu())
    if dtype == bfloat16:
        values = values.view(sys.modules["torch"].int16)
    return values.numpy().view(dtype)


def fill(tensor: Any, read_into: Callable[[Any], None]) -> None:
    """Gives the tensor the values that `read_into` puts into an array of its type and shape."""
    of_tensor(tensor)
    if tensor.is_cpu and tensor.is_contiguous() and not (tensor.is_conj() or tensor.is_neg()):
        read_into(to_array(tensor))
    else:
        staged = tensor.new_empty(tensor.shape, device="cpu")
        read_into(to_array(staged))
        tensor.detach().copy_(staged)
