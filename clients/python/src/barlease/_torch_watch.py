"""Finds the tensors that a model uses besides its arguments, by watching PyTorch's calls."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

_RANDOM = re.compile(r"rand|normal_?$|uniform_|bernoulli|multinomial|poisson|gumbel|.*dropout")


class Substitution(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    """In its own thread, it gives each call `replace(tensor)` in place of each tensor."""

    def __init__(self, replace: Callable[[Any], Any]) -> None:
        super().__init__()
        self._replace = replace

    def __torch_function__(
        self, call: Any, _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        arguments, options = tree_map_only(torch.Tensor, self._replace, (arguments, options or {}))
        return self._called(call, arguments, options)

    def _called(self, call: Any, arguments: Any, options: Any) -> Any:
        return call(*arguments, **options)


class Watch(Substitution):
    """For one run of a model. A tensor that is used and is not in `made` is an *outer* one.

    Tensors are kept by their ids. `replace` gives what takes an outer one's place.
    """

    def __init__(self, replace: Callable[[Any], Any]) -> None:
        super().__init__(self._read)
        self.made: dict[int, Any] = {}
        self.random_call = ""
        # Each outer tensor, what has taken its place, and the version of that at its first use.
        self._outer: dict[int, tuple[Any, Any, int]] = {}
        self._replace_outer = replace

    def kept_from(self, earlier: Watch) -> list[Any]:
        """The outer tensors that the earlier run has made, or that this one has changed."""
        return [
            tensor
            for key, (tensor, used, version) in self._outer.items()
            if key in earlier.made or _version_of(used) != version
        ]

    def _read(self, tensor: Any) -> Any:
        if id(tensor) in self.made:
            return tensor
        if id(tensor) not in self._outer:
            used = self._replace_outer(tensor)
            self._outer[id(tensor)] = tensor, used, _version_of(used)
            self._outer.setdefault(id(used), (used, used, _version_of(used)))
        return self._outer[id(tensor)][1]

    def _called(self, call: Any, arguments: Any, options: Any) -> Any:
        name = getattr(call, "__name__", "")
        if _RANDOM.match(name) and options.get("training", True) and options.get("p", 1):
            self.random_call = name
        result = call(*arguments, **options)
        # A call may return its own argument, as `to` does.
        tree_map_only(
            torch.Tensor, lambda x: id(x) in self._outer or self.made.setdefault(id(x), x), result
        )
        return result


def _version_of(tensor: Any) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)
