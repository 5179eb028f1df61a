"""A gain matrix or a stack of dense layers, for a loop that needs no PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from barlease import _dtypes
from barlease._enums import Reason
from barlease.errors import InvalidArgumentError

Activation = Literal["relu", "leaky_relu", "tanh", "sigmoid", "gelu", "silu", "elu"]

_erf = np.vectorize(math.erf, otypes=[np.float32])

# They are in the order of barlease/dense_math.h.
ACTIVATIONS: dict[str | None, Callable[[Any], Any]] = {
    None: lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, x / 100),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "gelu": lambda x: x / 2 * (1 + _erf(x / math.sqrt(2))),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "elu": lambda x: np.where(x < 0, np.expm1(x), x),
}


class Layer(NamedTuple):
    weight: Any
    bias: Any
    activation: Activation | None


class Dense:
    """Each layer is `(weight, bias or None, activation or None)`, with a row for each output.

    It copies the arrays. If every weight is float16, so are the inputs and the values between
    layers. Otherwise they are float32, and sums are float32 either way.
    """

    def __init__(self, layers: Iterable[tuple[Any, Any, Activation | None]]) -> None:
        given = list(layers) if isinstance(layers, Iterable) else []
        if not given or not all(isinstance(x, tuple | list) and len(x) == 3 for x in given):
            raise InvalidArgumentError(
                "Dense takes a list of (weight, bias, activation); for one matrix, write "
                "Dense([(matrix, None, None)])"
            )
        weights = [_numbers(index, "weight", layer[0]) for index, layer in enumerate(given)]
        half = all(weight.dtype == np.float16 for weight in weights)
        self.dtype: np.dtype[Any] = np.dtype(np.float16 if half else np.float32)
        self.layers: tuple[Layer, ...] = ()
        for weight, (_, bias, activation) in zip(weights, given, strict=True):
            self.layers += (self._next_layer(weight, bias, activation),)
        self.inputs: int = self.layers[0].weight.shape[1]
        self.outputs: int = self.layers[-1].weight.shape[0]
        # NumPy has no quick product of halves.
        self._columns = [layer.weight.astype(np.float32, copy=False).T for layer in self.layers]

    def __call__(self, values: Any) -> Any:
        """The outputs as float32, for inputs along the last dimension."""
        with np.errstate(over="ignore", invalid="ignore"):
            for columns, layer in zip(self._columns, self.layers, strict=True):
                values = np.asarray(values, self.dtype).astype(np.float32, copy=False) @ columns
                if layer.bias is not None:
                    values += layer.bias
                values = ACTIVATIONS[layer.activation](values)
        return values

    def __repr__(self) -> str:
        sizes = [self.inputs, *(len(layer.weight) for layer in self.layers)]
        return f"<Dense {'-'.join(map(str, sizes))} of {self.dtype}>"

    def _next_layer(self, weight: Any, bias: Any, activation: Any) -> Layer:
        index = len(self.layers)
        columns = len(self.layers[-1].weight) if self.layers else "inputs"
        if weight.ndim != 2 or not weight.size or columns not in ("inputs", weight.shape[1]):
            raise InvalidArgumentError(
                f"the weight of layer {index} has the shape {weight.shape}; give (outputs, "
                f"{columns}), with a row for each output",
                Reason.BAD_SIZE,
            )
        if bias is not None and (bias := _numbers(index, "bias", bias)).shape != weight.shape[:1]:
            raise InvalidArgumentError(
                f"the bias of layer {index} has the shape {bias.shape}; give {weight.shape[:1]}, "
                "or None",
                Reason.BAD_SIZE,
            )
        if not isinstance(activation, str | None) or activation not in ACTIVATIONS:
            raise InvalidArgumentError(
                f"the activation of layer {index} is {activation!r}; give one of {[*ACTIVATIONS]}"
            )
        return Layer(
            _frozen(index, weight, self.dtype),
            None if bias is None else _frozen(index, bias, np.float32),
            activation,  # type: ignore[arg-type]
        )


def _numbers(index: int, what: str, values: Any) -> Any:
    try:
        array = _dtypes.to_array(values) if _dtypes.is_tensor(values) else np.asarray(values)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "fiub":
        raise InvalidArgumentError(
            f"the {what} of layer {index} is no array of real numbers; give float32 or float16"
        )
    return array


def _frozen(index: int, values: Any, dtype: Any) -> Any:
    with np.errstate(over="ignore"):
        copy = np.array(values, dtype, order="C")
    if not np.isfinite(copy).all():
        raise InvalidArgumentError(f"layer {index} has a NaN or an infinity; give finite numbers")
    copy.flags.writeable = False
    return copy
