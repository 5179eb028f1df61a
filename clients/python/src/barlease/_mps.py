"""Joining a GPU's MPS service, which a process can do once, before CUDA starts."""

from __future__ import annotations

import os
from collections.abc import Sequence

from barlease.types import DeviceInfo

_VARIABLE = "CUDA_MPS_PIPE_DIRECTORY"
settled = False


def join(devices: Sequence[DeviceInfo], name: str | None) -> bool:
    """For the GPU `name`, or else the first. Returns whether CUDA is pointed at its service."""
    global settled
    gpus = sorted((d for d in devices if d.kind == "cuda"), key=lambda gpu: gpu.name != name)
    folder = gpus[0].mps_pipe_directory if gpus else ""
    if folder and not settled:
        os.environ.setdefault(_VARIABLE, folder)
    settled = True
    return bool(folder) and os.environ.get(_VARIABLE) == folder


def stall_warning(gpu: DeviceInfo, other_loops: int, under_mps: bool | None) -> str | None:
    if under_mps:
        return None
    if gpu.mps_pipe_directory and under_mps is False:
        return (
            f"{gpu.name} has an MPS service that this process is not under, so its resident kernel "
            "and the others there will stall each other for milliseconds at a time; call join_mps "
            f"before anything starts CUDA, and leave {_VARIABLE} unset"
        )
    if other_loops and not gpu.mps_pipe_directory:
        return (
            f"{other_loops} other process(es) have a resident loop on {gpu.name}, and with no MPS "
            "each will stall for milliseconds at a time; ask an admin to add the GPU to `mps` in "
            "the broker's config, and to start its service"
        )
    return None
