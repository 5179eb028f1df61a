"""Checks of what callers pass, so that a mistake is named here and not inside protobuf."""

from __future__ import annotations

import contextlib
import inspect
import math
import operator
import re
from collections.abc import Collection
from datetime import timedelta
from fractions import Fraction
from typing import Any

import numpy as np

from barlease import _dtypes
from barlease._enums import Reason
from barlease.errors import InvalidArgumentError
from barlease.types import Seconds, Size

YEAR = 365 * 24 * 3600.0

_SIZE = re.compile(r"(\d+)\s*b?|0x([0-9a-f]+)|(\d+\.?\d*|\.\d+)\s*([kmgtp])(?:i?b?)", re.ASCII)


def whole(name: str, value: object, bits: int = 64) -> int:
    try:
        number = -1 if isinstance(value, bool) else operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        number = -1
    if not 0 <= number < 1 << bits:
        raise InvalidArgumentError(f"{name} is {value!r}; give a whole number from 0 to 2^{bits}-1")
    return number


def size(name: str, value: Size) -> int:
    """Units are powers of 1024, as they are to the barlease command."""
    if not isinstance(value, str):
        return whole(name, value)
    if len(value) < 64 and (match := _SIZE.fullmatch(value.strip().lower())):
        plain, hexadecimal, number, unit = match.groups()
        if unit:
            exact = Fraction(number) * 1024 ** ("kmgtp".index(unit) + 1)
        else:
            exact = Fraction(int(plain) if plain else int(hexadecimal, 16))
        if exact.denominator == 1 and exact < 1 << 64:
            return int(exact)
    raise InvalidArgumentError(
        f'{name} is {value!r}, which is no whole number of bytes; write it like 4096, "0x1000", '
        '"64K" or "2MiB"',
        Reason.BAD_SIZE,
    )


def seconds(name: str, value: Seconds) -> float:
    """Infinity is allowed."""
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if (
        isinstance(number, bool)
        or not isinstance(number, int | float | np.number)
        or not number >= 0
    ):
        raise InvalidArgumentError(f"{name} is {value!r}; give seconds from 0 up, or a timedelta")
    return float(number)


def timeout(value: Seconds | None) -> float:
    if value is None:
        return math.inf
    # A loop gives one with each frame, so the usual case is quick.
    if (type(value) is int or type(value) is float) and value >= 0:
        return value
    return seconds("timeout", value)


def stream(value: Any) -> int:
    """The handle of a stream of PyTorch, CuPy or cuda.core, or a CUstream as a number."""
    if protocol := getattr(value, "__cuda_stream__", None):
        return int((protocol() if callable(protocol) else protocol)[1])
    handle = getattr(value, "cuda_stream", getattr(value, "ptr", value))
    if isinstance(handle, bool) or not isinstance(handle, int) or not 0 <= handle < 1 << 64:
        raise InvalidArgumentError(
            f"stream is {value!r}; give a stream of PyTorch or CuPy, or its handle"
        )
    return handle


def callback(name: str, value: Any) -> None:
    """A function of one argument. A wrong one would fail only when it is needed."""
    try:
        # Some built-in functions have no signature.
        with contextlib.suppress(ValueError):
            inspect.signature(value).bind(None)
    except TypeError:
        raise InvalidArgumentError(
            f"{name} is {value!r}; give a function that takes one argument, like `lambda info: ...`"
        ) from None


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidArgumentError(f"{name} is {value!r}; give {' or '.join(map(repr, choices))}")
    return value


def text(name: str, value: object) -> str:
    """Printable ASCII, which is all that a name can be; the broker judges the rest."""
    if not isinstance(value, str):
        raise InvalidArgumentError(f"{name} is {value!r}; give a string")
    return value[:160].encode("unicode_escape").decode()[:160]


def layout(
    dtype: Any, shape: Any, room: int | None, fit: bool = True
) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """An array's type and shape in `room` bytes, which a shape of None, or with a -1, fills."""
    try:
        item = _dtypes.parse(dtype)
        given = (-1,) if shape is None else tuple(shape) if np.iterable(shape) else (shape,)
        sizes = [operator.index(n) for n in given]
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(
            f"{dtype!r} and {shape!r} are no NumPy dtype and shape ({error}); write them like "
            '"int16" and (96, 64)'
        ) from None
    if item.hasobject or item.itemsize == 0:
        raise InvalidArgumentError(f"the dtype {item} is no plain data; give one of a fixed size")
    known = item.itemsize * math.prod(n for n in sizes if n != -1)
    if room is not None and sizes.count(-1) == 1 and known > 0:
        if room % known:
            raise InvalidArgumentError(
                f"{room} bytes are no whole number of {known}-byte items; give all sizes",
                Reason.BAD_SIZE,
            )
        sizes[sizes.index(-1)] = room // known
    if any(n < 0 for n in sizes):
        raise InvalidArgumentError(f"the shape is {shape!r}; give sizes from 0 up", Reason.BAD_SIZE)
    if fit and room is not None and (needed := item.itemsize * math.prod(sizes)) > room:
        raise past_end(0, needed, room)
    return item.base, (*sizes, *item.shape)


def past_end(offset: int, length: int, room: int) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"{length} bytes at offset {offset} do not fit in {room}; lease a longer range",
        Reason.RANGE_PAST_END,
        11,
    )


def flat_bytes(data: Any, writable: bool = False) -> memoryview:
    """`data` as one run of bytes, in C order. One that is only read is copied if need be."""
    try:
        view = memoryview(data)
    except (TypeError, ValueError):
        if _dtypes.is_tensor(data) and not writable:
            return flat_bytes(_dtypes.to_array(data))
        if isinstance(data, np.ndarray) and not data.dtype.hasobject:
            # A memoryview has no format for times, or for the types of ml_dtypes.
            return flat_bytes(data.view(f"V{data.itemsize}"), writable)
        raise InvalidArgumentError(
            f"a {type(data).__name__} has no bytes to copy; give bytes, a NumPy array or a "
            "PyTorch tensor"
        ) from None
    if view.format != "B" and "O" in re.sub(":[^:]*:", "", view.format):
        raise InvalidArgumentError("the array holds Python objects; give one of plain data")
    if writable and (view.readonly or not view.c_contiguous):
        raise InvalidArgumentError("the target is read-only or has gaps; give a contiguous array")
    if view.c_contiguous and view.nbytes:
        return view.cast("B")
    return memoryview(bytearray(view.tobytes()))
