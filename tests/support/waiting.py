"""Waiting for something that another process does."""

import time
from collections.abc import Callable

TIMEOUT_SECONDS = 60


def wait_for[T](probe: Callable[[], T | None], what: str) -> T:
    """The first true value of `probe`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value
