from typing_extensions import Buffer

def store(window: memoryview, offset: int, data: Buffer, mode: int, /) -> None:
    """Copies `data` into the window, to arrive before any later store of this thread."""

def load(window: memoryview, offset: int, out: Buffer, mode: int, /) -> None:
    """Fills `out` from the window, after every earlier load and store of this thread."""
