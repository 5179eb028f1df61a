"""A driver process, with no CUDA, feeds a PyTorch model through a stream in GPU memory.

The model reads each frame where the driver put it. With no GPU, the stream is in host memory.
"""

import contextlib
import multiprocessing

import numpy as np
from numpy.typing import NDArray

import barlease

FRAMES, SAMPLES, SENSORS = 200, 32, 96


def digitise(number: int) -> NDArray[np.float32]:
    return np.random.default_rng(number).standard_normal((SAMPLES, SENSORS), np.float32)


def drive(device: str | None) -> None:
    with (
        barlease.connect() as broker,
        broker.create_stream(
            "samples", "float32", (SAMPLES, SENSORS), device=device, transient=True
        ) as stream,
    ):
        stream.wait_for_readers(timeout=60)
        for number in range(FRAMES):
            stream.write(digitise(number), timeout=60)


def main() -> None:
    import torch

    with barlease.connect() as broker, torch.inference_mode():
        # Before anything starts CUDA.
        broker.join_mps()
        device = None if torch.cuda.is_available() else "host"
        # Not forked: gRPC and CUDA do not survive that.
        driver = multiprocessing.get_context("spawn").Process(target=drive, args=(device,))
        driver.start()

        model = torch.nn.Linear(SENSORS, 64)
        outputs = []
        with (
            broker.open_stream("samples", policy="lossless", wait=60) as frames,
            contextlib.suppress(EOFError),
        ):
            while True:
                with frames.borrow(timeout=60) as frame:
                    samples = torch.from_dlpack(frame)
                    outputs.append(model.to(samples.device)(samples))
        driver.join()

        model.cpu()
        wrong = sum(
            not torch.allclose(output.cpu(), model(torch.from_numpy(digitise(number))), atol=1e-2)
            for number, output in enumerate(outputs)
        )
        print(f"{len(outputs)} frames went through the model on {frames.device}, {wrong} wrong")


if __name__ == "__main__":
    main()
