"""A PyTorch model as a captured CUDA graph."""

from __future__ import annotations

import collections
import contextlib
import warnings
from collections.abc import Callable
from typing import Any

import torch

from barlease import _dtypes, _native, errors
from barlease._models import tried_frames
from barlease._torch_model import TorchModel

# PyTorch keeps a workspace of cuBLAS's for each stream, for good, and a graph goes on using that of
# the stream that captured it. So no other work may get a live graph's stream. These are free.
_free_streams: dict[int, list[int]] = collections.defaultdict(list)


class CapturedModel:
    """`make` builds the model on a device. `release` it once no loop runs its graph."""

    def __init__(self, ordinal: int, make: Callable[[Any], TorchModel]) -> None:
        if not torch.cuda.is_available():
            raise errors.UnsupportedError(
                f"the graph way needs a PyTorch with CUDA, and {torch.__version__} finds no GPU; "
                "install a build for this host's driver, and see CUDA_VISIBLE_DEVICES"
            )
        self._ordinal = ordinal
        free = _free_streams[ordinal]
        self._handle = free.pop() if free else _native.new_cuda_stream(ordinal)
        device = torch.device("cuda", ordinal)
        stream = torch.cuda.ExternalStream(self._handle, device)
        stream.wait_stream(torch.cuda.current_stream(device))
        try:
            with torch.cuda.device(device), torch.cuda.stream(stream):
                self.model = make(device)
                self._input = self.model.tensor_of(tried_frames(self.model.frames)[0])
                self._capture()
        except BaseException:
            self.release()
            raise
        finally:
            stream.synchronize()

    def load_into(self, loop: _native.GpuLoop) -> None:
        state = [
            (now.data_ptr(), now.nbytes, 0 if following is now else following.data_ptr())
            for now, following in zip(self.model.state, self._next_state, strict=True)
        ]
        pointers = self._input.data_ptr(), self._output.data_ptr()
        loop.load_graph(self._graph.raw_cuda_graph(), *pointers, state)

    def release(self) -> None:
        self._graph: Any = None
        _free_streams[self._ordinal].append(self._handle)

    def _capture(self) -> None:
        model = self.model
        model.state = state = [part.contiguous() for part in model.state]
        try:
            self._graph = torch.cuda.CUDAGraph(keep_graph=True)
        except TypeError:
            raise errors.UnsupportedError(
                f"the graph way needs PyTorch 2.8, and this is {torch.__version__}; upgrade it"
            ) from None
        pool = torch.cuda.graph_pool_handle()
        # The usual torch.cuda.graph would wait for the whole GPU, and refuse many calls of other
        # threads.
        self._graph.capture_begin(pool, capture_error_mode="thread_local")
        try:
            output, following = model.forward(self._input, state)
            self._output = _as_copied(model.scaled(output), [])
            self._next_state = [
                now if new is now else _as_copied(new, state)
                for now, new in zip(state, following, strict=True)
            ]
        except BaseException as error:
            self._give_up_capture(pool)
            if not isinstance(error, Exception):
                raise
            raise errors.UnsupportedError(
                f"CUDA cannot capture the model ({str(error).partition(chr(10))[0]}); keep all of "
                "its work on the GPU, with no .item(), .cpu(), print or `if` on a tensor's value, "
                "no tensor made from host data, and no shape that depends on values"
            ) from error
        self._end_capture()

    def _end_capture(self) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The CUDA Graph is empty")
            self._graph.capture_end()

    def _give_up_capture(self, pool: Any) -> None:
        """PyTorch's allocator and its random numbers take a spoilt capture as still open."""
        try:
            self._end_capture()
        except RuntimeError:
            with contextlib.suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(self._ordinal, pool)
            healing = torch.cuda.CUDAGraph(keep_graph=True)
            healing.capture_begin(capture_error_mode="thread_local")
            self._input.zero_()
            healing.capture_end()


def _as_copied(tensor: Any, apart_from: list[Any]) -> Any:
    """The same values as the loop's kernels can copy them, in memory that is not those tensors'."""
    if not tensor.is_cuda:
        raise ValueError("it returns a tensor that is on the CPU")
    tensor = _dtypes.resolved(tensor)
    storages = {each.untyped_storage().data_ptr() for each in apart_from}
    usable = tensor.data_ptr() % 16 == 0 and tensor.untyped_storage().data_ptr() not in storages
    return tensor if usable else tensor.clone()
