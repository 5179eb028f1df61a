"""The loops and the baselines of `barlease-bench model`. Prints JSON.

Its argument has the settings, as JSON. The driver is another process, from model.cc.
"""

from __future__ import annotations

import contextlib
import copy
import ctypes
import dataclasses
import importlib.util
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import barlease

if HAS_TORCH := importlib.util.find_spec("torch") is not None and sys.argv[2:] == []:
    import torch
    from torch import nn

Result = dict[str, Any]
SETTINGS = json.loads(sys.argv[1])
ON_GPU = SETTINGS["device"].startswith("cuda")
# The number of different frames is a prime, so that a stale answer cannot pass as right.
KINDS, WARM_UP, GAP_NS = 61, 100, 40_000
random = np.random.default_rng(0)
names = (f"bench-{os.getpid()}-{number}" for number in itertools.count())


@dataclasses.dataclass
class Case:
    """A model, its frames, and the right answers to them in that order, as float32."""

    model: Any
    frames: Any
    answers: Any
    state: Any = None
    # The same model in float32, for NumPy's BLAS.
    layers: Any = None

    @property
    def slack(self) -> float:
        return float(abs(self.answers).max()) * (1e-2 if self.frames.dtype == np.float16 else 2e-3)


def dense_case(sizes: list[int], dtype: str = "float32", frames: Any = None) -> Case:
    layers: list[Any] = [
        (
            (random.standard_normal((outputs, inputs)) / inputs**0.5).astype(dtype),
            random.standard_normal(outputs).astype(dtype) if len(sizes) > 2 else None,
            "relu" if index < len(sizes) - 2 else None,
        )
        for index, (inputs, outputs) in enumerate(itertools.pairwise(sizes))
    ]
    frames = random.standard_normal((KINDS, sizes[0])).astype(dtype) if frames is None else frames
    values = frames.astype(np.float64)
    for weight, bias, activation in layers:
        values = values @ weight.T.astype(np.float64) + (0 if bias is None else bias)
        values = np.maximum(values, 0) if activation else values
    wide = [(weight.astype("f4"), bias, activation) for weight, bias, activation in layers]
    return Case(barlease.Dense(layers), frames, values.astype("f4"), layers=wide)


def as_module(case: Case) -> Case:
    parts = []
    for weight, bias, activation in case.model.layers:
        linear = nn.Linear(*weight.shape[::-1], bias=bias is not None)
        linear.load_state_dict(
            {"weight": torch.tensor(weight)}
            | ({} if bias is None else {"bias": torch.tensor(bias)})
        )
        parts += [linear, nn.ReLU()] if activation else [linear]
    dtype = getattr(torch, str(case.frames.dtype))
    return dataclasses.replace(case, model=nn.Sequential(*parts).to(dtype))


def module_case(model: Any, shape: tuple[int, ...], state: Any = None) -> Case:
    frames = random.standard_normal((KINDS, *shape)).astype("f4")
    answers, now = [], state
    for number in range(KINDS if state is None else WARM_UP + SETTINGS["count"]):
        frame = torch.from_numpy(frames[number % KINDS])
        answer, now = (model(frame), None) if state is None else model(frame, now)
        answers.append(answer.numpy())
    return Case(model, frames, np.stack(answers), state)


def gru_case() -> Case:
    class Recurrent(nn.Module):  # type: ignore[misc, unused-ignore]
        def __init__(self) -> None:
            super().__init__()
            self.cell, self.out = nn.GRUCell(96, 128), nn.Linear(128, 64)

        def forward(self, frame: Any, state: Any) -> tuple[Any, Any]:
            state = self.cell(frame, state)
            return self.out(state), state

    return module_case(Recurrent(), (96,), torch.zeros(128))


def cnn_case() -> Case:
    convolutions = nn.Conv2d(1, 8, 5, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 4), nn.ReLU()
    return module_case(
        nn.Sequential(*convolutions, nn.Flatten(0), nn.Linear(1024, 16)), (1, 128, 128)
    )


@contextlib.contextmanager
def driven(
    broker: barlease.Session,
    cases: list[Case],
    count: int,
    gap_ns: int,
    core: int = 0,
    **options: Any,
) -> Iterator[tuple[barlease.Loop, subprocess.Popen[str]]]:
    """Starts a loop of the first case, and a driver that takes the answers of any case as right."""
    case, samples = cases[0], next(names)
    frame = case.frames[0]
    broker.create_stream(
        samples, frame.dtype, frame.shape, device=SETTINGS["device"], transient=True
    ).close()
    cpu = ["--cpu", str(SETTINGS["cpu"] + core)] if SETTINGS["cpu"] >= 0 else []
    command = [SETTINGS["program"], "drive", "--count", str(count), *cpu]
    output = f"answers-{core}"
    with (
        tempfile.TemporaryDirectory() as folder,
        broker.run_loop(case.model, samples, output, state=case.state, **options) as loop,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as driver,
    ):
        case.frames.tofile(f"{folder}/frames")
        for index, each in enumerate(cases):
            each.answers.tofile(f"{folder}/{index}")
        job = {"input": samples, "output": output, "tenant": broker.tenant, "spins": ON_GPU}
        job |= {
            "frames": f"{folder}/frames",
            "answers": [f"{folder}/{i}" for i in range(len(cases))],
        }
        job |= {"slack": case.slack, "warm_up": WARM_UP, "gap_ns": gap_ns}
        print(json.dumps(job), file=driver.stdin, flush=True)
        assert driver.stdout and driver.stdout.readline() == "ready\n"
        yield loop, driver
    broker.delete_stream(output)


def drive(
    loop: barlease.Loop,
    driver: subprocess.Popen[str],
    meanwhile: Callable[[], object] | None = None,
) -> Result:
    print("go", file=driver.stdin, flush=True)
    while meanwhile and driver.poll() is None:
        meanwhile()
    assert driver.stdout
    result: Result = json.loads(driver.stdout.readline())
    loop.wait(10)
    result["wrong"] += abs(loop.answered - result["frames"]) + loop.missed
    return result | {"way": loop.way}


def in_a_loop(broker: barlease.Session, case: Case, way: str | None) -> Callable[[], Result]:
    def run() -> Result:
        with driven(broker, [case], SETTINGS["count"], GAP_NS, way=way) as (loop, driver):
            return drive(loop, driver)

    return run


def in_this_process(case: Case, start: Callable[[], Callable[[Any], Any]]) -> Callable[[], Result]:
    """`start` gives a function from a frame to its answer, with the first state."""

    def run() -> Result:
        step, times, wrong, slack = start(), [], 0, case.slack
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [SETTINGS["cpu"]] if SETTINGS["cpu"] >= 0 else cores)
        # A slow way gets fewer frames.
        end = time.monotonic() + 0.3
        for number in range(WARM_UP + SETTINGS["count"]):
            frame = case.frames[number % KINDS]
            until = time.perf_counter_ns() + GAP_NS
            while (began := time.perf_counter_ns()) < until:
                pass
            answer = step(frame)
            times.append((time.perf_counter_ns() - began) / 1000)
            wrong += not abs(answer - case.answers[number % len(case.answers)]).max() <= slack
            if number > WARM_UP + 20 and time.monotonic() > end:
                break
        os.sched_setaffinity(0, cores)
        p50, p99 = np.quantile(times[WARM_UP:], [0.5, 0.99])
        return {"p50_us": p50, "p99_us": p99, "wrong": wrong}

    return run


def plain_pytorch(case: Case, device: str) -> Callable[[], Callable[[Any], Any]]:
    model = copy.deepcopy(case.model).to(device)

    def start() -> Callable[[Any], Any]:
        state = None if case.state is None else case.state.to(device)

        def step(frame: Any) -> Any:
            nonlocal state
            tensor = torch.from_numpy(frame).to(device)
            answer, state = (model(tensor), None) if state is None else model(tensor, state)
            return answer.cpu().numpy()

        return step

    return start


def staged_graph(case: Case) -> Callable[[], Callable[[Any], Any]]:
    """One graph copies in, runs the model and copies out. PyTorch has no part in its launch."""
    model, stream = copy.deepcopy(case.model).cuda(), torch.cuda.Stream()
    frame = torch.from_numpy(case.frames[0]).pin_memory()
    answer = torch.from_numpy(case.answers[0]).to(frame.dtype).pin_memory()
    state = None if case.state is None else case.state.cuda()

    def queue() -> None:
        tensor = frame.to("cuda", non_blocking=True)
        output, following = (model(tensor), None) if state is None else model(tensor, state)
        answer.copy_(output, non_blocking=True)
        if state is not None:
            state.copy_(following)

    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        queue()
    with torch.cuda.graph(graph, stream=stream):
        queue()
    cuda = ctypes.PyDLL("libcuda.so.1")
    launch, wait = cuda.cuGraphLaunch, cuda.cuStreamSynchronize
    ready, handle = map(ctypes.c_void_p, (graph.raw_cuda_graph_exec(), stream.cuda_stream))
    into, out_of = frame.numpy(), answer.numpy()

    def step(values: Any) -> Any:
        into[...] = values
        launch(ready, handle)
        wait(handle)
        return out_of

    def start(kept: object = (graph, model)) -> Callable[[Any], Any]:
        if state is not None:
            state.copy_(case.state)
        torch.cuda.synchronize()
        return step

    return start


def one_core(case: Case) -> Callable[[], Callable[[Any], Any]]:
    if case.layers is None:
        return plain_pytorch(case, "cpu")
    layers = [(*layer, np.empty(len(layer[0]), "f4")) for layer in case.layers]

    def step(values: Any) -> Any:
        values = values.astype("f4", copy=False)
        for weight, bias, activation, sums in layers:
            values = weight.dot(values, sums)
            if bias is not None:
                values += bias
            if activation:
                np.maximum(values, 0, out=values)
        return values

    return lambda: step


def in_turns(runs: dict[str, Callable[[], Result]]) -> Result:
    """Each figure is the median of its rounds."""
    rounds = [{name: run() for name, run in runs.items()} for _ in range(SETTINGS["rounds"])]
    results: Result = {}
    for name in runs:
        own = [each[name] for each in rounds]
        results[name] = {
            key: round(statistics.median(each[key] for each in own), 2)
            for key in ("p50_us", "p99_us")
        } | {"p50_us_by_round": [round(each["p50_us"], 2) for each in own]}
        results[name]["wrong"] = sum(each["wrong"] for each in own)
    return results


def compare(broker: barlease.Session, case: Case, ways: list[str], plain: bool) -> Result:
    if HAS_TORCH and case.layers:
        case = as_module(case)
    runs = {way: in_a_loop(broker, case, way) for way in (ways if ON_GPU else ["cpu"])}
    if ON_GPU and HAS_TORCH:
        runs["staged"] = in_this_process(case, staged_graph(case))
    if ON_GPU and HAS_TORCH and plain:
        runs["pytorch"] = in_this_process(case, plain_pytorch(case, "cuda"))
    return in_turns(runs | {"one_core": in_this_process(case, one_core(case))})


def ways(broker: barlease.Session) -> Result:
    dense = {
        "Linear 96-64": dense_case([96, 64]),
        "MLP 96-256-256-64": dense_case([96, 256, 256, 64]),
    }
    if not SETTINGS["quick"]:
        dense["Matrix 4096-2048, half"] = dense_case([4096, 2048], "float16")
    both = ["fused", "graph"] if HAS_TORCH else ["fused"]
    results = {name: compare(broker, case, both, plain=True) for name, case in dense.items()}
    for name, make in (
        {"GRU 96-128-64": gru_case, "CNN 128x128": cnn_case}.items() if HAS_TORCH else ()
    ):
        results[name] = compare(broker, make(), ["graph"], plain=True)
    return results


def sizes(broker: barlease.Session) -> Result:
    sides = [64, 128] if SETTINGS["quick"] else [64, 128, 192, 256, 512, 1024, 2048]
    return {str(n): compare(broker, dense_case([n, n]), ["fused"], plain=False) for n in sides}


def updates(broker: barlease.Session) -> Result:
    """Frames come back to back, while two networks take turns."""
    first = dense_case([96, 256, 256, 64])
    cases = [first, dense_case([96, 256, 256, 64], frames=first.frames)]
    count, wanted = (2000, 3) if SETTINGS["quick"] else (10_000_000, 1000)
    seconds: list[float] = []

    def update() -> None:
        due = loop.answered >= (len(seconds) + 0.5) * count / wanted and len(seconds) < wanted
        if due:
            began = time.perf_counter()
            loop.update(cases[(len(seconds) + 1) % 2].model)
            seconds.append(time.perf_counter() - began)
        time.sleep(0.001)

    before = sum(meter.frames_written for meter in broker.meters())
    with driven(broker, cases, count, 0) as (loop, driver):
        result = drive(loop, driver, update)
    result["frames_by_meter"] = sum(meter.frames_written for meter in broker.meters()) - before
    result["wrong"] += abs(result["frames_by_meter"] - result["frames"])
    return result | {
        "updates": len(seconds),
        "update_ms": round(statistics.median(seconds) * 1e3, 2),
    }


def other_work(broker: barlease.Session) -> Result:
    """What work in the loop's own process costs the loop, and how long that work waits."""
    if not (ON_GPU and HAS_TORCH):
        return {}
    case, matrix = dense_case([96, 64]), torch.ones(512, 512, device="cuda")
    unused = iter(
        [torch.lgamma, torch.digamma, torch.erfinv, torch.fft.fft, torch.sort, torch.median]
    )
    works: dict[str, Callable[[], object]] = {
        "nothing": lambda: time.sleep(0.01),
        "products": lambda: (matrix @ matrix).sum().item(),
        "synchronize": torch.cuda.synchronize,
        "first_launches": lambda: next(unused, lambda _: time.sleep(0.01))(matrix),
    }
    works["products"]()
    results = {}
    for name, work in works.items():
        seconds: list[float] = []

        def timed(work: Callable[[], object] = work, seconds: list[float] = seconds) -> None:
            began = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - began)

        with driven(broker, [case], 10 * SETTINGS["count"], GAP_NS) as (loop, driver):
            results[name] = drive(loop, driver, timed)
        results[name]["longest_work_ms"] = round(max(seconds) * 1e3, 1)
    return results


def tenants(broker: barlease.Session) -> Result:
    """Each loop has a process of its own, and its driver has another."""
    this_program = sys.orig_argv
    with contextlib.ExitStack() as stack:
        members = [
            stack.enter_context(
                subprocess.Popen(
                    [*this_program, str(core)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for core in range(4)
        ]

        def run(group: list[Any]) -> list[Result]:
            for _ in "start", "go":
                for member in group:
                    print(file=member.stdin, flush=True)
                lines = [member.stdout.readline() for member in group]
            return [json.loads(line) for line in lines]

        alone, together = zip(
            *((run(members[:1])[0], run(members)) for _ in range(SETTINGS["rounds"])), strict=True
        )
    baseline = statistics.median(each["p50_us"] for each in alone)
    each_us = [statistics.median(each[i]["p50_us"] for each in together) for i in range(4)]
    return {
        "alone_us": baseline,
        "together_us": [round(each, 3) for each in each_us],
        "worst_over_alone": round(max(each_us) / baseline, 3),
        "wrong": sum(each["wrong"] for each in [*alone, *itertools.chain(*together)]),
    }


def be_a_tenant(core: int) -> None:
    case = dense_case([96, 256, 256, 64])
    with barlease.connect(tenant=("bench", "neighbor")[core % 2]) as broker:
        while sys.stdin.readline():
            with driven(broker, [case], 10 * SETTINGS["count"], GAP_NS, core) as (loop, driver):
                print(flush=True)
                sys.stdin.readline()
                result = drive(loop, driver)
            print(json.dumps(result), flush=True)


def main() -> None:
    if sys.argv[2:]:
        return be_a_tenant(int(sys.argv[2]))
    parts = {part.__name__: part for part in (ways, sizes, updates, other_work, tenants)}
    report: Result = {"torch": torch.__version__} if HAS_TORCH else {}
    if HAS_TORCH:
        torch.set_grad_enabled(False)
        torch.manual_seed(0)
        torch.backends.cudnn.allow_tf32 = False
    else:
        report["not_run"] = {"pytorch": "this Python lacks it, so only dense layers have run"}
    with barlease.connect() as broker:
        print(json.dumps(report | {name: parts[name](broker) for name in SETTINGS["parts"]}))


if __name__ == "__main__":
    main()
