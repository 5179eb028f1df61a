"""A program on a pseudo-terminal of its own."""

import os
import re
import select
import struct
import subprocess
import termios
import time
from fcntl import ioctl


class Terminal:
    def __init__(self, command, columns=120, rows=40, **variables):
        self._master, self._slave = os.openpty()
        self.resize(columns, rows)
        self.modes_found = self.modes()
        self._unread = ""
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
        os.close(self._slave)

    def modes(self):
        return termios.tcgetattr(self._slave)

    def resize(self, columns, rows):
        ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, pattern, deadline=None):
        """Reads on to the end of the next match."""
        deadline = deadline or time.monotonic() + 20
        while not (match := re.search(pattern, self._unread, re.DOTALL)):
            left = deadline - time.monotonic()
            assert left > 0, f"no {pattern!r} in {self._unread[-2000:]!r}"
            if select.select([self._master], [], [], left)[0]:
                self._unread += os.read(self._master, 1 << 16).decode()
        self._unread = self._unread[match.end() :]
        return match
