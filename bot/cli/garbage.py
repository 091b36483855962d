"""The garbage collector's settings, for each stage of the process's life."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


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


def before_exit() -> None:
    gc.freeze()  # Or the interpreter would walk every object on its way out.
