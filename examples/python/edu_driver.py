"""A whole driver in Python: QEMU's edu copies some text within a lease, by DMA through VFIO.

In `./dev vm`:  as-user python3 examples/python/edu_driver.py 0000:00:05.0 samples hello
"""

import argparse
import contextlib
import fcntl
import mmap
import os
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import barlease

# From linux/vfio.h.
SET_IOMMU, GROUP_SET_CONTAINER, GROUP_GET_DEVICE_FD = 0x3B66, 0x3B68, 0x3B6A
DEVICE_GET_REGION_INFO, TYPE1V2_IOMMU, BAR0_REGION, CONFIG_REGION = 0x3B6C, 3, 0, 7
# The PCI command register, and edu's DMA registers as indexes of 64-bit words.
PCI_COMMAND, MEMORY, MASTER = 4, 2, 4
SOURCE, DESTINATION, COUNT, COMMAND = range(0x80 // 8, 0xA0 // 8)
RUN, TO_BUS, OWN_BUFFER = 1, 2, 0x40000
MOST_BYTES = 2048


class Edu:
    # It takes one address, and silently drops the bits above the 28th.
    LIMITS = barlease.DmaLimits(max_extents=1, address_mask=(1 << 28) - 1)

    def __init__(self, address: str) -> None:
        sysfs = Path("/sys/bus/pci/devices", address)
        if not sysfs.exists() or "v00001234d000011E8" not in (sysfs / "modalias").read_text():
            sys.exit(f"there is no edu at {address}; write its address in full, as `lspci -D` does")
        if (sysfs / "driver").resolve().name != "vfio-pci":
            sys.exit(f"{address} is not bound to vfio-pci; have an admin bind it")
        self.container = os.open("/dev/vfio/vfio", os.O_RDWR)
        self.group = os.open(f"/dev/vfio/{(sysfs / 'iommu_group').resolve().name}", os.O_RDWR)
        fcntl.ioctl(self.group, GROUP_SET_CONTAINER, struct.pack("i", self.container))
        fcntl.ioctl(self.container, SET_IOMMU, TYPE1V2_IOMMU)
        name = bytearray(address.encode() + b"\0")
        self._device = fcntl.ioctl(self.group, GROUP_GET_DEVICE_FD, name)
        bar = mmap.mmap(self._device, mmap.PAGESIZE, offset=self._offset_of(BAR0_REGION))
        self._registers = memoryview(bar).cast("Q")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The peer may do DMA within the block, and has stopped after it."""
        command = self._offset_of(CONFIG_REGION) + PCI_COMMAND
        # It has no reset, so a transfer that a crashed driver began must run out first.
        self._await_idle()
        os.pwrite(self._device, bytes([MEMORY | MASTER]), command)
        try:
            yield
        finally:
            os.pwrite(self._device, bytes([MEMORY]), command)
            # The answer to a read cannot pass the peer's earlier writes.
            os.pread(self._device, 1, command)

    def copy(self, source: int, destination: int, length: int) -> None:
        """Between two bus addresses, by way of edu's own buffer."""
        for words in (
            (source, OWN_BUFFER, length, RUN),
            (OWN_BUFFER, destination, length, RUN | TO_BUS),
        ):
            for register, word in zip((SOURCE, DESTINATION, COUNT, COMMAND), words, strict=True):
                self._registers[register] = word
            self._await_idle()

    def _await_idle(self) -> None:
        deadline = time.monotonic() + 10
        while self._registers[COMMAND] & RUN:
            if time.monotonic() > deadline:
                raise TimeoutError("edu's transfer has not ended in 10 s; see `dmesg`")
            time.sleep(0.001)

    def _offset_of(self, region: int) -> int:
        info = struct.pack("4I2Q", 32, 0, region, 0, 0, 0)
        return int(
            struct.unpack("4I2Q", fcntl.ioctl(self._device, DEVICE_GET_REGION_INFO, info))[5]
        )


def drive(peer: str, buffer: str, text: bytes) -> None:
    edu = Edu(peer)
    with (
        barlease.connect() as broker,
        broker.lease(
            buffer,
            length=2 * MOST_BYTES,
            access="write",
            peer=peer,
            vfio_container=edu.container,
            vfio_group=edu.group,
            dma_limits=Edu.LIMITS,
            take_over=True,
        ) as lease,
        # It ends first, so the peer has stopped by the time that the lease is released.
        edu.running(),
    ):
        address = lease.bus_extents()[0].address
        lease.write(0, text)
        edu.copy(address, address + MOST_BYTES, len(text))
        print(f"edu has copied {lease.read(MOST_BYTES, len(text))!r} to offset {MOST_BYTES}")


def main() -> None:
    parser = argparse.ArgumentParser(description="edu copies some text within a lease.")
    parser.add_argument("peer", help="edu's PCI address, as `lspci -D` writes it")
    parser.add_argument("buffer")
    parser.add_argument("text", type=os.fsencode)
    given = parser.parse_args()
    if not 0 < len(given.text) <= MOST_BYTES:
        parser.error(f"the text must have 1 to {MOST_BYTES} bytes")
    try:
        drive(given.peer, given.buffer, given.text)
    except (barlease.Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
