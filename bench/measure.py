"""Runs programs and measures them."""

import os
import resource
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import IO

from bench import machine
from bench.errors import BenchmarkError

type Command = list[str | Path]


@dataclass(frozen=True)
class Measurement:
    """One run. `peak_rss_bytes` is that of the largest client process, if there is one and it could be measured."""

    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int | None

    def __add__(self, later: "Measurement") -> "Measurement":
        """The two runs as one."""
        peak_rss_bytes = max(self.peak_rss_bytes or 0, later.peak_rss_bytes or 0) or None
        return Measurement(self.seconds + later.seconds, self.cpu_seconds + later.cpu_seconds, peak_rss_bytes)


class Stopwatch:
    """Counts elapsed time and the whole machine's CPU time from its making."""

    def __init__(self) -> None:
        self._cpu_start_seconds = machine.cpu_seconds()
        self._start_seconds = time.perf_counter()

    def read(self, peak_rss_bytes: int | None = None) -> Measurement:
        seconds = time.perf_counter() - self._start_seconds
        return Measurement(seconds, machine.cpu_seconds() - self._cpu_start_seconds, peak_rss_bytes)

    def print(self) -> None:
        """For `self_measured`."""
        print(*astuple(self.read(_own_peak_rss_bytes())))


def output_of(command: Command) -> str:
    """Runs a command that is not measured and returns its standard output."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise _failure(command, result.returncode, result.stderr)
    return result.stdout


def self_measured(command: Command) -> Measurement:
    """Runs a program that times a part of its own work, and prints it with `Stopwatch.print`."""
    seconds, cpu_seconds, peak_rss_bytes = output_of(command).split()
    return Measurement(float(seconds), float(cpu_seconds), int(peak_rss_bytes))


def measure_pipeline(*commands: Command, piped: bool = True, output: IO[str] | None = None) -> Measurement:
    """Runs the commands at once, from the start of the first until all have ended. All must succeed.

    If `piped`, each reads what the one before it writes. What the last one writes goes to `output`, or nowhere.
    """
    with ExitStack() as stack:
        messages = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        stopwatch = Stopwatch()
        processes: list[subprocess.Popen[bytes]] = []
        for command in commands:
            upstream = processes[-1].stdout if processes else None
            stdout = subprocess.PIPE if piped and command is not commands[-1] else output or subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=upstream or subprocess.DEVNULL, stdout=stdout, stderr=messages)
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
            if upstream:
                upstream.close()
        peak_rss_bytes = max(_wait_for_peak_rss_bytes(process) for process in processes)
        # A child's peak starts at its parent's, so one that is no higher than ours says nothing about the child.
        measurement = stopwatch.read(peak_rss_bytes if peak_rss_bytes > _own_peak_rss_bytes() else None)
        # Last first: when a reader fails, its writer only dies of the broken pipe.
        for command, process in reversed(list(zip(commands, processes, strict=True))):
            if process.returncode != 0:
                messages.seek(0)
                raise _failure(command, process.returncode, messages.read())
        return measurement


def _own_peak_rss_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _wait_for_peak_rss_bytes(process: subprocess.Popen[bytes]) -> int:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024


def _failure(command: Command, status: int, messages: str) -> BenchmarkError:
    return BenchmarkError(f"{Path(command[0]).name} ended with status {status}:\n{messages.strip()}")
