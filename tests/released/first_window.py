"""From nothing to a window, on the first GPU or else in host memory."""

import barlease

with barlease.connect() as broker:
    broker.create_buffer("first", "2MiB", transient=True)
    with broker.lease("first", length=4096, access="write") as lease:
        lease.write(0, b"hello")
        lease.array("int16")[8:] = 7
        print(lease, lease.read(0, 5))
