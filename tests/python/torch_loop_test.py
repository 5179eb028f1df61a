"""Loops of PyTorch's models. On a host with no GPU, all of them take the CPU way."""

import copy
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from lab import SOURCE, python
from loops import HAS_GPU, needs_gpu, random, way_of

import barlease
from barlease._frames import Frames
from barlease._loop_ways import Task
from barlease._models import Scaling

torch = pytest.importorskip("torch")
nn = torch.nn
HERE = "cuda" if HAS_GPU else "cpu"


class Own(nn.Module):
    """A module whose `forward` is the given function of itself and the arguments."""

    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *arguments):
        return self.function(self, *arguments)


def linear(inputs=8, outputs=8):
    return nn.Linear(inputs, outputs)


def hooked():
    layer = linear()
    layer.register_forward_hook(lambda _, __, output: output + 1e-4)
    return layer


def caches(module, frame):
    if module.table is None:
        module.table = torch.arange(8, device=frame.device)
    module.last = frame * module.table
    return module.last


MODELS = {
    "linear": (linear, True),
    "stack": (
        lambda: nn.Sequential(linear(8, 9), nn.GELU(), nn.Dropout(), linear(9, 3)).eval(),
        True,
    ),
    "calls": (lambda: Own(lambda m, x: m.b(m.a(x).tanh()).relu(), a=linear(), b=linear()), True),
    "functional": (lambda: Own(lambda m, x: nn.functional.silu(m.a(x)), a=linear()), True),
    "other slope": (lambda: nn.Sequential(linear(), nn.LeakyReLU(0.0101)), False),
    "two activations": (lambda: nn.Sequential(linear(), nn.ReLU(), nn.Tanh()), False),
    "residual": (lambda: Own(lambda m, x: m.a(x) + x, a=linear()), False),
    "plain attribute": (lambda: Own(lambda m, x: x * m.factor, factor=torch.arange(8.0)), False),
    "flatten": (
        lambda: nn.Sequential(
            nn.Flatten(0), linear(), nn.ELU(), linear(), nn.LeakyReLU(inplace=True)
        ),
        True,
    ),
    "slope by position": (
        lambda: Own(lambda m, x: nn.functional.leaky_relu(m.a(x), 0.0101), a=linear()),
        False,
    ),
    "hook": (hooked, False),
    "weight norm": (lambda: nn.utils.parametrizations.weight_norm(linear()), False),
    "cache": (lambda: Own(caches, table=None), False),
    "script": (lambda: torch.jit.script(linear()), False),
    "norm": (lambda: nn.Sequential(linear(), nn.LayerNorm(8)), False),
    "function": (lambda: lambda x: x.flip(0)[1:].cumsum(0), False),
    "slice": (lambda: lambda x: x[1:4], False),
    "scalar": (lambda: torch.sum, False),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_takes_the_faster_way_and_gives_its_own_answers(rig, name):
    make, is_dense = MODELS[name]
    model = make()
    task = Task(Frames("stream", "f4", 8), Scaling.of(*[None] * 4), first_state=None)
    assert is_dense == bool(task.as_dense(model))
    rig.sensor("f4", 8)
    assert rig.run(model).way == way_of("fused" if is_dense else "graph")
    for frame in torch.randn(10, 8):
        np.testing.assert_allclose(rig.ask(frame), model(frame).detach(), atol=1e-5)


@pytest.mark.parametrize("dtype", ["int16", "uint8", "bool", "bfloat16", "complex64", "float64"])
def test_a_model_gets_frames_in_their_own_type(rig, dtype):
    rig.sensor(dtype, (3, 5))
    rig.run(lambda image: image.T)
    frame = torch.randint(0, 3, (3, 5)).to(getattr(torch, dtype))
    rig.writer.write(frame)
    assert torch.equal(torch.from_dlpack(rig.reader.read(10)), frame.T)


@pytest.mark.parametrize("shape", [(1, 129, 127), (1, 41, 39), (1, 5, 3)])
def test_images_go_in_and_come_out(rig, shape):
    model = nn.Conv2d(1, 2, 3).double()
    rig.sensor("u1", shape)
    rig.run(model, input_scale=1 / 255)
    for _ in range(20):
        image = random.integers(0, 256, shape, "u1")
        wanted = model(torch.tensor(image / 255)).detach()
        np.testing.assert_allclose(rig.ask(image), wanted, atol=1e-9)


@pytest.mark.parametrize("way", ["fused", "graph"])
def test_both_ways_scale_and_saturate_alike(rig, way):
    model = nn.Linear(4, 4, bias=False)
    model.weight.data = torch.diag(torch.tensor([1, 1, 1e4, -1e4]))
    rig.sensor("i2", 4)
    counts = {"input_scale": 0.25, "output_scale": 3, "output_dtype": torch.int16}
    rig.run(model, way=way_of(way), limits=(-1e9, 30000.5), **counts)
    assert rig.ask([5, 9, 100, 100]).tolist() == [4, 7, 30000, -32768]


def shift(_, frame, state):
    return state[1] + 0, (frame, state[0])


STATEFUL = {
    "gru": (lambda: nn.GRU(8, 5), (1, 8), torch.ones(1, 5)),
    "lstm": (lambda: nn.LSTM(8, 5), (1, 8), (torch.ones(1, 5), torch.zeros(1, 5))),
    "in place": (lambda: Own(lambda _, x, sum: (sum.add_(x), sum)), (8,), torch.ones(8)),
    "delay line": (lambda: Own(shift), (8,), (torch.ones(8), torch.zeros(8))),
}


@pytest.mark.parametrize("name", STATEFUL)
def test_a_state_begins_as_given_and_outlasts_pauses_and_updates(rig, name):
    make, shape, first = STATEFUL[name]
    model, state = make(), copy.deepcopy(first)
    rig.sensor("f4", shape)
    loop = rig.run(model, state=first)
    for number, frame in enumerate(torch.randn(12, *shape)):
        if number % 4 == 1:
            loop.update(model := make())
        if number % 4 == 3:
            with pytest.raises(TimeoutError):
                rig.reader.read(0.05)
        wanted, state = model(frame, state)
        np.testing.assert_allclose(rig.ask(frame), wanted.detach(), atol=2e-3)


def test_a_loop_has_its_own_copy_of_a_module_until_an_update(rig):
    model = Own(lambda m, x: x * m.gain * m.layer.weight[0], gain=2.0, layer=linear(4, 1))
    nn.init.ones_(model.layer.weight)
    rig.sensor("f4", 4)
    loop = rig.run(model.to(HERE))
    model.gain = 3.0
    nn.init.constant_(model.layer.weight, 5)
    assert rig.ask([1] * 4).tolist() == [2] * 4
    loop.update(model)
    assert rig.ask([1] * 4).tolist() == [15] * 4
    with pytest.raises(barlease.InvalidArgumentError, match="same shapes"):
        loop.update(lambda x: x[:2])
    assert rig.ask([2] * 4).tolist() == [30] * 4


@pytest.mark.parametrize("device", sorted({"cpu", HERE}))
def test_a_loop_has_its_own_copy_of_a_functions_tensors(rig, device):
    gains = [torch.eye(4, device=device) * 2]

    def apply(frame):
        return gains[0].T @ frame

    rig.sensor("f4", 4)
    loop = rig.run(apply)
    gains[0].mul_(2)
    assert rig.ask([1] * 4).tolist() == [2] * 4
    loop.update(apply)
    assert rig.ask([1] * 4).tolist() == [4] * 4


def rebinds(module, frame):
    module.h = module.h + 1e-5 * frame
    return module.h + frame


def counts(module, frame):
    module.calls += 1
    return frame * module.calls


class SoftStart:
    calls = 0

    def __call__(self, frame):
        self.calls += 1
        return frame * (self.calls > 100)


def diverged():
    layer = linear()
    layer.bias.data[3] = torch.nan
    return layer


def latches(module, frame):
    module.tripped = module.tripped | (frame.abs().max() > 1000)
    return frame * ~module.tripped


def closure_that_rebinds():
    peak = torch.tensor(1000.0)

    def limit(frame):
        nonlocal peak
        peak = peak.maximum(frame.max())
        return frame / peak

    return limit


def closure():
    total = torch.zeros(8)
    return lambda frame: total.add_(frame)


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda: Own(rebinds, h=torch.zeros(8)), {}, "changes self.h; .*`state`"),
        (lambda: Own(counts, calls=0), {}, "changes self.calls"),
        (lambda: Own(latches, tripped=torch.tensor(False)), {}, "changes self.tripped"),
        (closure_that_rebinds, {}, "keeps a state"),
        (closure, {}, "keeps a state"),
        (lambda: nn.Sequential(linear(), nn.Dropout()), {}, r"call its eval\(\)"),
        (lambda: nn.Dropout(1e-9), {}, "random numbers, in dropout"),
        (lambda: lambda x: x + 1e-12 * torch.randn_like(x), {}, "in randn_like"),
        (
            lambda: nn.Sequential(nn.Unflatten(0, (4, 2)), nn.BatchNorm1d(2)),
            {},
            r"call its eval\(\)",
        ),
        (SoftStart, {}, "changes self.calls"),
        (diverged, {}, "a NaN"),
        (lambda: lambda x: x.astype("f8"), {}, "PyTorch's tensors and calls"),
        (lambda: torch.eye(8).double().mv, {}, r"\.float\(\)"),
        (lambda: nn.GRU(8, 2), {"state": torch.zeros(1, 2)}, r"frame\[None\]"),
        (lambda: linear(9, 3), {}, r"shape \(8,\)"),
        (lambda: linear().double(), {}, "input_scale"),
        (lambda: lambda x: (x, x), {}, "returns a tuple"),
        (lambda: lambda x, h: (x, h), {}, "gets the frame alone"),
        (lambda: lambda x, h: x, {"state": torch.zeros(8)}, "no pair"),
        (lambda: lambda x, h: (x, h[:2]), {"state": torch.zeros(8)}, r"returns .*\(2,\)"),
        (lambda: lambda x, h: (x, h), {"state": 0.0}, "state must be a tensor"),
        (lambda: lambda x: x[x > 0], {}, "vary in shape"),
        (lambda: nn.Linear, {}, "is a type"),
    ],
)
def test_a_model_that_a_loop_cannot_run_is_told_what_to_change(rig, make, options, words):
    rig.sensor("f4", 8)
    with pytest.raises(barlease.InvalidArgumentError, match=words):
        rig.session.run_loop(make(), "adc", "dac", **options)
    assert len(rig.session.streams()) == len(rig.session.leases()) == 1


@pytest.mark.skipif(HAS_GPU, reason="only the CPU way runs Python for each frame")
def test_a_model_that_raises_ends_its_loop(rig):
    rig.sensor("f4", 1)
    loop = rig.run(lambda x: x * (1 // int(x != 7)))
    with pytest.raises(barlease.WriterLostError):
        rig.ask([7])
    with pytest.raises(ZeroDivisionError):
        loop.wait(10)


@needs_gpu
def test_a_model_that_cannot_be_captured_leaves_pytorch_and_other_loops_whole(rig):
    rig.sensor("f4", 8)
    loop = rig.run(lambda x: x + 1)
    for model in (lambda x: x * x[0].item()), (lambda x: x + torch.tensor([1.0], device="cuda")):
        with pytest.raises(barlease.UnsupportedError, match="cannot capture"):
            loop.update(model)
    torch.cuda.empty_cache()
    assert torch.rand(100, device="cuda").max() < 1
    assert rig.ask([1] * 8).tolist() == [2] * 8
    loop.update(lambda x: x + 2)
    assert rig.ask([1] * 8).tolist() == [3] * 8


@needs_gpu
def test_a_graph_that_differs_from_the_model_is_refused(rig):
    rig.sensor("f4", 8)
    with pytest.raises(barlease.InvalidArgumentError, match="differ from its ordinary ones by 1,"):
        rig.run(lambda x: x + torch.cuda.is_current_stream_capturing())


@needs_gpu
@pytest.mark.parametrize(
    ("way", "size", "first_launch"),
    [("fused", 8, torch.erfinv), ("fused", 4096, torch.median), ("graph", 8, torch.sort)],
)
def test_other_work_on_the_gpu_goes_on_beside_a_loop(rig, way, size, first_launch):
    model = linear(size, size // 2).half()
    rig.sensor("f2", size)
    rig.run(model, way=way)
    matrix = torch.eye(300, device="cuda")
    for work in first_launch, torch.Tensor.cpu, lambda x: x @ x:
        work(matrix)
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        frame = torch.randn(size).half()
        np.testing.assert_allclose(rig.ask(frame), model(frame).detach(), atol=1e-2)


def example(rig, name):
    return subprocess.Popen(
        [sys.executable, SOURCE / "examples/python" / name],
        env={**os.environ, "BARLEASE_SOCKET": rig.broker.socket},
        stdout=subprocess.PIPE,
        text=True,
    )


def test_the_network_controller_answers_a_digitiser(rig):
    assert len((SOURCE / "examples/python/network_controller.py").read_text().splitlines()) <= 15
    with example(rig, "network_controller.py") as controller, rig.sensor("i2", 96):
        assert controller.stdout.readline() == f"running the {way_of('fused')} way\n"
        rig.reader = rig.session.open_stream("dac", "int16", 64)
        assert (
            len({rig.ask(random.integers(-9999, 9999, 96, "i2")).tobytes() for _ in range(9)}) == 9
        )
        rig.writer.close()
        assert controller.stdout.read() == "answered 9 frames, and missed 0\n"


def test_the_adaptive_optics_loop_flattens_the_wavefront_after_its_update(rig):
    printed = example(rig, "adaptive_optics.py").communicate(timeout=120)[0]
    before, after = map(float, re.findall(r"residual (\S+)", printed))
    assert before > 0.3 and after < 0.001


def test_the_manuals_controller_and_driver_meet_twice(rig):
    page = (SOURCE / "docs/loops.md").read_text()
    programs = re.findall(r"```python\n(.*?)```", page, re.S)[:2]
    for _ in range(2):
        children = [python(program, rig.broker) for program in programs]
        printed = [child.communicate(timeout=120)[0] for child in children]
        assert printed == [f"{way_of('fused')}\n", "(64,)\n" * 3]


def test_a_driver_process_feeds_a_model_through_a_stream(rig):
    printed = example(rig, "feed_torch.py").communicate(timeout=120)[0]
    assert re.fullmatch(r"200 frames went through the model on \S+, 0 wrong\n", printed)
