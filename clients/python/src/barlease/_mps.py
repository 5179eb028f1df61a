"""Joining a GPU's MPS service, which a process can do once, before CUDA starts.

A service has one GPU, which its clients see as their GPU 0. CUDA_VISIBLE_DEVICES then chooses among
that one alone, so "1" would leave a client no GPU, and "0" would give it the service's, whichever
that is. So a process that has chosen GPUs joins only the service of one that it chose.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Sequence, Set

from barlease import _native
from barlease.types import DeviceInfo

_VARIABLE = "CUDA_MPS_PIPE_DIRECTORY"
_VISIBLE = "CUDA_VISIBLE_DEVICES"
_joining = threading.Lock()
settled = False

# Prints the UUID of each GPU that the process sees. It creates no context, and so stalls no loop.
_LIST_GPUS = """
import os, sys
sys.path += [sys.argv[1], os.path.dirname(sys.argv[1])]
import _native
print(*_native.gpu_uuids())
"""


def join(devices: Sequence[DeviceInfo], name: str | None) -> bool:
    """For the GPU `name`, or else the first. Returns whether CUDA is pointed at its service."""
    gpus = [d for d in devices if d.kind == "cuda" and name in (None, d.name)]
    with _joining:
        if _VISIBLE in os.environ and any(gpu.mps_pipe_directory for gpu in gpus):
            chosen = _visible_gpus()
            gpus = _among(gpus, chosen if name else chosen[:1])
        return _settle(gpus)


def join_for_view(devices: Sequence[DeviceInfo], used: Set[str], ordinal: int | None) -> None:
    """For the first GPU views, of buffers on the devices `used`, and for CUDA's GPU `ordinal`.

    It does not join if the process would lose a GPU that it has chosen.
    """
    gpus = [d for d in devices if d.kind == "cuda"]
    owners = [gpu for gpu in gpus if gpu.name in used]
    gpus = owners or gpus
    with _joining:
        if ordinal or len(owners) > 1 or not any(gpu.mps_pipe_directory for gpu in gpus):
            gpus = []
        elif _VISIBLE in os.environ:
            chosen = _visible_gpus()
            gpus = _among(gpus, chosen) if len(chosen) == 1 else []
        elif ordinal == 0:
            gpus = _among(gpus, _visible_gpus()[:1])
        _settle(gpus)


def _among(gpus: list[DeviceInfo], uuids: list[str]) -> list[DeviceInfo]:
    return [gpu for gpu in gpus if gpu.uuid in uuids]


def _visible_gpus() -> list[str]:
    """The UUIDs, in CUDA's order. A child asks, since a process that has asked cannot join."""
    package = os.path.dirname(os.path.abspath(_native.__file__))
    command = [sys.executable or "", "-I", "-S", "-c", _LIST_GPUS, package]
    try:
        listed = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return listed.stdout.split()


def _settle(gpus: list[DeviceInfo]) -> bool:
    """Joins the service of the first GPU, if that has one."""
    global settled
    folder = gpus[0].mps_pipe_directory if gpus else ""
    if folder and not settled and _VARIABLE not in os.environ:
        if _VISIBLE in os.environ:
            # A UUID means the same GPU with and without MPS.
            os.environ[_VISIBLE] = gpus[0].uuid
        os.environ[_VARIABLE] = folder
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
