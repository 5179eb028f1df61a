"""Recognises a stack of dense layers in a PyTorch module."""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.fx
from torch import nn
from torch.nn import functional

from barlease import errors
from barlease._models import DenseModel, Scaling
from barlease._torch_model import TorchModel
from barlease.dense import Dense

_MODULES = {
    nn.ReLU: "relu",
    nn.LeakyReLU: "leaky_relu",
    nn.Tanh: "tanh",
    nn.Sigmoid: "sigmoid",
    nn.GELU: "gelu",
    nn.SiLU: "silu",
    nn.ELU: "elu",
}
# An activation counts only with these parameters.
_DEFAULTS = {"negative_slope": 0.01, "approximate": "none", "alpha": 1.0}
# Each function, and the name of each method, that is one of the activations.
_CALLS = {
    call: name
    for name in _MODULES.values()
    for call in (name, getattr(functional, name), getattr(torch, name, name))
}


def as_dense(model: TorchModel, scaling: Scaling) -> DenseModel | None:
    """None unless the model is such a stack, and the fused way can take its frames."""
    if model.state or not isinstance(model.model, nn.Module):
        return None
    layers = layers_of(model.model)
    types = {weight.dtype for weight, _, _ in layers}
    if types not in ({torch.float32}, {torch.float16}):
        return None
    try:
        dense = DenseModel(Dense(layers), model.frames, scaling, model.answers)
    except errors.Error:
        return None
    same_size = math.prod(model.answers.shape) == len(layers[-1][0])
    return dense if same_size and not model.expected.difference(dense.expected.answers) else None


def layers_of(module: Any) -> list[Any]:
    """Each weight, bias and activation, or nothing if the module has anything else."""
    if any(part._forward_hooks or part._forward_pre_hooks for part in module.modules()):
        return []
    # Tracing looks into the module that it is given, and treats only the inner ones as leaves.
    whole = nn.Sequential(module)
    try:
        first, *nodes, last = torch.fx.Tracer().trace(whole).nodes
    except Exception:
        return []
    layers: list[Any] = []
    before = first
    for node in nodes:
        options = {name: value for name, value in node.kwargs.items() if name != "inplace"}
        if node.args != (before,):
            return []
        activation = (
            _CALLS.get(node.target) if node.op in ("call_function", "call_method") else None
        )
        if node.op == "call_module":
            part = whole.get_submodule(node.target)
            options = {name: getattr(part, name) for name in _DEFAULTS if hasattr(part, name)}
            activation = _MODULES.get(type(part))
            if type(part) is nn.Linear:
                layers.append([part.weight, part.bias, None])
            # Dropout that is active has been refused as random.
            if type(part) in (nn.Linear, nn.Identity, nn.Flatten, nn.Dropout):
                before = node
                continue
        usual = all(_DEFAULTS.get(name) == value for name, value in options.items())
        if not (activation and usual and layers and layers[-1][2] is None):
            return []
        layers[-1][2], before = activation, node
    return layers if last.args == (before,) else []
