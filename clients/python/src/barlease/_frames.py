"""The type and shape of frames: as the broker spells them, and as callers give them."""

from __future__ import annotations

import ast
import math
from typing import Any

import numpy as np
from numpy.lib import format as npy

from barlease import _arguments, _dtypes, errors
from barlease._enums import Reason

bfloat16 = _dtypes.bfloat16

FrameShape = int | tuple[int, ...]


def _of_objects(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same fields, each of which keeps what it is given."""
    if dtype.names is None:
        return np.dtype(object)
    return np.dtype(
        [(name, _of_objects(dtype[name].base), dtype[name].shape) for name in dtype.names]
    )


def _differs(array: Any, given: Any) -> bool:
    """Whether `array` has lost more of `given` than a float's last digits."""
    if array.dtype.names is not None:
        return any(_differs(array[name], given[name]) for name in array.dtype.names)
    if array.dtype.kind in "SU":
        return bool(np.any(array != given.astype(array.dtype.kind)))
    if array.dtype.kind in "iu":
        return bool(np.any(array != given))
    return any(value is None for value in given.flat)


class Frames:
    """`what` is the errors' word for what carries them."""

    def __init__(
        self, what: str, dtype: Any, shape: FrameShape, variable_length: bool = False
    ) -> None:
        item, self.shape = _arguments.layout(dtype, shape, None)
        self.what = what
        self.dtype = _dtypes.stored(item)
        self._half = _dtypes.half_of_pair(self.dtype)
        self.variable_length = variable_length
        self.bytes = self.dtype.itemsize * math.prod(self.shape)
        # Zero if all frames have the same length.
        self.row_bytes = self.bytes // self.shape[0] if variable_length else 0

    @classmethod
    def of_stream(cls, element_type: str, shape: tuple[int, ...], variable_length: bool) -> Frames:
        dtype: Any = element_type
        if element_type.startswith("["):
            fields = ast.literal_eval(element_type)
            dtype = npy.descr_to_dtype(fields)  # type: ignore[no-untyped-call, unused-ignore]
        return cls("stream", dtype, shape, variable_length)

    @property
    def element_type(self) -> str:
        """Raises ValueError for fields that overlap or are out of order."""
        return repr(self.dtype.descr) if self.dtype.names else self.dtype.str

    def convert(self, frame: Any) -> Any:
        """`frame` as bytes in one piece. The native side checks their number."""
        if (
            type(frame) is np.ndarray
            and frame.dtype == self.dtype
            and frame.shape == self.shape
            and frame.flags.c_contiguous
        ):
            return frame
        if isinstance(frame, bytes | bytearray | memoryview):
            if (
                isinstance(frame, memoryview)
                and len(code := frame.format.lstrip("@=<>!")) == 1
                and code not in "Bbc"
            ):
                self._check_type(np.asarray(frame).dtype)
            return _arguments.flat_bytes(frame)
        if _dtypes.is_tensor(frame):
            array = _dtypes.to_array(frame)
        elif hasattr(frame, "__array__"):
            array = np.asarray(frame, order="C")
        else:
            array = self._of_values(frame)
        shape = self.check(array.dtype, array.shape)
        return array if array.dtype == self.dtype else array.view(self.dtype).reshape(shape)

    def check(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> tuple[int, ...]:
        """Raises unless such an array is a frame. Returns its shape, counting a pair as one."""
        self._check_type(dtype)
        wanted = self.shape if _dtypes.stored(dtype) == self.dtype else (*self.shape, 2)
        shorter = bool(self.variable_length and shape and shape[0] < wanted[0])
        if shape[shorter:] != wanted[shorter:]:
            raise errors.InvalidArgumentError(
                f"the frame has the shape {shape}; give one of "
                f"{'at most ' if self.variable_length else ''}{wanted}",
                Reason.BAD_SIZE,
            )
        return shape[: len(self.shape)]

    def _check_type(self, dtype: np.dtype[Any]) -> None:
        if _dtypes.stored(dtype) != self.dtype and (self._half is None or dtype != self._half):
            pairs = "" if self._half is None else f", or give {self._half} with a last size of 2"
            raise errors.InvalidArgumentError(
                f"the frame is of {_dtypes.name(dtype)}, and the {self.what} of "
                f"{_dtypes.name(self.dtype)}; convert it with astype or a tensor's to{pairs}"
            )

    def _of_values(self, values: Any) -> Any:
        try:
            if self.dtype == bfloat16:
                raise ValueError("NumPy cannot convert to that")
            with np.errstate(over="raise"):
                array = np.asarray(values, self.dtype, order="C")
            if _differs(array, np.asarray(values, _of_objects(self.dtype))):
                raise ValueError("a value would change")
        except (TypeError, ValueError, ArithmeticError) as error:
            raise errors.InvalidArgumentError(
                f"the frame is no array of {_dtypes.name(self.dtype)} ({error}); give one, or bytes"
            ) from None
        return array
