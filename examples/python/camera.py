"""A camera, a processor, a viewer and a recorder, which share nothing but a stream's name.

Run `python camera.py PART` for each part, in any order. The camera begins once it has its readers.
"""

import pathlib
import subprocess
import sys

import numpy as np

import barlease


def camera(broker: barlease.Session) -> None:
    with broker.create_stream("cam", "uint16", (512, 512)) as stream:
        stream.wait_for_readers(3)
        for step in range(100):
            with stream.reserve(meta=b"exposure=0.01") as image:
                image[:] = np.indices(image.shape).sum(0) * 40 + step


def processor(broker: barlease.Session) -> None:
    with broker.open_stream("cam", policy="lossless", wait=60) as frames:
        print("the mean of all frames is", np.mean([frame.array.mean() for frame in frames]))


def viewer(broker: barlease.Session) -> None:
    with broker.open_stream("cam", policy="latest", wait=60) as frames:
        for frame in frames:
            header = b"P5 %d %d 65535\n" % frames.shape[::-1]
            pathlib.Path("cam.pgm").write_bytes(header + frame.array.astype(">u2").tobytes())


def recorder(_: barlease.Session) -> None:
    command = "barlease stream record cam cam.npy --policy lossless --wait 60s"
    subprocess.run(command.split(), check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (camera, processor, viewer, recorder)}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        sys.exit("give one of: " + ", ".join(parts))
    with barlease.connect() as session:
        parts[sys.argv[1]](session)
