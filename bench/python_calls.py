"""What the Python client's data path costs, on the broker at $BARLEASE_SOCKET. Prints JSON.

With PyTorch and a GPU, a 4 KiB `lease.write` stands beside `tensor.copy_` from pinned memory with
a synchronise. Times are the medians of interleaved rounds, in microseconds.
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


def torch_copy(lease: barlease.Lease, data: bytes) -> Calls:
    if not lease.device.startswith("cuda:") or not importlib.util.find_spec("torch"):
        return {}
    import torch

    torch.cuda.set_device(lease.gpu_array().ordinal)
    pinned = torch.frombuffer(bytearray(data), dtype=torch.uint8).pin_memory()
    tensor = torch.empty_like(pinned, device="cuda")
    synchronize = torch.cuda.current_stream().synchronize
    return {"tensor_copy_us": lambda: (tensor.copy_(pinned, non_blocking=True), synchronize())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="calls a round")
    count = max(parser.parse_args().count, 1)
    samples = np.random.default_rng(1).integers(0, 256, 4096, "uint8")
    with barlease.connect() as broker:

        def new_lease(name: str, device: str | None = None) -> barlease.Lease:
            buffer = broker.create_buffer(f"{name}-{broker.id}", 4096, device, transient=True)
            return broker.lease(buffer.name, access="write")

        lease = new_lease("bench")
        data = samples.tobytes()
        times = measure(
            {
                "lease_write_us": lambda: lease.write(0, data),
                "lease_write_of_array_us": lambda: lease.write(0, samples.data),
                **torch_copy(lease, data),
                "channel_trip_us": round_trip(new_lease("plain", "host"), None),
                "metered_trip_us": round_trip(new_lease("metered", "host"), broker.meter("bench")),
            },
            count,
        )
        if lease.read() != data:
            raise SystemExit("the lease does not hold what was written")
    if "tensor_copy_us" in times:
        times["write_times_as_fast"] = round(times["tensor_copy_us"] / times["lease_write_us"], 2)
    print(json.dumps({"device": lease.device, **times}))


if __name__ == "__main__":
    main()
