"""Trims the start and the end of a short-lived process."""

import contextlib
import gc
import os
import sys
from collections.abc import Iterator
from typing import NoReturn

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""At the default of 700, half of the time to read a large run goes on looking for cycles."""


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Imported objects are never freed, so the garbage collector can skip them."""
    # pydantic would read every installed package's metadata, in search of plug-ins of its own.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


def end_now(exit_code: int) -> NoReturn:
    """Skips the interpreter's shutdown, to save time. All results are in the store by now."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(exit_code)
