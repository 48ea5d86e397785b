"""Runs programs and measures them."""

import os
import resource
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bench import machine
from bench.errors import BenchmarkError

type Command = list[str | Path]


@dataclass(frozen=True)
class Measurement:
    """One run. `peak_rss_bytes` is that of the largest client process, if there is one and it could be measured."""

    seconds: float
    cpu_seconds: float
    peak_rss_bytes: int | None


class Stopwatch:
    """Counts elapsed time and the whole machine's CPU time from its making."""

    def __init__(self) -> None:
        self._cpu_start_seconds = machine.cpu_seconds()
        self._start_seconds = time.perf_counter()

    def read(self, peak_rss_bytes: int | None = None) -> Measurement:
        seconds = time.perf_counter() - self._start_seconds
        return Measurement(seconds, machine.cpu_seconds() - self._cpu_start_seconds, peak_rss_bytes)


def output_of(command: Command) -> str:
    """Runs a command that is not measured and returns its standard output."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode != 0:
        raise _failure(command, result.returncode, result.stderr)
    return result.stdout


def measure_pipeline(*commands: Command) -> Measurement:
    """Runs the commands as a shell pipeline, from the start of the first until all have ended. All must succeed."""
    with ExitStack() as stack:
        messages = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        stopwatch = Stopwatch()
        processes: list[subprocess.Popen[bytes]] = []
        for command in commands:
            upstream = processes[-1].stdout if processes else None
            stdout = subprocess.DEVNULL if command is commands[-1] else subprocess.PIPE
            process = subprocess.Popen(command, stdin=upstream or subprocess.DEVNULL, stdout=stdout, stderr=messages)
            stack.enter_context(process)
            stack.callback(process.kill)
            processes.append(process)
            if upstream:
                upstream.close()
        peak_rss_bytes = max(_wait_for_peak_rss_bytes(process) for process in processes)
        # A child's peak starts at its parent's, so one that is no higher than ours says nothing about the child.
        own_peak_rss_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        measurement = stopwatch.read(peak_rss_bytes if peak_rss_bytes > own_peak_rss_bytes else None)
        # Last first: when a reader fails, its writer only dies of the broken pipe.
        for command, process in reversed(list(zip(commands, processes, strict=True))):
            if process.returncode != 0:
                messages.seek(0)
                raise _failure(command, process.returncode, messages.read())
        return measurement


def _wait_for_peak_rss_bytes(process: subprocess.Popen[bytes]) -> int:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024


def _failure(command: Command, status: int, messages: str) -> BenchmarkError:
    return BenchmarkError(f"{Path(command[0]).name} ended with status {status}:\n{messages.strip()}")
