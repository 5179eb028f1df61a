"""A neural network between a 16-bit digitiser and an amplifier, whose drivers run elsewhere."""

from torch import nn

import barlease

network = nn.Sequential(nn.Linear(96, 256), nn.ReLU(), nn.Linear(256, 64), nn.Tanh())
with barlease.connect() as broker:
    loop = broker.run_loop(
        network, "adc", "dac", input_scale=2**-15, output_scale=2**15, output_dtype="int16", wait=60
    )
    print(f"running the {loop.way} way", flush=True)
    loop.wait()  # until the digitiser closes its stream, or Ctrl-C
    print(f"answered {loop.answered} frames, and missed {loop.missed}")
