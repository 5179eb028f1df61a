"""The type and shape of frames: as the broker spells them, and as callers give them."""

from __future__ import annotations

import ast
import math
import sys
from typing import Any

import numpy as np
from numpy.lib import format as npy

from barlease import _arguments, errors
from barlease._enums import Reason

bfloat16: np.dtype[Any] = np.dtype([("bfloat16", "<u2")])
"""NumPy has no bfloat16, so its arrays hold the bits in a field of that name."""

FrameShape = int | tuple[int, ...]


def _is_bfloat16(dtype: object) -> bool:
    """That of PyTorch, of ml_dtypes, or the word."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.") == "bfloat16"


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
        if _is_bfloat16(dtype):
            dtype = bfloat16
        elif type(dtype).__module__ == "torch":
            dtype = str(dtype).removeprefix("torch.")
        item, sizes = _arguments.layout(dtype, shape, None)
        self.what = what
        self.dtype, self.shape = item.base, sizes + item.shape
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
        if (torch := sys.modules.get("torch")) and isinstance(frame, torch.Tensor):
            frame = self._of_tensor(frame, torch)
        elif hasattr(frame, "__array__"):
            frame = np.asarray(frame)
        if isinstance(frame, np.ndarray):
            if _is_bfloat16(frame.dtype):
                frame = frame.view(bfloat16)
            self._check_type(frame.dtype)
            array = np.asarray(frame, order="C")
        else:
            array = self._of_values(frame)
        shorter = self.variable_length and array.ndim and array.shape[0] < self.shape[0]
        if array.shape[bool(shorter) :] != self.shape[bool(shorter) :]:
            raise errors.InvalidArgumentError(
                f"the frame has the shape {array.shape}; give one of "
                f"{'at most ' if self.variable_length else ''}{self.shape}",
                Reason.BAD_SIZE,
            )
        return array

    def _check_type(self, dtype: np.dtype[Any]) -> None:
        if dtype != self.dtype:
            raise errors.InvalidArgumentError(
                f"the frame is of {dtype}, and the {self.what} of {self.dtype}; convert it with "
                "astype"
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
                f"the frame is no array of {self.dtype} ({error}); give one, or bytes"
            ) from None
        return array

    def _of_tensor(self, tensor: Any, torch: Any) -> Any:
        if tensor.device.type != "cpu":
            raise errors.InvalidArgumentError(
                f"the frame is on {tensor.device}; give tensor.cpu(), or copy it into a slot from "
                "a stream's reserve(gpu=True)"
            )
        if _is_bfloat16(tensor.dtype):
            return tensor.detach().view(torch.int16).numpy().view(bfloat16)
        return tensor.detach().numpy()
