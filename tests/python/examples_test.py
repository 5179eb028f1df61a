"""The examples that use Python and grpcurl, as a user runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import BUILD, SOURCE, eventually

import barlease


def run(broker, *command):
    environment = {**os.environ, "BARLEASE_SOCKET": broker.socket}
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


def test_ten_lines_get_a_window(broker):
    assert "active> b'hello'" in run(
        broker, sys.executable, SOURCE / "examples/python/first_window.py"
    )


def test_the_manuals_first_example_runs(broker):
    example = re.search(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.S)[1]
    assert run(broker, sys.executable, "-c", example) == "b'hello'\n"


def test_the_manuals_notebook_cell_runs_again_and_again(broker):
    examples = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.S)
    (cell,) = (example for example in examples if "held_leases" in example)
    # A notebook keeps each value that it has shown.
    code = "import barlease\nshown = []\n" + (cell + "shown.append(samples)\n") * 3
    assert (
        run(broker, sys.executable, "-c", code + "print([int(s[0]) for s in shown])")
        == "[1, 2, 3]\n"
    )


def test_grpcurl_alone_gets_addresses_and_the_same_again(start_broker, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}/tools/conda/bin:{os.environ['PATH']}")
    if not shutil.which("grpcurl"):
        pytest.skip("there is no grpcurl; with micromamba, `./dev test` installs it")
    broker = start_broker(mock_gpu=True)
    monkeypatch.setenv("BARLEASE_SOCKET", broker.socket)
    with barlease.connect() as session:
        session.create_buffer("adc", "2MiB")
        extents = []
        for _ in range(2):
            command = [SOURCE / "examples/addresses.sh", "adc"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as holder:
                lines = []
                while not lines or lines[-1] not in ("}\n", ""):
                    lines.append(holder.stdout.readline())
                holder.terminate()
            extents += json.loads("".join(lines))["extents"]
            eventually(lambda: session.leases(state="quarantined"))
        with session.lease("adc", length=4096, access="write", take_over=True) as lease:
            (extent,) = lease.physical_extents()
    assert extents == [{"address": str(extent.address), "length": "4096"}] * 2


def test_the_benchmark_runs(broker):
    report = run(broker, sys.executable, SOURCE / "bench/python_calls.py", "--count", "10")
    assert json.loads(report)["lease_write_us"] > 0


def test_the_streams_pages_writer_and_reader_meet(broker):
    page = (SOURCE / "docs/streams.md").read_text()
    writer, reader = re.findall(r"```python\n(.*?)```", page, re.S)[:2]
    with ThreadPoolExecutor() as pool:
        outputs = list(
            pool.map(lambda code: run(broker, sys.executable, "-c", code), (writer, reader))
        )
    assert outputs[1].splitlines() == [f"{n + 1} (480, 640) {n} b'exposure=0.01'" for n in range(3)]
