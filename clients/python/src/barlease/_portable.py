"""_native.c's calls in plain Python, for an installation that had no C compiler.

They are right on x86-64, which keeps ordinary loads and stores in order, and slower on GPU memory.

Another thread may release `window` to stop a copy. So each step uses `window` itself, which then
raises ValueError, and makes no call before it has moved its bytes, as Python switches threads
at calls.
"""

import threading
from typing import Any


def _fence() -> None:
    # A locked instruction drains the store buffer and the write-combining buffers.
    threading.Lock().acquire()


def _copy_words(window: memoryview, to: memoryview, source: memoryview) -> None:
    to_words, source_words = to.cast("Q"), source.cast("Q")
    for i in range(len(source_words)):
        if window.nbytes:
            to_words[i] = source_words[i]


def _in_words(offset: int, length: int, mode: int) -> bool:
    # No channel or ring needs more than a page to move in whole words.
    return mode != 0 and (offset | length) % 8 == 0 and 0 < length <= 8192


def store(window: memoryview, offset: int, data: Any, mode: int, /) -> None:
    source = memoryview(data)
    place = slice(offset, offset + len(source))
    if _in_words(offset, len(source), mode):
        _copy_words(window, window[place], source)
    else:
        window[place] = source
    _fence()


def load(window: memoryview, offset: int, out: Any, mode: int, /) -> None:
    to = memoryview(out)
    place = slice(offset, offset + len(to))
    _fence()
    if _in_words(offset, len(to), mode):
        _copy_words(window, to, window[place])
    else:
        to[:] = window[place]
