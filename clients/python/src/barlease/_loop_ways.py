"""The ways in which a loop runs its model: on a CPU thread, or on the GPU."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import sys
import threading
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from barlease import _dtypes, _native, errors
from barlease._enums import Reason
from barlease._frames import Frames
from barlease._models import DenseModel, Model, Scaling, tried_frames
from barlease.dense import Dense
from barlease.meter import Meter
from barlease.stream_reader import StreamReader
from barlease.stream_writer import StreamWriter
from barlease.v1 import descriptors_pb2 as descriptors
from barlease.v1 import streams_pb2 as streams

if TYPE_CHECKING:
    from barlease._torch_graph import CapturedModel
    from barlease._torch_model import TorchModel

LoopWay = Literal["fused", "graph", "cpu"]

# A loop on the CPU looks this often whether it should end.
_LONGEST_WAIT = 0.05


@dataclasses.dataclass(frozen=True)
class Task:
    """What every model of one loop must fit."""

    frames: Frames
    scaling: Scaling
    first_state: Any

    def check_kind(self, model: Any) -> None:
        if isinstance(model, Dense):
            if self.first_state is not None:
                raise errors.InvalidArgumentError("Dense has no state; give a PyTorch model")
        elif isinstance(model, type) or not callable(model) or "torch" not in sys.modules:
            raise errors.InvalidArgumentError(
                f"the model is a {type(model).__name__}; give a torch.nn.Module, a function of "
                "PyTorch's tensors, or barlease.Dense([(weight, bias, activation), ...])"
            )

    def gpu_of(self, model: Any) -> int | None:
        if isinstance(model, Dense):
            return None
        from barlease._torch_model import device_of

        device = device_of(model, self.first_state)
        return None if device.type == "cpu" else device.index or 0

    def in_torch(self, model: Any, device: Any = None) -> TorchModel:
        """With no device, it is where the model is."""
        from barlease._torch_model import TorchModel, device_of

        device = device or device_of(model, self.first_state)
        return TorchModel(model, self.frames, self.scaling, self.first_state, device)

    def as_dense(self, model: Any, may_be_graph: bool = False) -> DenseModel | None:
        if isinstance(model, Dense):
            return DenseModel(model, self.frames, self.scaling)
        if self.first_state is not None or not isinstance(model, sys.modules["torch"].nn.Module):
            return None
        from barlease._torch_dense import as_dense

        try:
            return as_dense(self.in_torch(model), self.scaling)
        except errors.InvalidArgumentError:
            # The model may need the GPU. If it has a fault, the graph way finds that too.
            if not may_be_graph:
                raise
            return None


def _check_same_shapes(fresh: Model, running: Model) -> None:
    new, old = fresh.answers, running.answers
    if (new.dtype, new.shape) != (old.dtype, old.shape):
        raise errors.InvalidArgumentError(
            f"the new model answers with {_dtypes.name(new.dtype)} {new.shape}, and the output has "
            f"{_dtypes.name(old.dtype)} {old.shape}; give a model of the same shapes",
            Reason.BAD_SIZE,
        )
    if getattr(fresh, "shapes", None) != getattr(running, "shapes", None):
        raise errors.InvalidArgumentError(
            "the new model's layers have other sizes, types or activations than the running one's, "
            "or only one of the two is a Dense; give the same, or start a new loop",
            Reason.BAD_SIZE,
        )


class OnCpu:
    name: LoopWay = "cpu"
    # How many frames the loop's StreamReader itself has read.
    frames_read = 0

    def __init__(self, task: Task, model: Any) -> None:
        self._task = task
        self._model = self._prepared(model)
        self.answers = self._model.answers
        # It is held for each frame.
        self._lock = threading.Lock()
        self._stopping = False

    def start(self, reader: StreamReader, writer: StreamWriter, meter: Meter) -> None:
        self._sides = reader, writer, meter

    def run(self) -> str:
        """Returns how the input's writer has gone, or "live" if the loop was stopped first."""
        reader, writer, meter = self._sides
        had_writer = reader.info.writer == "live"
        while not self._stopping:
            had_writer = had_writer or reader.writer == "live"
            writer._check()
            try:
                frame = reader.read(_LONGEST_WAIT)
            except TimeoutError:
                continue
            except (EOFError, errors.WriterLostError) as end:
                if had_writer:
                    return "closed" if isinstance(end, EOFError) else "lost"
                with contextlib.suppress(TimeoutError):
                    reader.wait_for_writer(_LONGEST_WAIT)
                continue
            had_writer = True
            self.frames_read += 1
            meter.begin()
            with self._lock:
                answer = self._model.step(frame.array)
            while not self._publish(writer, answer, frame.time_ns):
                if (state := reader.writer) != "live" or self._stopping:
                    return state
            meter.end()
            meter.count_dropped(reader.missed - meter._counts.dropped)
            meter.count_read()
            meter.count_written()
        return reader.writer if had_writer else "live"

    def update(self, model: Any) -> bool:
        if self._task.gpu_of(model) is not None:
            raise errors.InvalidArgumentError(
                "the loop runs on the CPU; give a model that is there"
            )
        fresh = self._prepared(model)
        _check_same_shapes(fresh, self._model)
        with self._lock:
            fresh.state, self._model = self._model.state, fresh
        return True

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        pass

    def _prepared(self, model: Any) -> Model:
        if isinstance(model, Dense):
            return DenseModel(model, self._task.frames, self._task.scaling)
        return self._task.in_torch(model)

    def _publish(self, writer: StreamWriter, answer: Any, time_ns: int) -> bool:
        with contextlib.suppress(TimeoutError):
            return bool(writer.write(answer, time_ns=time_ns, timeout=_LONGEST_WAIT))
        return False


class OnGpu:
    """The fused way or the graph way. With no `wanted`, it takes the faster."""

    frames_read = 0

    def __init__(self, task: Task, model: Any, ordinal: int, wanted: LoopWay | None) -> None:
        self._task = task
        self._ordinal = ordinal
        self._loop = _native.GpuLoop(ordinal)
        self._graphs: list[CapturedModel] = []
        # While these live, the streams stay mapped for the GPU, whatever becomes of their leases.
        self._arrays: list[object] = []
        self._report: _native.GpuView | None = None
        try:
            if isinstance(model, Dense) and wanted == "graph":
                raise errors.InvalidArgumentError('Dense has no graph; leave way="graph" out')
            may_be_graph = wanted is None and not isinstance(model, Dense)
            dense = None if wanted == "graph" else task.as_dense(model, may_be_graph)
            # A graph's products are faster than the fused way's loads from memory.
            if dense and may_be_graph and not self._loop.fits_on_chip(dense.fused()):
                dense = None
            self.name: LoopWay = wanted or ("fused" if dense else "graph")
            loaded = self._load_dense(dense) if self.name == "fused" else self._load_graph(model)
            self._first, self.answers = loaded, loaded.answers
            self._check(loaded)
        except BaseException:
            self.close()
            raise

    def start(self, reader: StreamReader, writer: StreamWriter, meter: Meter) -> None:
        self._arrays = [reader.lease.gpu_array(), writer.lease.gpu_array()]
        holding, output = reader._holding, writer._holding.gpu
        asked = descriptors.StreamPageRequest(page=streams.STREAM_PAGE_REPORT, **holding.ids)
        holding.monitor.transport.redeem_patiently(
            descriptors.RedeemTicketRequest(stream_page=asked), self._map_report
        )
        assert holding.gpu and output and self._report
        counts = meter._counts.on_gpu(self._ordinal)
        self._loop.start(holding.gpu, reader._geometry, self._report, output, writer._side, counts)
        live = reader.info.writer == "live"
        self.run = functools.partial(
            self._loop.serve, writer._side, reader._window, reader._pages, live
        )

    def update(self, model: Any) -> bool:
        if self.name == "fused":
            # A trial would compete with the running kernel, which has been checked, for the GPU.
            dense = self._task.as_dense(model)
            _check_same_shapes(dense or self._first, self._first)
            self._load_dense(dense)
            return self._loop.update()
        if isinstance(model, Dense):
            raise errors.InvalidArgumentError("the loop runs a graph; give a PyTorch model")
        running = self._graphs[-1]
        try:
            loaded = self._load_graph(model)
            _check_same_shapes(loaded, running.model)
            self._check(loaded)
        except BaseException:
            if self._graphs[-1] is not running:
                self._graphs.pop().release()
            raise
        if not self._loop.update():
            return False
        while len(self._graphs) > 1:
            self._graphs.pop(0).release()
        return True

    def stop(self) -> None:
        self._loop.stop()

    def close(self) -> None:
        """Returns once no kernel of the loop runs."""
        self._loop.close()
        while self._graphs:
            self._graphs.pop().release()
        if report := self._report:
            self._report = None
            report.unmap(after_queued_work=False)
        self._arrays = []

    def _load_dense(self, dense: DenseModel | None) -> Model:
        if dense is None:
            raise errors.UnsupportedError(
                "the fused way takes only Linear layers of float32 or float16 with the usual "
                'activations, and no state; for any other model, start the loop with way="graph"'
            )
        self._loop.load_fused(dense.fused())
        return dense

    def _load_graph(self, model: Any) -> Model:
        from barlease._torch_graph import CapturedModel

        captured = CapturedModel(self._ordinal, functools.partial(self._task.in_torch, model))
        self._graphs.append(captured)
        captured.load_into(self._loop)
        return captured.model

    def _check(self, model: Model) -> None:
        frames, answers = self._task.frames, model.answers
        tried = b"".join(frame.tobytes() for frame in tried_frames(frames))
        got = np.frombuffer(
            self._loop.try_frames(tried, frames.bytes, answers.bytes), answers.dtype
        )
        if difference := model.expected.difference(got.reshape(len(model.expected.answers), -1)):
            advice = (
                "a graph repeats what the model did for one frame, so keep Python's numbers and "
                "branches out of it, and declare any state"
                if self.name == "graph"
                else 'its sums may cancel or overflow, so try float32, or way="graph"'
            )
            raise errors.InvalidArgumentError(
                f"in the {self.name} way, the model's answers differ from its ordinary ones by "
                f"{difference:.3g}, where {model.expected.slack:.3g} is allowed; {advice}"
            )

    def _map_report(self, _: object, fd: int | None) -> None:
        assert fd is not None
        self._report = _native.GpuView.of_host_memory(fd, 0, 4096, 0, 4096, True, self._ordinal)
