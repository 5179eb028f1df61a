"""A PyTorch module or a function of tensors, as it runs the ordinary way."""

from __future__ import annotations

import contextlib
import copy
import math
from typing import Any, NoReturn

import numpy as np
import torch

from barlease import _dtypes, errors
from barlease._enums import Reason
from barlease._frames import Frames
from barlease._models import Expected, Scaling, largest_in, tried_frames
from barlease._torch_watch import Substitution, Watch
from barlease.stream_reader import Frame

_HOW_TO_DECLARE = (
    "let the model take (frame, state) and return (answer, next state), and give run_loop the "
    "first one as `state`"
)


def parts_of(state: Any) -> list[Any]:
    return [] if state is None else list(state) if isinstance(state, tuple | list) else [state]


def device_of(model: Any, state: Any) -> Any:
    """That of the first tensor that is not on the CPU, or else the CPU."""
    own = [*model.parameters(), *model.buffers()] if isinstance(model, torch.nn.Module) else []
    devices = [x.device for x in own + parts_of(state) if isinstance(x, torch.Tensor)]
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


def _torch_dtype(dtype: np.dtype[Any]) -> Any:
    return getattr(torch, _dtypes.name(dtype))


class TorchModel:
    """It has a copy of a module and of the state, on `device`. `state` is a list of tensors."""

    def __init__(
        self, model: Any, frames: Frames, scaling: Scaling, state: Any, device: Any
    ) -> None:
        self.device = device
        self.frames = frames
        self.model = _copy_of(model, device) if isinstance(model, torch.nn.Module) else model
        self._scaling = scaling
        self._state_form = type(state) if isinstance(state, tuple | list) else None
        if not all(isinstance(x, torch.Tensor | np.ndarray) for x in parts_of(state)):
            raise errors.InvalidArgumentError("state must be a tensor, or a tuple of tensors")
        self.state = [torch.as_tensor(x).detach().to(device).clone() for x in parts_of(state)]
        own = [*self.model.parameters()] if isinstance(model, torch.nn.Module) else []
        if not all(x.isfinite().all() for x in own):
            raise errors.InvalidArgumentError(
                "the model has a NaN or an infinity; give finite weights"
            )
        floats = [x.dtype for x in [*own, *self.state] if x.is_floating_point()]
        self._dtype = floats[0] if floats else torch.float32
        if self._dtype == torch.float16 and scaling.input_scale is not None:
            scaling.check_fits_half(frames)

        # The copies of the other tensors that the model uses, as a function's global ones, each
        # after its original and by that one's id. A graph would go on reading freed memory.
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._watch: Watch | None = None
        self._check_stateless()
        outputs = self._run_tried_frames()
        self._check_repeatable(outputs)
        answers = [_dtypes.to_array(self.scaled(output)) for output in outputs]
        self.answers = Frames("stream", answers[0].dtype, answers[0].shape)
        types = self._dtype, outputs[0].dtype, _torch_dtype(self.answers.dtype)
        eps = max(torch.finfo(x).eps for x in types if x.is_floating_point)
        largest = largest_in([_dtypes.to_array(x) for x in outputs]) * abs(scaling.scales[1])
        rounded = self.answers.dtype.kind in "iu"
        self.expected = Expected.of(answers, largest, round(-math.log2(eps)), rounded)

    def step(self, frame: Any) -> Any:
        output, state = self.forward(self.tensor_of(frame), self.state)
        self.state = [part.clone() for part in state]
        return _dtypes.to_array(self.scaled(output))

    def tensor_of(self, frame: Any) -> Any:
        return torch.from_dlpack(Frame(frame.copy(), 0, 0, b"")).to(self.device)

    def forward(self, frame: Any, state: list[Any]) -> tuple[Any, list[Any]]:
        """The model's output before any scaling, and its next state."""
        frame = self.scaled_input(frame)
        mode = self._watch or (Substitution(self._copy_for) if self._copies else None)
        if self._watch:
            self._watch.made |= {id(x): x for x in [frame, *state]}
        with torch.no_grad(), mode or contextlib.nullcontext():
            if not state:
                return self._checked(self.model(frame), []), []
            result = self.model(frame, self._state_form(state) if self._state_form else state[0])
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise errors.InvalidArgumentError(f"the model returns no pair; {_HOW_TO_DECLARE}")
        return self._checked(result[0], parts_of(result[1])), parts_of(result[1])

    def scaled_input(self, frame: Any) -> Any:
        if (scale := self._scaling.input_scale) is None:
            return frame
        wide = torch.promote_types(self._dtype, torch.float32)
        return (frame.to(wide) * scale if scale != 1 else frame).to(self._dtype)

    def scaled(self, output: Any) -> Any:
        scaling = self._scaling
        if not scaling.changes_output:
            return output
        dtype = _dtypes.of_tensor(output) if scaling.output_dtype is None else scaling.output_dtype
        wide = dtype.itemsize >= 4 and dtype != np.float32
        values = output.to(torch.float64 if wide else torch.float32)
        if scaling.output_scale is not None:
            values = values * scaling.output_scale
        if dtype.kind in "iu":
            values = values.nan_to_num().round_()
        if (limits := scaling.limits_for(dtype)) != (-math.inf, math.inf):
            values = values.clamp(*limits)
        return values.to(_torch_dtype(dtype))

    def _checked(self, output: Any, state: list[Any]) -> Any:
        if not isinstance(output, torch.Tensor) or not output.numel():
            raise errors.InvalidArgumentError(
                f"the model returns a {type(output).__name__} that is no frame; let it return one "
                f"tensor, or if it has a state, {_HOW_TO_DECLARE}"
            )
        before, after = (
            [f"{x.dtype} {tuple(x.shape)}" if torch.is_tensor(x) else str(type(x)) for x in parts]
            for parts in (self.state, state)
        )
        if before != after:
            raise errors.InvalidArgumentError(
                f"the model gets the state {before} and returns {after}; make the two agree",
                Reason.BAD_SIZE,
            )
        return output

    def _run_tried_frames(self, count: int | None = None) -> list[Any]:
        outputs, state = [], self.state
        for frame in map(self.tensor_of, tried_frames(self.frames)[:count]):
            try:
                output, state = self.forward(frame, [part.clone() for part in state])
            except errors.Error:
                raise
            except Exception as error:
                given = self.scaled_input(frame)
                raise errors.InvalidArgumentError(
                    f"the model fails on a frame of {given.dtype} with the shape "
                    f"{tuple(given.shape)} on {given.device} ({error}); "
                    + self._advice(given, str(error).lower())
                ) from error
            outputs.append(output.clone())
        if len({(x.dtype, x.shape) for x in outputs}) > 1:
            raise errors.InvalidArgumentError("the model's answers vary in shape; pad them to one")
        return outputs

    def _advice(self, frame: Any, error: str) -> str:
        if "numpy" in error or "ndarray" in error or "no attribute" in error:
            return "use PyTorch's tensors and calls alone, or give NumPy's matrices to Dense"
        if "positional argument" in error:
            return f"it gets the frame alone, or if it has a state, {_HOW_TO_DECLARE}"
        if "device" in error:
            return "let it make its own tensors with device=frame.device"
        if any(word in error for word in ("type", "double", "implemented for")):
            if frame.dtype != self._dtype:
                return f"give input_scale, which converts each frame to {self._dtype}"
            return "give all of its tensors the frame's type, as by .float()"
        return "frames have no batch dimension, so where a layer needs one, pass it frame[None]"

    def _copy_for(self, tensor: Any) -> Any:
        return self._copies.get(id(tensor), (tensor, tensor))[1]

    def _check_stateless(self) -> None:
        """A graph would keep any state that is not declared as it was at the capture."""
        own = {id(x) for x in _attributes_of(self.model).values()}

        def copied(tensor: Any) -> Any:
            if id(tensor) not in own:
                self._copies[id(tensor)] = tensor, tensor.detach().to(self.device, copy=True)
            return self._copy_for(tensor)

        # The first run may fill caches.
        watches = [Watch(replace) for replace in (copied, self._copy_for, self._copy_for)]
        for watch in watches:
            before, self._watch = _attributes_of(self.model), watch
            self._run_tried_frames(1)
        self._watch = None
        if call := watches[2].random_call:
            raise errors.InvalidArgumentError(
                f"the model draws random numbers, in {call}; call its eval() if it is a module, "
                "and add any noise in a driver"
            )
        kept = watches[2].kept_from(watches[1])
        now = _attributes_of(self.model)
        for name, value in before.items():
            is_number = not torch.is_tensor(value)
            if repr(value) != repr(now.get(name)) if is_number else any(value is x for x in kept):
                self._refuse(f"changes self.{name}")
        if kept:
            self._refuse("keeps a state in a tensor of its own")

    def _check_repeatable(self, outputs: list[Any]) -> None:
        first, second = (
            [*map(_dtypes.to_array, run)] for run in (outputs, self._run_tried_frames())
        )
        # Some kernels add in an order that varies.
        eps = torch.finfo(outputs[0].dtype).eps if outputs[0].is_floating_point() else 0
        if Expected(first, 8 * eps * largest_in(first)).difference(second):
            self._refuse("answers the same frames differently, by a state or by random numbers")

    def _refuse(self, fault: str) -> NoReturn:
        statistics = "running_" in fault or "num_batches" in fault
        training = "call its eval(), or " if statistics else ""
        raise errors.InvalidArgumentError(f"the model {fault}; {training}{_HOW_TO_DECLARE}")


def _copy_of(module: Any, device: Any) -> Any:
    try:
        with torch.inference_mode(False), torch.no_grad():
            copied = copy.deepcopy(module).to(device)
    except (TypeError, RuntimeError) as error:
        raise errors.InvalidArgumentError(
            f"the loop cannot copy the module to {device} ({error}); give a function that calls it"
        ) from error
    for part in copied.modules():
        for name, value in vars(part).items():
            if type(value) is torch.Tensor:
                vars(part)[name] = value.to(device)
    return copied


def _attributes_of(model: Any) -> dict[str, Any]:
    """Each number and tensor of a module, or each number of another object."""
    if not isinstance(model, torch.nn.Module):
        own = getattr(getattr(model, "__self__", model), "__dict__", {})
        return {name: value for name, value in own.items() if isinstance(value, int | float)}
    return {
        f"{prefix}.{name}".lstrip("."): value
        for prefix, part in model.named_modules()
        for name, value in [*vars(part).items(), *part._buffers.items(), *part._parameters.items()]
        if isinstance(value, torch.Tensor | int | float)
    }
