"""The broker's metrics agree with what its clients did, and with docs/metrics.md."""

import contextlib
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab import BUILD, SOURCE, eventually, tenant

import barlease

MIB = 1 << 20
GPU = '{device="cuda:0"}'


@pytest.fixture
def broker(start_broker):
    both = "devices = ['cuda:0', 'host']\nphysical_addresses = true\n"
    quotas = (
        "memory_quota = '64MiB'\naperture_quota = '8MiB'\nmax_leases = 2000\nmax_connections = 9"
    )
    return start_broker(
        config=tenant("optics", both + quotas) + tenant("daq", both), mock_gpu=True, metrics=True
    )


def whole_scrape(broker):
    """A scrape does not wait for a slow driver, so any one may lack what only that knows."""
    read = {f"barlease_{n}{GPU}" for n in ("gpu_energy_joules_total", "device_memory_used_bytes")}
    return eventually(lambda: read <= (page := broker.scrape()).keys() and page)


def test_the_values_are_what_the_clients_did_and_each_name_is_documented(broker):
    optics, daq = (barlease.connect(broker.socket, name) for name in ("optics", "daq"))
    optics.create_buffer("adc", 3 * MIB)
    optics.set_grant("adc", "daq", "write")
    optics.meter("loop")
    # More than one slice of the census.
    held = [optics.lease_all([barlease.LeaseSpec("adc", 0, 10, views=[])] * 60) for _ in range(10)]
    crashed = daq.lease("optics/adc", MIB, 100, "write")
    crashed.physical_extents()
    daq.lease("optics/adc", 0, 1, "write").release()
    with pytest.raises(barlease.ConflictError):
        optics.lease("adc", MIB, 1, "write", wait=0.2)
    optics.revoke(crashed.id, 0.3)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(optics.lease, "adc", 0, 1, "exclusive", wait=60, views=[])
        eventually(lambda: crashed.state == "quarantined")
        now = whole_scrape(broker)
        held.clear()
        optics.revoke(waiting.result().id, 0)
    with optics.create_stream("cam", "uint8"), optics.open_stream("cam"):
        later = whole_scrape(broker)

    own, guest = ('tenant="optics",device="cuda:0"', 'tenant="daq",device="cuda:0"')
    expected = {
        f'leases{{{own},state="active"}}': 600,
        f'leases{{{guest},state="active"}}': 0,
        f'leases{{{guest},state="quarantined"}}': 1,
        f"leased_bytes{{{own}}}": 6000,
        f"leased_bytes{{{guest}}}": 0,
        f"quarantined_bytes{{{guest}}}": 100,
        f"quarantine_age_seconds{{{own}}}": 0,
        f"buffers{{{own}}}": 1,
        f"tenant_memory_used_bytes{{{own}}}": 4 * MIB,
        f"tenant_memory_limit_bytes{{{own}}}": 64 * MIB,
        f"tenant_memory_limit_bytes{{{guest}}}": None,
        f"tenant_aperture_used_bytes{{{guest}}}": 4 * MIB,
        'tenant_leases_used{tenant="optics"}': 600,
        'tenant_connections_limit{tenant="optics"}': 9,
        "device_memory_used_bytes" + GPU: 6 * MIB,
        "device_memory_limit_bytes" + GPU: 128 * MIB,
        "device_aperture_leased_bytes" + GPU: 4 * MIB,
        'device_state{device="cuda:0",state="ready"}': 1,
        'device_state{device="cuda:0",state="failed"}': 0,
        "sessions": 2,
        "waiting_requests": 1,
        'refusals_total{reason="RANGE_CONFLICT"}': 1,
        'refusals_total{reason="QUOTA_EXCEEDED"}': 0,
        'map_duration_seconds_count{view="cpu"}': 2,
        "unmap_duration_seconds_count": 1,
        'wait_duration_seconds_count{outcome="refused"}': 1,
        'wait_duration_seconds_bucket{outcome="refused",le="0.1"}': 0,
        'revocation_duration_seconds_count{outcome="quarantined"}': 1,
        'revocation_duration_seconds_bucket{outcome="quarantined",le="0.25"}': 0,
        f'build_info{{version="{barlease.__version__}"}}': 1,
    }
    assert {name: now.get("barlease_" + name) for name in expected} == expected
    assert later["barlease_gpu_energy_joules_total" + GPU] > 0
    assert later['barlease_wait_duration_seconds_count{outcome="granted"}'] == 1
    assert later['barlease_revocation_duration_seconds_count{outcome="ended"}'] == 1
    assert later[f"barlease_quarantine_age_seconds{{{guest}}}"] > 0

    served = {re.sub(r"(?<=seconds)_(bucket|sum|count)$", "", name.split("{")[0]) for name in later}
    docs = "".join((SOURCE / "docs" / page).read_text() for page in ("metrics.md", "meters.md"))
    first_cells = "".join(re.findall(r"^\|[^|]*", docs, re.MULTILINE))
    documented = set(re.findall(r"`(barlease_\w+)", first_cells))
    # That one takes a kernel module.
    assert {n for n in served if n.startswith("barlease_")} | {"barlease_driver_info"} == documented


def test_a_driver_that_hangs_or_fails_holds_up_no_scrape(broker):
    used = "barlease_device_memory_used_bytes" + GPU
    with barlease.connect(broker.socket, "daq") as session, ThreadPoolExecutor() as pool:
        # The sizes are those of tests/support/mock_gpu.h.
        hanging = pool.submit(session.create_buffer, "slow", 42 * MIB)
        eventually(lambda: "the mock hangs" in broker.log())
        try:
            eventually(lambda: used not in broker.scrape())
        finally:
            (broker.folder / "broker.sock.go").touch()
        hanging.result()
        eventually(lambda: used in broker.scrape())
        with pytest.raises(barlease.UnavailableError):
            session.create_buffer("faulty", 66 * MIB)
    assert broker.scrape()['barlease_device_state{device="cuda:0",state="failed"}'] == 1


def test_no_name_that_callers_choose_adds_a_series(broker):
    def work(name):
        with barlease.connect(broker.socket) as session:
            session.create_buffer(name, 1)
            session.lease(name).release()
            for attempt in (session.buffer, lambda bad: barlease.connect(broker.socket, bad)):
                with pytest.raises(barlease.Error):
                    attempt(name + '"} 1')
        return {series for series in whole_scrape(broker) if series.startswith("barlease_")}

    assert work("first") == work("second")


def test_connections_that_say_nothing_are_dropped_and_block_no_scrape(broker):
    host, port = broker.metrics_address.split(":")
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection((host, port), 20)) for _ in range(4)]
        assert "barlease_sessions" in broker.scrape()
        assert b"barlease" not in silent[0].makefile("rb").read()


def test_a_port_that_is_taken_stops_the_start(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        command = [BUILD / "bin/barleased", "--socket", tmp_path / "s", "--metrics", address]
        (tmp_path / "config").write_text(tenant("default"))
        result = subprocess.run(
            [*command, "--config", tmp_path / "config"], capture_output=True, text=True, timeout=60
        )
    assert result.returncode == 1
    assert f"cannot serve metrics on {address}, which is taken" in result.stderr


@pytest.mark.parametrize("address", ["http://127.0.0.1:9747", "9747", "127.0.0.1:0"])
def test_an_address_of_another_form_is_not_called_taken(tmp_path, address):
    (tmp_path / "config").write_text(tenant("default"))
    command = [BUILD / "bin/barleased", "--socket", tmp_path / "s", "--config", tmp_path / "config"]
    result = subprocess.run(
        [*command, "--metrics", address], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1 and "is no HOST:PORT" in result.stderr
