"""What the Python client's data path costs, on the broker at $BARLEASE_SOCKET. Prints JSON.

With PyTorch and a GPU, a lease's copies stand beside `tensor.copy_` of pinned memory with a
synchronise. Times are the medians of interleaved rounds, in microseconds.
"""

import argparse
import importlib.util
import json
import statistics
import time
from collections.abc import Callable

import numpy as np

import barlease

Calls = dict[str, Callable[[], object]]


def measure(calls: Calls, count: int, rounds: int = 5) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    # The first round warms up.
    for _ in range(1 + rounds):
        for name, call in calls.items():
            start = time.perf_counter()
            for _ in range(count):
                call()
            times[name].append((time.perf_counter() - start) / count * 1e6)
    return {name: round(statistics.median(each[1:]), 3) for name, each in times.items()}


def round_trip(lease: barlease.Lease, meter: barlease.Meter | None) -> Callable[[], object]:
    writer = barlease.ChannelWriter(lease, "int16", 96, meter=meter)
    reader = barlease.ChannelReader(lease, "int16", 96, meter=meter)
    frame = np.arange(96, dtype="int16")
    return lambda: (writer.write(frame), reader.read(0))


def beside_torch(lease: barlease.Lease, count: int) -> dict[str, float]:
    """Copies of the whole lease, which gets a GPU view."""
    import torch

    torch.cuda.set_device(lease.gpu_array().ordinal)
    pinned = torch.randint(256, (lease.length,), dtype=torch.uint8).pin_memory()
    array, expected = pinned.numpy(), pinned.numpy().tobytes()
    tensor = torch.empty_like(pinned, device="cuda")
    synchronize = torch.cuda.current_stream().synchronize
    calls: Calls = {
        "write_us": lambda: lease.write(0, array),
        "torch_write_us": lambda: (tensor.copy_(pinned, non_blocking=True), synchronize()),
        "read_into_us": lambda: lease.read_into(0, array),
        "torch_read_us": lambda: (pinned.copy_(tensor, non_blocking=True), synchronize()),
        "read_us": lease.read,
    }
    times = measure(calls, count)
    if lease.read() != expected or array.tobytes() != expected:
        raise SystemExit("the lease does not hold what was written")
    times["write_times_as_fast"] = round(times["torch_write_us"] / times["write_us"], 2)
    times["read_times_as_fast"] = round(times["torch_read_us"] / times["read_into_us"], 2)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="calls a round")
    count = max(parser.parse_args().count, 1)
    samples = np.random.default_rng(1).integers(0, 256, 4096, "uint8")
    with barlease.connect() as broker:

        def new_lease(name: str, device: str | None = None, size: int = 4096) -> barlease.Lease:
            buffer = broker.create_buffer(f"{name}-{broker.id}", size, device, transient=True)
            return broker.lease(buffer.name, access="write")

        lease = new_lease("bench")
        data = samples.tobytes()
        times = measure(
            {
                "lease_write_us": lambda: lease.write(0, data),
                "lease_write_of_array_us": lambda: lease.write(0, samples.data),
                "channel_trip_us": round_trip(new_lease("plain", "host"), None),
                "metered_trip_us": round_trip(new_lease("metered", "host"), broker.meter("bench")),
            },
            count,
        )
        if lease.read() != data:
            raise SystemExit("the lease does not hold what was written")
        report: dict[str, object] = {"device": lease.device, **times}
        if lease.device.startswith("cuda:") and importlib.util.find_spec("torch"):
            report["4KiB"] = beside_torch(lease, count)
            report["64MiB"] = beside_torch(new_lease("large", size=64 << 20), 1 + count // 1000)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
