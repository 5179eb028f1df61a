"""_native.c's calls in plain Python, for an installation that had no C compiler.

They are right on x86-64, which keeps ordinary loads and stores in order, and slower on GPU memory.
"""

import threading
from typing import Any


def _fence() -> None:
    # A locked instruction drains the store buffer and the write-combining buffers.
    threading.Lock().acquire()


def _copy(to: memoryview, source: memoryview, in_words: bool) -> None:
    if not in_words:
        to[:] = source
        return
    to_words = to.cast("Q")
    for i, word in enumerate(source.cast("Q")):
        to_words[i] = word


def _in_words(offset: int, length: int, mode: int) -> bool:
    # No channel or ring needs more than a page to move in whole words.
    return mode != 0 and (offset | length) % 8 == 0 and 0 < length <= 8192


def store(window: memoryview, offset: int, data: Any, mode: int, /) -> None:
    source = memoryview(data)
    _copy(window[offset : offset + len(source)], source, _in_words(offset, len(source), mode))
    _fence()


def load(window: memoryview, offset: int, out: Any, mode: int, /) -> None:
    to = memoryview(out)
    _fence()
    _copy(to, window[offset : offset + len(to)], _in_words(offset, len(to), mode))
