"""A loop's model as it runs the ordinary way, and the check of any other way against that."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from barlease import _arguments, _dtypes, _native, errors
from barlease._enums import Reason
from barlease._frames import Frames
from barlease.dense import ACTIVATIONS, Dense

_TRIED_FRAMES = 6
# How far two ways may differ, as a part of the largest value, by the bits of a type's mantissa.
_TOLERANCES = {7: 5e-2, 10: 2e-2}
_DENSE_TYPES = ("int8", "uint8", "int16", "uint16", "int32", "float16", "float32", "float64")


@dataclasses.dataclass(frozen=True)
class Scaling:
    """How a model meets the types of its streams. What is None was not asked for."""

    input_scale: float | None
    output_dtype: np.dtype[Any] | None
    output_scale: float | None
    limits: tuple[float, float] | None

    @classmethod
    def of(cls, input_scale: Any, output_dtype: Any, output_scale: Any, limits: Any) -> Scaling:
        for name, scale in ("input_scale", input_scale), ("output_scale", output_scale):
            if scale is not None and not (
                isinstance(scale, numbers.Real) and abs(float(scale)) < 1e38
            ):
                raise errors.InvalidArgumentError(
                    f"{name} is {scale!r}; give one finite number, and put each channel's own "
                    "scale into the model"
                )
        if limits is not None:
            pair = tuple(limits) if isinstance(limits, Sequence | np.ndarray) else ()
            if [isinstance(x, numbers.Real) for x in pair] != [True] * 2 or not pair[0] <= pair[1]:
                raise errors.InvalidArgumentError(
                    f"limits is {limits!r}; give (lowest, highest), as two numbers for all "
                    "channels with the lower first. Either can be math.inf"
                )
            limits = float(pair[0]), float(pair[1])
        if output_dtype is not None:
            output_dtype = _dtypes.stored(_arguments.layout(output_dtype, (), None)[0])
            if _dtypes.name(output_dtype) not in (*_DENSE_TYPES, "bfloat16"):
                raise errors.InvalidArgumentError(
                    f"output_dtype is {_dtypes.name(output_dtype)}; give one of "
                    f"{', '.join(_DENSE_TYPES)} or bfloat16, or let the model return that type"
                )
        scales = [None if x is None else float(x) for x in (input_scale, output_scale)]
        return cls(scales[0], output_dtype, scales[1], limits)

    @property
    def changes_output(self) -> bool:
        return any(x is not None for x in (self.output_dtype, self.output_scale, self.limits))

    @property
    def scales(self) -> tuple[float, float]:
        first, second = (1.0 if x is None else x for x in (self.input_scale, self.output_scale))
        return first, second

    def check_fits_half(self, frames: Frames) -> None:
        """One infinity among a layer's inputs would spoil all of its outputs."""
        dtype = _dtypes.half_of_pair(frames.dtype) or frames.dtype
        if dtype.kind in "iu" and np.iinfo(dtype).max * abs(self.scales[0]) > 65504:
            raise errors.InvalidArgumentError(
                f"samples of {dtype} can be too large for float16; give a smaller input_scale, or "
                "use float32"
            )

    def limits_for(self, dtype: np.dtype[Any]) -> tuple[float, float]:
        lowest, highest = self.limits or (-math.inf, math.inf)
        if dtype == np.float16:
            return max(lowest, -65504), min(highest, 65504)
        if dtype.kind not in "iu":
            return lowest, highest
        # No rounding may take an answer past a limit.
        whole = np.iinfo(dtype)
        ends = math.ceil(max(lowest, whole.min)), math.floor(min(highest, whole.max))
        if ends[0] > ends[1]:
            raise errors.InvalidArgumentError(f"no {dtype} is within the limits {self.limits}")
        return ends


@dataclasses.dataclass(frozen=True)
class Expected:
    """The ordinary answers to the tried frames, and how far another way's may be from them."""

    answers: list[Any]
    slack: float

    @classmethod
    def of(cls, answers: list[Any], largest: float, mantissa_bits: int, rounded: bool) -> Expected:
        return cls(answers, _TOLERANCES.get(mantissa_bits, 1e-3) * largest + rounded)

    def difference(self, answers: Iterable[Any]) -> float:
        """The greatest difference if that is more than the slack, or else 0."""
        got, wanted = (
            as_numbers(np.stack([x.ravel() for x in each])) for each in (answers, self.answers)
        )
        with np.errstate(invalid="ignore"):
            same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
            most = float(np.where(same, 0, np.nan_to_num(abs(got - wanted), nan=math.inf)).max())
        return most if most > self.slack else 0


class Model(Protocol):
    """It has been run on the tried frames, and has its first state again."""

    answers: Frames
    expected: Expected
    state: Any

    def step(self, frame: Any) -> Any:
        """Answers one frame, and moves the state on."""


def as_numbers(array: Any) -> Any:
    if array.dtype == _dtypes.bfloat16:
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def largest_in(arrays: Sequence[Any]) -> float:
    return max(float(np.nan_to_num(abs(as_numbers(x)), posinf=0).max()) for x in arrays)


def tried_frames(frames: Frames) -> list[Any]:
    """Frames of small numbers, which are the same at every start."""
    random = np.random.default_rng(0)

    def made(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
        if dtype == _dtypes.bfloat16:
            return (made(np.dtype("f4"), shape).view("u4") >> 16).astype("u2").view(dtype)
        if dtype.kind in "iub":
            least, most = {"i": (-100, 100), "u": (0, 200), "b": (0, 2)}[dtype.kind]
            return random.integers(least, most, shape).astype(dtype)
        if half := _dtypes.half_of_pair(dtype):
            return made(half, (*shape, 2)).view(dtype)[..., 0]
        if dtype.kind not in "fc":
            raise errors.UnsupportedError(f"a model cannot take frames of {dtype}; give numbers")
        return random.standard_normal(shape).astype(dtype)

    all_frames = made(frames.dtype, (_TRIED_FRAMES, *frames.shape))
    return [all_frames[i, ...] for i in range(_TRIED_FRAMES)]


class DenseModel:
    """Dense layers between two streams. `answers` is given if they stand for another model."""

    state = None

    def __init__(
        self, dense: Dense, frames: Frames, scaling: Scaling, answers: Frames | None = None
    ) -> None:
        dtype = dense.dtype if scaling.output_dtype is None else scaling.output_dtype
        self.answers = answers or Frames("stream", dtype, dense.outputs)
        # Each I/Q pair is two inputs.
        self._input_dtype = _dtypes.half_of_pair(frames.dtype) or frames.dtype
        for each in self._input_dtype, self.answers.dtype:
            if str(each) not in _DENSE_TYPES:
                raise errors.UnsupportedError(
                    f"dense layers cannot take or give frames of {_dtypes.name(each)}; use one of "
                    f"{', '.join(_DENSE_TYPES)}"
                )
        if (values := frames.bytes // self._input_dtype.itemsize) != dense.inputs:
            transposed = len(dense.layers[0].weight) == values
            raise errors.InvalidArgumentError(
                f"the model takes {dense.inputs} values, and the input's frames have {values}; "
                f"give a first weight with {values} columns{', as by .T' if transposed else ''}",
                Reason.BAD_SIZE,
            )
        if dense.dtype == np.float16:
            scaling.check_fits_half(frames)
        self._dense = dense
        self.shapes = [(x.weight.dtype, x.weight.shape, x.activation) for x in dense.layers]
        self._scales = scaling.scales
        self._limits = scaling.limits_for(self.answers.dtype)
        values = self._unlimited(np.stack(tried_frames(frames)))
        bits = 10 if np.float16 in (dense.dtype, self.answers.dtype) else 23
        rounded = self.answers.dtype.kind in "iu"
        self.expected = Expected.of(
            list(self._limited(values)), largest_in([values]), bits, rounded
        )

    def step(self, frame: Any) -> Any:
        return self._limited(self._unlimited(frame)).reshape(self.answers.shape)

    def fused(self) -> _native.FusedModel:
        layers = [
            (x.shape[1], x.shape[0], x, b"" if bias is None else bias, [*ACTIVATIONS].index(name))
            for x, bias, name in self._dense.layers
        ]
        types = str(self._input_dtype), str(self.answers.dtype)
        half = self._dense.dtype == np.float16
        return _native.FusedModel(layers, half, *types, (*self._scales, *self._limits))

    def _unlimited(self, frames: Any) -> Any:
        inputs = frames.reshape(-1).view(self._input_dtype).reshape(-1, self._dense.inputs)
        with np.errstate(over="ignore", invalid="ignore"):
            return self._dense(inputs.astype(np.float32) * self._scales[0]) * self._scales[1]

    def _limited(self, values: Any) -> Any:
        if self.answers.dtype.kind in "iu":
            values = np.rint(np.nan_to_num(values.astype(np.float64)))
        with np.errstate(over="ignore"):
            return np.clip(values, *self._limits).astype(self.answers.dtype)
