"""A neural network between a digitiser and an amplifier, whose drivers know only the two names."""

from torch import nn

import barlease

net = nn.Sequential(nn.Linear(96, 256), nn.ReLU(), nn.Linear(256, 64), nn.Tanh())
counts = {"input_scale": 1 / 32768, "output_dtype": "int16", "output_scale": 32767}

with barlease.connect() as broker, broker.run_loop(net, "adc", "dac", wait=60, **counts) as loop:
    print(f"running the {loop.way} way", flush=True)
    loop.wait()  # until the digitiser closes its stream, or Ctrl-C
    print(f"answered {loop.answered} frames, and missed {loop.missed}")
