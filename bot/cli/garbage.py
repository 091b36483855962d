"""How memory is collected and given back, for each stage of the process's life."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 128 << 10


@contextmanager
def while_importing() -> Iterator[None]:
    """Imports make many objects that live for good, and hardly any garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(50_000)  # SDKs are still to be imported, but a long command must collect.
        gc.enable()


def before_serving() -> None:
    gc.freeze()  # What start-up built lives for good, so collections need not walk it.
    gc.set_threshold(5000, 5, 30)  # A full collection stalls every turn in flight, so make those rare.
    _keep_large_blocks_apart()


def _keep_large_blocks_apart() -> None:
    """Once it has freed a large block, glibc takes the next ones from its heap, which they fragment."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)


def before_exit() -> None:
    gc.freeze()  # Or the interpreter would walk every object on its way out.
