"""A driver process, with no CUDA, feeds a PyTorch model through a ring in GPU memory.

The model reads each frame where the driver put it. With no GPU it runs on copies in host memory.
"""

import multiprocessing

import numpy as np
from numpy.typing import NDArray

import barlease

FRAMES, SAMPLES, SENSORS = 200, 32, 96
RING_BYTES = barlease.ring_bytes("256K")


def digitise(number: int) -> NDArray[np.float32]:
    return np.random.default_rng(number).standard_normal((SAMPLES, SENSORS), np.float32)


def drive() -> None:
    with barlease.connect() as broker:
        ring = broker.lease("frames", access="write")
        with barlease.RingProducer(ring, broker.lease("frames-index")) as producer:
            for number in range(FRAMES):
                producer.write(digitise(number).data, timeout=60)


def main() -> None:
    import torch

    with barlease.connect() as broker, torch.inference_mode():
        # Before anything starts CUDA.
        broker.join_mps()
        device = None if torch.cuda.is_available() else "host"
        broker.create_buffer("frames", RING_BYTES, device, transient=True)
        broker.create_buffer("frames-index", barlease.RING_INDEX_BYTES, "host", transient=True)
        frames = broker.lease("frames")
        ring = barlease.RingConsumer(frames, broker.lease("frames-index", access="write"))
        stream = None
        if frames.device != "host":
            torch.cuda.set_device(frames.gpu_array().ordinal)
            stream = torch.cuda.current_stream()
        model = torch.nn.Linear(SENSORS, 64, device="cuda" if stream else "cpu")

        # Not forked: gRPC and CUDA do not survive that.
        driver = multiprocessing.get_context("spawn").Process(target=drive)
        driver.start()
        outputs = [
            model(torch.from_dlpack(frame))
            for frame in ring.frames("float32", (SAMPLES, SENSORS), stream=stream, timeout=60)
        ]
        driver.join()

        model.cpu()
        wrong = sum(
            not torch.allclose(output.cpu(), model(torch.from_numpy(digitise(number))), atol=1e-2)
            for number, output in enumerate(outputs)
        )
        print(f"{len(outputs)} frames went through the model on {frames.device}, {wrong} wrong")


if __name__ == "__main__":
    main()
