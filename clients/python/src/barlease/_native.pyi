from typing_extensions import Buffer

def store(window: memoryview, offset: int, data: Buffer, mode: int, /) -> None:
    """Copies `data` into the window, to arrive before any later store of this thread."""

def load(window: memoryview, offset: int, out: Buffer, mode: int, /) -> None:
    """Fills `out` from the window, after every earlier load and store of this thread."""

def guard_copies(handler: int, /) -> int:
    """Returns the address of a SIGBUS handler, to be installed with SA_SIGINFO.

    Under it, `load` and `store` raise OSError at a bus error in their window, perhaps with some
    bytes moved. It passes every other bus error to the function at the address `handler`.
    """

def fill_holes_in_child(holes: int, /) -> None:
    """Has a forked child reserve each hole that is free, before it runs any Python code.

    `holes` is the address of an array of pointers to `_fork.Hole`, which ends with a null pointer.
    The array must live until the next call.
    """
