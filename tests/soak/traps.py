"""Sets the traps of traps.cpp, and reads what has struck."""

import ctypes
import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path

from tests.support.program import BINARY

FILES = 0
PATIENCE_SECONDS = 1.5


class Action(IntEnum):
    KILL = 0
    FILL_DISK = 1
    LOSE_REQUEST = 2
    LOSE_REPLY = 3
    HOLD = 4
    REFUSE_ONE_WRITE = 5


class Trap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("countdown", "action", "port", "only_commits", "victim")]

    def set(self, action: Action, port: int, passage: int, only_commits: bool = False) -> None:
        self.action, self.port, self.only_commits = action, port, only_commits
        self.victim, self.countdown = 0, passage

    @contextmanager
    def sprung(self, action: Action, port: int, passage: int, only_commits: bool = False) -> Iterator[int]:
        """Yields the id of the process that met the trap, or 0 if none came by in time."""
        self.set(action, port, passage, only_commits)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.victim and time.monotonic() < deadline:
            time.sleep(0.01)
        self.countdown = 0
        try:
            yield self.victim
        finally:
            self.victim = 0


class Board(ctypes.Structure):
    _fields_ = [("clock_shift_seconds", ctypes.c_int64), ("shifted_readings", ctypes.c_int64), ("traps", Trap * 4)]


def new_board(path: Path) -> tuple[Board, dict[str, str]]:
    """Also the environment of a process that is subject to it."""
    path.write_bytes(bytes(ctypes.sizeof(Board)))
    with path.open("r+b") as file:
        board = Board.from_buffer(mmap.mmap(file.fileno(), 0))
    return board, {"LD_PRELOAD": str(BINARY.with_name("libsoak_traps.so")), "SOAK_TRAPS": str(path)}
