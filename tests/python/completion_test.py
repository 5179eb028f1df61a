"""The completion scripts, in the shells that they are for."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from lab import BUILD, SOURCE, Broker, eventually, tenant
from terminal import Terminal

import barlease

SCRIPTS = SOURCE / "deploy" / "completions"


@pytest.fixture(scope="module")
def lab():
    devices = "devices = ['cuda:0', 'host']\n"
    broker = Broker(tenant("optics", devices) + tenant("vacuum", devices), mock_gpu=True)
    (broker.folder / "frames").mkdir()
    (broker.folder / "frame.bin").touch()
    with barlease.connect(broker.socket, "vacuum") as session:
        session.create_buffer("pump", 1)
    with barlease.connect(broker.socket) as session:
        session.create_buffer("adc", 1)
        with session.lease("adc") as lease:
            yield broker, lease.id
    broker.finish()


def variables(broker):
    return {
        "PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}",
        "HOME": str(broker.folder),
        "BARLEASE_SOCKET": broker.socket,
    }


@contextlib.contextmanager
def pressing_tab(command, setup, broker):
    with Terminal(command, columns=300, **variables(broker)) as terminal:
        terminal.type(f"cd; {setup}; PS1=ready$((1+1))\n")

        def complete(line):
            terminal.expect("ready2")
            terminal.type(f"{line}\t\x01printf '<%s>' \x05 $((6*7))\n")
            return terminal.expect(r"<([^<>]*)><42>")[1]

        yield complete


def bash(broker):
    setup = f"source {SCRIPTS}/barlease.bash"
    return pressing_tab(["bash", "--norc"], setup, broker)


def zsh(broker):
    shutil.copy(SCRIPTS / "barlease.zsh", broker.folder / "_barlease")
    setup = "bindkey -e; fpath+=~; autoload compinit; compinit -u -D"
    return pressing_tab(["zsh", "-f"], setup, broker)


@contextlib.contextmanager
def fish(broker):
    def complete(line):
        script = f"source {SCRIPTS}/barlease.fish; complete --do-complete $argv[1]"
        found = subprocess.check_output(
            ["fish", "--no-config", "-c", script, line],
            env=variables(broker),
            cwd=broker.folder,
            text=True,
            timeout=60,
        )
        return " ".join(each.split("\t")[0] for each in found.splitlines()) or line.split()[-1]

    yield complete


@pytest.mark.parametrize("shell", [bash, zsh, fish])
def test_a_shell_completes_each_kind_of_word(lab, shell):
    if not shutil.which(shell.__name__):
        pytest.skip(f"there is no {shell.__name__}")
    broker, lease = lab
    cases = {
        "qua": "quarantine",
        "--json lease ho": "hold",
        "top --int": "--interval",
        "lease hold adc --access ex": "exclusive",
        "lease hold adc --access=ex": "--access=exclusive",
        "buffer grant adc v": "vacuum",
        "buffer grant adc vacuum n": "none",
        "read a": "adc",
        "read --offset 1 op": "optics/adc",
        "read --tenant=vacuum p": "pump",
        "read --socket ~/broker.sock --tenant 'vacuum' p": "pump",
        "device drain cu": "cuda:0",
        "buffer create x 1 --device cuda:": "cuda:0",
        "lease revoke ": str(lease),
        "write adc --file frame.": "frame.bin",
        "write adc --file=frame.": "--file=frame.bin",
        "doctor --root fra": "frames",
        # No file's name is offered where a buffer's belongs.
        "read frame.": "frame.",
    }
    with shell(broker) as complete:
        for line, expected in cases.items():
            # On a busy host the broker can miss its second, so press Tab again.
            assert expected in (complete("barlease " + line).rstrip("/") for _ in range(3)), line


def candidates(broker, *words):
    done = subprocess.run(
        ["barlease", "__complete", *words], env=variables(broker), capture_output=True, timeout=10
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return [line.split("\t")[0] for line in done.stdout.decode().splitlines()]


def test_nothing_is_offered_that_would_be_refused(lab):
    broker, _ = lab
    assert candidates(broker, "buffer", "") == ["create", "delete", "grant", "list"]
    assert candidates(broker, "buffer", "create", "") == []
    assert candidates(broker, "quarantine", "clear", "") == []
    assert candidates(broker, "read", "vacuum/") == []
    assert candidates(broker, "write", "adc", "--f") == ["--file"]
    assert candidates(broker, "write", "adc", "--hex", "00", "--f") == []
    assert candidates(broker, "top", "--once", "--o") == []
    assert candidates(broker, "doctor", "--peer", "3b:00.0", "--p") == ["--peer"]


def test_a_broker_that_is_stopped_or_gone_or_refuses_gives_no_names(broker, session):
    eventually(lambda: candidates(broker, "read", "") == ["adc"])
    assert candidates(broker, "read", "--tenant", "nobody", "") == []
    session.close()
    broker.process.send_signal(signal.SIGSTOP)
    assert candidates(broker, "read", "") == []
    broker.stop()
    assert candidates(broker, "read", "") == []
    assert candidates(broker, "rea") == ["read"]
