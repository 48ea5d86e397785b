"""Clients that keep asking a server for its status."""

import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.synchronize import Event

from bench.errors import BenchmarkError
from bench.serving import Server

PAUSE_SECONDS = 0.2


@contextmanager
def polling(server: Server, clients: int) -> Iterator[None]:
    """They have a process of their own, so that they cannot hold up a writer in this one."""
    context = multiprocessing.get_context("spawn")
    is_over = context.Event()
    process = context.Process(target=_run_clients, args=(server, clients, is_over))
    process.start()
    try:
        yield
    finally:
        is_over.set()
        process.join()
    if process.exitcode != 0:
        raise BenchmarkError("a client that polled the status failed")


def _run_clients(server: Server, clients: int, is_over: Event) -> None:
    def poll(client: int) -> None:
        time.sleep(PAUSE_SECONDS * client / clients)
        while not is_over.is_set():
            with server.ask("status") as answer:
                answer.read()
            time.sleep(PAUSE_SECONDS)

    with ThreadPoolExecutor(max(clients, 1)) as pool:
        list(pool.map(poll, range(clients)))
