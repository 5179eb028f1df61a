"""Addresses and dma-bufs on a host with no IOMMU and no exporter. tests/vm has the rest."""

import os

import numpy as np
import pytest

import barlease

CONFIG = f"[tenants.own]\nusers = [{os.getuid()}]\ndevices = ['host', 'dma_buf']\n"


@pytest.fixture
def host(start_broker):
    with barlease.connect(start_broker(config=CONFIG).socket) as session:
        session.create_buffer("adc", "64KiB", "host")
        yield session


@pytest.mark.parametrize("alignment", [64, 2 << 20, 1 << 30])
def test_a_window_gets_the_alignment_that_is_asked_for(host, alignment):
    with host.lease("adc", 4096, 100, "write", window_alignment=alignment) as lease:
        assert lease.array("uint8").ctypes.data % alignment == 0
        lease.write(0, b"aligned")
    assert host.lease("adc").read(4096, 7) == b"aligned"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"window_alignment": 3000}, "give a power of two"),
        ({"window_alignment": "2GiB"}, "up to 1073741824"),
        ({"bus_address": 1 << 32}, "need a vfio_container"),
        ({"vfio_group": 5}, "need a vfio_container"),
        ({"bus_address": -1, "vfio_container": 0}, "give a whole number"),
        ({"bus_range": 1 << 32, "vfio_container": 0}, r"give \(address, length\)"),
        ({"bus_range": (1 << 32, 0), "vfio_container": 0}, "has no length"),
        ({"bus_range": (0, "1MiB"), "bus_address": 0, "vfio_container": 0}, "give one of them"),
    ],
)
def test_addresses_that_make_no_sense_are_refused_before_anything_is_leased(host, options, words):
    with pytest.raises(barlease.InvalidArgumentError, match=words):
        host.lease("adc", **options)
    assert host.leases() == []


def test_what_is_no_dma_buf_is_refused(host, tmp_path):
    with (tmp_path / "file").open("w+b") as file:
        for size in 0, 4096:
            file.truncate(size)
            with pytest.raises(barlease.InvalidArgumentError, match="is no dma-buf"):
                host.register_dma_buf("own", file.fileno())
    with pytest.raises(barlease.InvalidArgumentError, match="pass one that is open"):
        host.register_dma_buf("own", 9999)
    with pytest.raises(barlease.InvalidArgumentError, match="only memory that is registered"):
        host.create_buffer("own", 4096, "dma_buf")
    with pytest.raises(barlease.UnsupportedError, match="not in an NVIDIA GPU's own memory"):
        host.register_buffer("own", np.zeros(4096))
    assert host.buffers() == [host.buffer("adc")]


def test_an_unused_dma_buf_is_listed_only_for_a_tenant_whose_config_names_it(host, session):
    assert [(d.name, d.memory_bytes) for d in host.devices()][1:] == [("dma_buf", 0)]
    assert [device.name for device in session.devices()] == ["host"]
