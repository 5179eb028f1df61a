"""The parts of `barlease-bench stream` that are in Python, on `host` memory. Prints JSON.

Its arguments are the number of rounds, the frames in a round, and the parts to run.
"""

import contextlib
import ctypes
import functools
import importlib
import importlib.metadata
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import barlease

Frame = NDArray[np.uint8]
# It sends a frame and takes it in place, and returns the frame's last byte as it found it there.
Trip = Callable[[], int]
SMALL, LARGE, READERS = 192, 8 << 20, 8


def through_stream(broker: barlease.Session, frame: Frame, slots: int | None) -> Trip:
    name = f"bench-{broker.id}-{len(frame)}-{slots}"
    writer = broker.create_stream(
        name, "uint8", len(frame), slots=slots, device="host", transient=True
    )
    reader = broker.open_stream(name)

    def trip() -> int:
        writer.write(frame)
        with reader.borrow(0) as borrowed:
            return int(borrowed.array[-1])

    return trip


def through_iceoryx2(frame: Frame) -> Trip:
    """It goes by raw addresses, which is the quickest way that iceoryx2's Python has."""
    iox2 = importlib.import_module("iceoryx2")
    iox2.set_log_level(iox2.LogLevel.Error)
    size, source = len(frame), frame.ctypes.data
    node = iox2.NodeBuilder.new().create(iox2.ServiceType.Ipc)
    name = iox2.ServiceName.new(f"barlease-bench/{os.getpid()}/{size}")
    service = (
        node.service_builder(name).publish_subscribe(iox2.Slice[ctypes.c_uint8]).open_or_create()
    )
    publisher = service.publisher_builder().initial_max_slice_len(size).create()
    subscriber = service.subscriber_builder().create()

    def trip() -> int:
        loan = publisher.loan_slice_uninit(size)
        ctypes.memmove(loan.payload_ptr, source, size)
        loan.assume_init().send()
        sample = subscriber.receive()
        last = ctypes.c_uint8.from_address(sample.payload_ptr + size - 1).value
        sample.delete()
        return last

    trip.node = node  # type: ignore[attr-defined]
    return trip


def microseconds(
    call: Callable[[], object], count: int, clock: Callable[[], float] = time.perf_counter
) -> float:
    start = clock()
    for _ in range(count):
        call()
    return (clock() - start) / count * 1e6


def trips(broker: barlease.Session, size: int, rounds: int, count: int) -> dict[str, Any]:
    frame = np.ones(size, np.uint8)
    ways = {"stream_us": through_stream(broker, frame, None)}
    if size == LARGE:
        # iceoryx2 uses the same few chunks again and again, which may stay in the CPU's cache.
        ways["stream_of_1_slot_us"] = through_stream(broker, frame, 1)
    if importlib.util.find_spec("iceoryx2"):
        ways["iceoryx2_us"] = through_iceoryx2(frame)
    times: dict[str, list[float]] = {name: [] for name in ways}
    wrong = 0
    # The first round warms up.
    for number in range(1 + rounds):
        frame[-1] = number % 251
        for name, trip in ways.items():
            times[name].append(microseconds(trip, count))
            wrong += trip() != frame[-1]
    report: dict[str, Any] = {
        name: round(statistics.median(each[1:]), 3) for name, each in times.items()
    }
    if "iceoryx2_us" in report:
        for name in sorted(ways.keys() - {"iceoryx2_us"}):
            report[name.removesuffix("us") + "over_iceoryx2"] = round(
                report[name] / report["iceoryx2_us"], 3
            )
    return report | {"wrong": int(wrong)}


@contextlib.contextmanager
def lossy_readers(writer: barlease.StreamWriter) -> Iterator[None]:
    """Meanwhile this thread has one core to itself, and the readers have the others."""
    cores = os.sched_getaffinity(0)
    own = {max(cores)}
    os.sched_setaffinity(0, cores - own or own)
    this_program = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
    readers = [subprocess.Popen([*this_program, "read", writer.name]) for _ in range(READERS)]
    try:
        os.sched_setaffinity(0, own)
        writer.wait_for_readers(READERS, timeout=120)
        yield
    finally:
        os.sched_setaffinity(0, cores)
        for reader in readers:
            reader.kill()
            reader.wait()


def read_until_killed(name: str) -> None:
    with barlease.connect() as broker, broker.open_stream(name) as frames:
        while True:
            with contextlib.suppress(barlease.OverrunError), frames.borrow() as frame:
                frame.array[-1]


def beside_readers(broker: barlease.Session, size: int, rounds: int, count: int) -> dict[str, Any]:
    """Two writers take turns, and only one of them has readers."""
    frame = np.ones(size, np.uint8)
    writers = {
        kind: broker.create_stream(
            f"bench-{broker.id}-{size}-{kind}", "uint8", size, device="host", transient=True
        )
        for kind in ("alone_us", "with_readers_us")
    }
    times: dict[str, list[float]] = {kind: [] for kind in writers}
    with lossy_readers(writers["with_readers_us"]):
        for _ in range(1 + rounds):
            for kind, writer in writers.items():
                times[kind].append(microseconds(functools.partial(writer.write, frame), count))
    alone, beside = (round(statistics.median(each[1:]), 3) for each in times.values())
    return {"alone_us": alone, "with_readers_us": beside, "over_alone": round(beside / alone, 3)}


def idle(broker: barlease.Session, seconds: float) -> dict[str, float]:
    """It counts every thread of this process."""
    with (
        broker.create_stream(
            f"bench-{broker.id}-idle", "uint8", SMALL, device="host", transient=True
        ) as writer,
        broker.open_stream(writer.name) as reader,
    ):
        start = time.process_time()
        with contextlib.suppress(TimeoutError):
            reader.read(seconds)
        return {"percent_of_a_core": round((time.process_time() - start) / seconds * 100, 3)}


def main() -> None:
    if sys.argv[1] == "read":
        return read_until_killed(sys.argv[2])
    rounds, count, parts = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
    counts = {"192 B": (SMALL, count), "8 MiB": (LARGE, max(count // 200, 1))}
    report: dict[str, Any] = {}
    not_run = {}
    with barlease.connect() as broker:
        if "idle" in parts:
            report["idle"] = idle(broker, min(count / 5000, 5))
        if "trip" in parts:
            report["trip"] = {
                name: trips(broker, size, rounds, n) for name, (size, n) in counts.items()
            }
            if importlib.util.find_spec("iceoryx2"):
                report["iceoryx2"] = importlib.metadata.version("iceoryx2")
            else:
                not_run["iceoryx2"] = "this Python lacks it; run `pip install iceoryx2`"
        if "readers" in parts:
            report["readers"] = {
                name: beside_readers(broker, size, rounds, n) for name, (size, n) in counts.items()
            }
            if len(os.sched_getaffinity(0)) <= READERS:
                not_run["spare_cores"] = "the readers share cores, so fewer of them read at a time"
    print(json.dumps(report | ({"not_run": not_run} if not_run else {})))


if __name__ == "__main__":
    main()
