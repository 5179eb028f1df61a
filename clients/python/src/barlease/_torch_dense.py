"""Recognises a stack of dense layers in a PyTorch model, by the calls that it makes for a frame."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from barlease import errors
from barlease._models import DenseModel, Scaling, tried_frames
from barlease._torch_model import TorchModel
from barlease.dense import ACTIVATIONS, Dense

# These leave a frame's values as they are, and in their order.
_RESHAPING = ("flatten", "reshape", "view", "squeeze", "unsqueeze", "dropout")
# These only ask about a tensor's shape or type.
_ASKING = ("__get__", "dim", "size", "numel")
# A call counts only if its options have these values, or are one of the next two.
_USUAL = {"negative_slope": 0.01, "approximate": "none", "alpha": 1.0, "training": False}
_HARMLESS = ("inplace", "p")


class _Recorder(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """It sees the calls of its own thread alone. `last` is None once one of them does not fit."""

    def __init__(self, frame: Any) -> None:
        super().__init__()
        self.layers: list[Any] = []
        self.last = frame

    def __torch_function__(
        self, call: Any, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        result = call(*arguments, **(options or {}))
        name = getattr(call, "__name__", "")
        if name not in _ASKING or torch.is_tensor(result):
            follows = arguments and arguments[0] is self.last and self.last is not None
            fits = follows and self._add(name, arguments[1:], options or {}, result)
            self.last = result if fits else None
        return result

    def _add(self, name: str, more: Any, options: dict[str, Any], result: Any) -> bool:
        if name == "linear" and not options:
            weight, bias = (*more, None)[:2]
            self.layers.append([weight, bias, None])
            # Neither may be the frame or one of the values before, as those change.
            return all(isinstance(x, torch.nn.Parameter | None) for x in (weight, bias))
        if not all(key in _HARMLESS or _USUAL.get(key) == value for key, value in options.items()):
            return False
        if name in _RESHAPING:
            return bool(result.dtype == self.last.dtype)
        if more or name not in ACTIVATIONS or not self.layers or self.layers[-1][2]:
            return False
        self.layers[-1][2] = name
        return True


def as_dense(model: TorchModel, scaling: Scaling) -> DenseModel | None:
    """None unless the model is such a stack, and the fused way can take its frames."""
    frame = model.scaled_input(model.tensor_of(tried_frames(model.frames)[0]))
    with torch.no_grad(), _Recorder(frame) as recorder:
        output = model.model(frame)
    types = {weight.dtype for weight, _, _ in recorder.layers}
    if output is not recorder.last or types not in ({torch.float32}, {torch.float16}):
        return None
    try:
        dense = DenseModel(Dense(recorder.layers), model.frames, scaling, model.answers)
    except errors.Error:
        return None
    same_size = math.prod(model.answers.shape) == len(recorder.layers[-1][0])
    return dense if same_size and not model.expected.difference(dense.expected.answers) else None
