"""The tutorial and the worked on_lost, run as their pages say."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from lab import BUILD, SOURCE, await_exit, keeper_pid


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)


def without_what_varies(output):
    """Lease ids, process ids and ages differ from run to run, and with them the columns' widths."""
    output = re.sub(r"^\d+(?= +default/)|(?<=lease )\d+|(?<=pid )\d+", "N", output, flags=re.M)
    output = re.sub(r"\d+( +- +cpu=\w+ +)\S+", r"N\1AGE", output)
    return [line.split() for line in output.splitlines()]


def test_the_tutorial_prints_what_it_shows(tmp_path):
    page = (SOURCE / "docs/tutorial.md").read_text()
    for name, code in re.findall(r"as\s+`(\w+\.py)`:\n\n```python\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(code)
    # The first block builds and installs, which has been done.
    steps = blocks(page, "sh")[1:]
    path = f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    with open(tmp_path / "output", "w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", "".join(steps)],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = shell.wait(timeout=120)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        if keeper := keeper_pid(tmp_path / "broker.sock"):
            await_exit(keeper, signal.SIGKILL)

    printed = (tmp_path / "output").read_text()
    assert status == 0, printed
    # The page shows a host with no GPU.
    lines = iter(without_what_varies(re.sub(r"cuda:\d+", "host", printed)))
    shown = without_what_varies("".join(blocks(page, "text")))
    assert shown
    for line in shown:
        assert line in lines, printed


def test_the_worked_on_lost_stops_its_peer_and_releases(broker, session, tmp_path):
    page = (SOURCE / "docs/drivers.md").read_text()
    (code,) = (block for block in blocks(page, "cpp") if "int main" in block)
    (tmp_path / "driver.cc").write_text(code)
    (command,) = blocks(page, "sh")
    for shown, ours in (
        ("examples/hello_driver.cc", tmp_path / "driver.cc"),
        ("build/hello", tmp_path / "driver"),
    ):
        command = command.replace(shown, str(ours))
    command = re.sub(r"(\$PWD/)?build/lib", str(BUILD / "lib"), command)
    subprocess.run(["bash", "-ec", command], cwd=SOURCE, check=True, timeout=300)

    environment = {**os.environ, "BARLEASE_SOCKET": broker.socket}
    driver = subprocess.Popen(
        tmp_path / "driver", env=environment, stdout=subprocess.PIPE, text=True
    )
    try:
        printed = driver.stdout.readline()
        (lease,) = session.leases()
        session.revoke(lease.id, grace_period=60)
        printed += driver.communicate(timeout=30)[0]
    finally:
        driver.kill()
    assert (driver.returncode, [printed]) == (0, blocks(page, "text"))
