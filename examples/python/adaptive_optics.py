"""An adaptive-optics loop: a reconstructor and an integrator, whose matrix is changed as it runs.

This process also plays the telescope. Its wavefront sensor sees the turbulence less what the mirror
corrects. A real sensor and mirror would have drivers of their own.
"""

import numpy as np
import torch
from numpy.typing import NDArray

import barlease

Floats = NDArray[np.float32]
SLOPES, ACTUATORS = 320, 97
random = np.random.default_rng(1)
# The slopes that each of the mirror's actuators causes.
interaction = random.standard_normal((SLOPES, ACTUATORS)).astype("float32")
turbulence = random.standard_normal(ACTUATORS).astype("float32")


class Integrator(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, calibration: Floats, gain: float = 0.4) -> None:
        super().__init__()
        self.register_buffer("reconstructor", gain * torch.linalg.pinv(torch.tensor(calibration)))

    def forward(self, slopes: torch.Tensor, shape: torch.Tensor) -> tuple[torch.Tensor, ...]:
        shape = shape + self.reconstructor @ slopes
        # The mirror's shape is both the answer and the next state.
        return shape, shape


def observe(sensor: barlease.StreamWriter, mirror: barlease.StreamReader, shape: Floats) -> None:
    for _ in range(50):
        sensor.write(interaction @ (turbulence - shape))
        shape[:] = mirror.read(timeout=10).array
    print(f"residual {np.std(turbulence - shape):.4f}")


# At first, a third of the actuators are left out of the calibration.
partial = interaction * (np.arange(ACTUATORS) % 3 != 0)
with (
    barlease.connect() as broker,
    broker.create_stream("slopes", "float32", SLOPES, transient=True) as sensor,
    broker.run_loop(
        Integrator(partial), "slopes", "mirror", state=torch.zeros(ACTUATORS), transient=True
    ) as loop,
    broker.open_stream("mirror", policy="latest", spin=1e-3) as mirror,
):
    shape = np.zeros(ACTUATORS, "float32")
    observe(sensor, mirror, shape)
    loop.update(Integrator(interaction))  # the mirror keeps its shape
    observe(sensor, mirror, shape)
