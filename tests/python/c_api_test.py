"""Runs the cases of tests/clients/*_cases.c, and the example driver."""

import json
import os
import re
import signal
import subprocess

import pytest
from lab import BUILD, SOURCE, eventually, tenant

CASES = BUILD / "bin" / "barlease-c-cases"
MOCK_CUDA = BUILD / "mock-cuda"
DEVICES = "devices = ['0000:17:00.0', 'host']\n"
CONFIG = tenant("control", DEVICES + "admin = true\nphysical_addresses = true") + tenant(
    "drivers", DEVICES + "max_leases = 7"
)


def environment(broker):
    return {**os.environ, "BARLEASE_SOCKET": broker.socket, "LD_LIBRARY_PATH": str(MOCK_CUDA)}


def run_case(broker, name):
    subprocess.run(
        [CASES, name], env=environment(broker), cwd=SOURCE / "tests", timeout=60, check=True
    )


@pytest.mark.parametrize("name", subprocess.check_output(CASES, text=True).splitlines())
def test_in_c(start_broker, name):
    if name.startswith("with CUDA") and not MOCK_CUDA.exists():
        pytest.skip("the mock of CUDA is built only where there is a toolkit")
    run_case(start_broker(config=CONFIG, mock_gpu=True), name)


def test_a_meter_in_c_reaches_the_metrics(start_broker):
    broker = start_broker(config=CONFIG, mock_gpu=True, metrics=True)
    run_case(broker, "a metered loop allocates nothing")
    samples = broker.scrape()
    expected = {
        "frames_written_total": 110,
        "frames_read_total": 120,
        "frames_dropped_total": 30,
        "missed_deadlines_total": 2,
        "latency_seconds_count": 102,
    }
    labels = '{tenant="control",meter="loop"}'
    assert {name: samples[f"barlease_meter_{name}{labels}"] for name in expected} == expected


def command(broker, *words):
    program = BUILD / "bin" / "barlease"
    return subprocess.check_output([program, *words], env=environment(broker), timeout=60)


def leases(broker):
    return json.loads(command(broker, "lease", "list", "--json"))


@pytest.fixture
def gpu_broker(start_broker):
    broker = start_broker(config="grace_period = '60s'\n" + CONFIG, mock_gpu=True)
    command(broker, "buffer", "create", "adc", "2MiB")
    return broker


@pytest.fixture
def start_driver(gpu_broker):
    """Returns once the example has written to its range."""
    drivers = []

    def sample():
        return command(gpu_broker, "read", "adc", "--length", "8")

    def start():
        before = sample()
        drivers.append(
            subprocess.Popen(
                [BUILD / "bin" / "c-driver", "adc"],
                env=environment(gpu_broker),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        eventually(lambda: sample() != before)
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.kill()
        driver.wait()


def test_the_example_driver_takes_over_from_one_that_crashed(gpu_broker, start_driver):
    start_driver().kill()
    eventually(lambda: [lease["state"] for lease in leases(gpu_broker)] == ["quarantined"])
    driver = start_driver()
    driver.send_signal(signal.SIGINT)
    output, errors = driver.communicate(timeout=60)
    assert re.fullmatch(r"0x4[0-9a-f]{12}, 4096 bytes\nstopped\n", output)
    assert (driver.returncode, errors, leases(gpu_broker)) == (0, "", [])


def test_the_example_driver_stops_and_releases_when_revoked(gpu_broker, start_driver):
    driver = start_driver()
    command(gpu_broker, "lease", "revoke", str(leases(gpu_broker)[0]["id"]))
    output, errors = driver.communicate(timeout=60)
    assert output.endswith("stopped\n")
    assert "is revoking (revoked)" in errors
    assert (driver.returncode, leases(gpu_broker)) == (1, [])
